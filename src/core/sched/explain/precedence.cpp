#include "core/sched/explain/precedence.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <ranges>

namespace heddle {
namespace {

using PartOfDue = std::function<double(const PastUseKey&)>;

double amount_of(const Room& room, Kind kind) {
  return static_cast<double>(room[kind]) / units_per_amount(kind);
}

// The leaf's first request in the partition, if it needs some of the resource.
std::optional<Turn> first_turn_in(const Ledger& ledger, const Order& order, QueueId leaf,
                                  Partition partition, Kind kind) {
  const std::optional<JobSlot> slot = order.first_in(ledger, leaf, partition);
  for (std::uint32_t group = 0; slot && group < ledger.jobs[*slot].groups.size(); ++group) {
    const Request& request = ledger.jobs[*slot].groups[group];
    if (request.shape_class && request.need.shape[kind] > 0 &&
        request.need.partition == partition) {
      return Turn{.job = *slot, .group = group};
    }
  }
  return std::nullopt;
}

std::optional<Precedence> among_queues(const Ledger& ledger, const Order& order,
                                       const PartOfDue& part_of_due, const Turn& turn, QueueId top,
                                       Kind kind) {
  const QueueId leaf = ledger.jobs[turn.job].queue;
  const Partition partition = ledger.jobs[turn.job].groups[turn.group].need.partition;
  const auto side_of = [&](QueueId id) {
    const PartitionAccount& queue = ledger.queue(id).in(partition);
    const std::string& path = ledger.cluster.at(id).path;
    return Precedence::Side{.name = path,
                            .used = amount_of(queue.used, kind),
                            .share = ledger.share_of(id, partition, kind) / units_per_amount(kind),
                            .part_of_due = partition == kDefaultPartition
                                               ? part_of_due({path, {}})
                                               : queue.balances[0].ratio};
  };
  Turn first = turn;
  for (const QueueId other : order.waiting_leaves()) {
    if (other == leaf || !ledger.is_within(other, top)) continue;
    const std::optional<Turn> its = first_turn_in(ledger, order, other, partition, kind);
    if (its && Order::precedes(ledger, *its, first)) first = *its;
  }
  const JobAccount& ahead = ledger.jobs[first.job];
  if (ahead.queue == leaf) {
    const Room of_others =
        ledger.queue(kRootQueue).in(partition).used - ledger.queue(leaf).in(partition).used;
    if (of_others[kind] == 0) return std::nullopt;
    return Precedence{.resource = ledger.names.name(kind), .own = side_of(leaf)};
  }
  const auto [mine, theirs] =
      std::ranges::mismatch(std::views::reverse(ledger.queue(leaf).lineage),
                            std::views::reverse(ledger.queue(ahead.queue).lineage));
  return Precedence{.resource = ledger.names.name(kind),
                    .own = side_of(*mine),
                    .ahead = side_of(*theirs),
                    .first = ahead.job->id};
}

std::optional<Precedence> among_users(const Ledger& ledger, const Order& order,
                                      const PartOfDue& part_of_due, const Turn& turn, Kind kind) {
  const JobAccount& job = ledger.jobs[turn.job];
  const std::optional<Turn> first =
      first_turn_in(ledger, order, job.queue, job.groups[turn.group].need.partition, kind);
  if (!first || ledger.cluster.at(job.queue).rules.policy != Policy::kFair) return std::nullopt;
  const JobAccount& ahead = ledger.jobs[first->job];
  if (ahead.member == job.member || ahead.aged_priority != job.aged_priority) return std::nullopt;
  const auto side_of = [&](const MemberAccount& member) {
    return Precedence::Side{
        .name = member.name,
        .used = amount_of(member.used, kind),
        .part_of_due = part_of_due({ledger.cluster.at(job.queue).path, member.name})};
  };
  return Precedence{.is_of_users = true,
                    .resource = ledger.names.name(kind),
                    .own = side_of(ledger.members[job.member]),
                    .ahead = side_of(ledger.members[ahead.member]),
                    .first = ahead.job->id};
}

}  // namespace

std::vector<Precedence> find_precedence(const Ledger& ledger, const Order& order,
                                        const UsageMemory& usage, const Turn& turn, QueueId top,
                                        Time now) {
  const PartOfDue part_of_due = [&](const PastUseKey& key) {
    const PastUse past = key.second.empty()
                             ? usage.of_queue(key.first, ledger.jobs[turn.job].appetite, now)
                             : usage.of(key, now);
    return past.due > 0 ? past.used / past.due : 1;
  };
  const Kind kind = ledger.dominant(ledger.jobs[turn.job].need_at_once(turn.group).shape).first;
  std::vector<Precedence> all;
  if (auto queues = among_queues(ledger, order, part_of_due, turn, top, kind)) {
    all.push_back(*std::move(queues));
  }
  if (auto users = among_users(ledger, order, part_of_due, turn, kind)) {
    all.push_back(*std::move(users));
  }
  return all;
}

}  // namespace heddle
