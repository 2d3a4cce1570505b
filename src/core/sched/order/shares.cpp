#include "core/sched/order/shares.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>
#include <tuple>

#include "core/sched/ledger/limits.h"
#include "core/sched/ledger/node_rules.h"

namespace heddle {
namespace {

// Limits on users, labels and running jobs are no part of the tree that is filled. So the demand
// that they keep waiting is left out beforehand, taking the jobs in order.
class Admissible {
 public:
  // With `from_nothing`, what runs has to be admitted like what waits.
  Admissible(const Ledger& ledger, Partition partition, bool from_nothing)
      : ledger_(ledger),
        partition_(partition),
        from_nothing_(from_nothing),
        admitted_(ledger.queues.size()) {}

  Room admit(const JobAccount& job, const Room& wanted) {
    // One that waits in another partition takes a place among the running jobs too.
    if (wanted == Room{} && (job.has_started || job.pending == Room{})) return {};
    const Lineage& lineage = ledger_.queue(job.queue).lineage;
    double part = 1;
    for (const QueueId queue : lineage) part = std::min(part, part_allowed(job, queue, wanted));
    Room pending = part < 1 ? part_of(wanted, part) : wanted;
    if (ledger_.queue(job.queue).limits_labels) cut_to_labels(job, pending);
    const std::int64_t opened = job.has_started || part == 0 ? 0 : 1;
    for (const QueueId queue : lineage) {
      admitted_[raw(queue)] += opened;
      if (!ledger_.queue(queue).limits_users) continue;
      UserAccount& taken = user(job, queue);
      taken.used += pending;
      taken.running_jobs += opened;
    }
    return pending;
  }

 private:
  static double part_within(const Room& wanted, const Room& left) {
    double part = 1;
    for (Kind kind = 0; kind < kKinds; ++kind) {
      if (wanted[kind] == 0) continue;
      part = std::min(part, static_cast<double>(left[kind]) / static_cast<double>(wanted[kind]));
    }
    return std::max(part, 0.0);
  }

  static Room part_of(Room room, double part) {
    for (std::int64_t& amount : room.of) amount = std::llround(static_cast<double>(amount) * part);
    return room;
  }

  [[nodiscard]] Room asked_with_label(const JobAccount& job, const LabelAccount& account) const {
    Room room;
    for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
      const Request& request = job.groups[group];
      if (request.need.partition != partition_ ||
          !account.is_among(job.job->spec.groups[group].labels)) {
        continue;
      }
      const std::int64_t waiting = request.is_listed ? request.waiting : 0;
      room += request.need.shape * (from_nothing_ ? count_standing(ledger_, job, group) : waiting);
    }
    return room;
  }

  // Tasks that do not ask for a label may run elsewhere. The limit on the partition's own label is
  // in the tree.
  void cut_to_labels(const JobAccount& job, Room& pending) {
    Room most_cut;
    for (const QueueId queue : ledger_.queue(job.queue).lineage) {
      for (const LabelAccount& account : ledger_.queue(queue).labels) {
        if (account.label == ledger_.label_of(partition_)) continue;
        Room asked = asked_with_label(job, account);
        asked.lower_to(pending);
        const Room before = from_nothing_ ? Room{} : account.used;
        Room& used = on_labels_.try_emplace({queue, account.label}, before).first->second;
        const Room allowed = part_of(asked, part_within(asked, account.limit - used));
        used += allowed;
        most_cut.raise_to(asked - allowed);
      }
    }
    pending -= most_cut;
  }

  UserAccount& user(const JobAccount& job, QueueId queue) {
    const std::string& name = job.job->owner.name;
    const auto [user, is_new] = users_.try_emplace({queue, name});
    if (is_new) user->second = ledger_.queue(queue).in(partition_).user(name);
    if (is_new && from_nothing_) user->second.used = {};
    return user->second;
  }

  double part_allowed(const JobAccount& job, QueueId id, const Room& wanted) {
    const QueueSpec& spec = ledger_.cluster.at(id);
    const QueueAccount& queue = ledger_.queue(id);
    const auto is_shut = [&](std::int64_t running, std::optional<std::int64_t> most) {
      return !job.has_started && running >= most.value_or(kUnlimited);
    };
    if (is_shut(queue.running_jobs + admitted_[raw(id)], spec.max_running_jobs)) return 0;
    if (!queue.limits_users) return 1;
    const UserAccount& taken = user(job, id);
    if (is_shut(taken.running_jobs, spec.max_running_jobs_of(job.job->owner.name))) {
      return 0;
    }
    Room limit = factor_limit(ledger_, id, partition_, job.job->owner.name);
    limit.lower_to(queue.in(partition_).user_limit);
    return part_within(wanted, limit - taken.used);
  }

  const Ledger& ledger_;
  Partition partition_;
  bool from_nothing_;
  std::vector<std::int64_t> admitted_;
  std::map<std::pair<QueueId, std::string_view>, UserAccount> users_;
  std::map<std::pair<QueueId, std::string>, Room> on_labels_;
};

// Of the job's groups for whose needs `counts` holds.
Room demand_of_groups(const Ledger& ledger, const JobAccount& job, bool is_standing,
                      const auto& counts) {
  Room room;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    const Request& request = job.groups[group];
    if (!counts(request.need)) continue;
    if (is_standing) {
      room += request.need.shape * count_standing(ledger, job, group);
    } else {
      const std::int64_t waiting = request.is_listed ? count_allowed(ledger, job, group) : 0;
      room += request.need.shape * (request.running + waiting);
    }
  }
  return room;
}

// The default partition's nodes. Of those that are exclusive, and of the others, only as much
// counts as the tasks that may run there could use.
Room usable_room(const Ledger& ledger, bool is_standing) {
  const Room& all = ledger.partition_totals[kDefaultPartition];
  if (ledger.exclusive_total == Room{}) return all;
  Room exclusive;
  Room plain;
  for (const auto& [id, slot] : ledger.slots) {
    const JobAccount& job = ledger.jobs[slot];
    const auto demand_where = [&](bool enters_exclusive) {
      return demand_of_groups(ledger, job, is_standing, [&](const Need& need) {
        return need.partition == kDefaultPartition && need.enters_exclusive == enters_exclusive;
      });
    };
    const Room entering = demand_where(true);
    exclusive += entering;
    plain += job.groups[0].is_idle ? entering : demand_where(false);
  }
  exclusive.lower_to(ledger.exclusive_total);
  plain.lower_to(all - ledger.exclusive_total);
  return exclusive + plain;
}

void limit_to(const Ledger& ledger, const Room& room, Contender& root) {
  std::ranges::transform(root.limit, to_parts(ledger, room), root.limit.begin(), std::ranges::min);
}

Room standing_demand_in(const Ledger& ledger, const JobAccount& job, Partition partition) {
  return demand_of_groups(ledger, job, /*is_standing=*/true,
                          [&](const Need& need) { return need.partition == partition; });
}

std::vector<Contender> standing_contenders(const Ledger& ledger, Partition partition) {
  std::vector<Room> demands(ledger.queues.size());
  for (const auto& [id, slot] : ledger.slots) {
    demands[raw(ledger.jobs[slot].queue)] +=
        standing_demand_in(ledger, ledger.jobs[slot], partition);
  }
  std::vector<Contender> contenders(demands.size());
  for (auto id = static_cast<std::uint32_t>(demands.size()); id-- > 0;) {
    contenders[id] = contender_of(ledger, QueueId{id}, partition, demands[id]);
    demands[contenders[id].parent] += demands[id];
  }
  return contenders;
}

std::int64_t priority_for_shares(const JobAccount& job, bool is_standing) {
  return is_standing ? job.priority : job.aged_priority;
}

double part_admitted(const Room& admitted, const Room& all) {
  if (admitted == all) return 1;
  return static_cast<double>(admitted[kMemoryKind]) /
         static_cast<double>(std::max<std::int64_t>(all[kMemoryKind], 1));
}

// Adds the jobs, in this order, to the queues' contenders, and divides the partition.
void divide_partition(const Ledger& ledger, Partition partition, const std::vector<JobSlot>& order,
                      bool is_standing, Shares& shares) {
  std::vector<Contender> contenders = is_standing ? standing_contenders(ledger, partition)
                                                  : contenders_of_queues(ledger, partition);
  if (partition == kDefaultPartition) {
    limit_to(ledger, usable_room(ledger, is_standing), contenders[0]);
  }
  Admissible admissible(ledger, partition, /*from_nothing=*/is_standing);
  std::map<std::pair<MemberSlot, std::int64_t>, std::size_t> users;  // For each tier.
  std::vector<double> admitted(ledger.jobs.size(), 1);
  std::vector<std::pair<JobSlot, std::size_t>> positions;
  positions.reserve(order.size());
  for (const JobSlot slot : order) {
    const JobAccount& job = ledger.jobs[slot];
    const QueueRules& rules = ledger.cluster.at(job.queue).rules;
    const Room given = is_standing ? Room{} : job.used_in(partition);
    const Room wanted =
        is_standing ? standing_demand_in(ledger, job, partition) : job.pending_in(partition);
    const Room allowed = admissible.admit(job, wanted);
    admitted[slot] = part_admitted(given + allowed, given + wanted);
    Contender contender{
        .parent = raw(job.queue),
        .standing =
            rules.policy == Policy::kFair
                ? standing_of(ledger, job, priority_for_shares(job, is_standing), given + wanted)
                : Standing{.tier = std::ssize(contenders)},
        .demand = to_parts(ledger, given + allowed)};
    if (rules.shares_among_users()) {
      const std::int64_t tier = contender.standing.tier;
      const auto [user, is_new] = users.try_emplace({job.member, tier}, contenders.size());
      if (is_new) {
        contenders.push_back(
            {.parent = raw(job.queue),
             .standing = {.tier = tier, .weight = ledger.members[job.member].weight},
             .limit = to_parts(ledger, ledger.queue(job.queue).in(partition).ceiling)});
      }
      contender.parent = user->second;
    }
    positions.emplace_back(slot, contenders.size());
    contenders.push_back(contender);
  }
  std::vector<Parts> found = fill(std::move(contenders));
  for (const auto& [slot, position] : positions) add_to(shares.jobs[slot], found[position]);
  if (!users.empty()) shares.members.resize(ledger.members.size());
  for (const auto& [user, position] : users) add_to(shares.members[user.first], found[position]);
  found.resize(ledger.queues.size());
  for (std::size_t id = 0; id < found.size(); ++id) add_to(shares.queues[id], found[id]);
  shares.partitions.push_back({.queues = std::move(found), .admitted = std::move(admitted)});
}

Shares divide(const Ledger& ledger, bool is_standing) {
  std::vector<JobSlot> order;
  order.reserve(ledger.slots.size());
  for (const auto& [id, slot] : ledger.slots) order.push_back(slot);
  std::ranges::stable_sort(order, {}, [&](JobSlot slot) {
    const JobAccount& job = ledger.jobs[slot];
    return std::tuple(-priority_for_shares(job, is_standing), is_standing ? 0 : job.rank);
  });
  Shares shares{.queues = std::vector<Parts>(ledger.queues.size()),
                .jobs = std::vector<Parts>(ledger.jobs.size())};
  for (Partition partition = 0; partition < ledger.count_partitions(); ++partition) {
    divide_partition(ledger, partition, order, is_standing, shares);
  }
  return shares;
}

}  // namespace

Parts to_parts(const Ledger& ledger, const Room& room) {
  Parts parts{};
  for (Kind kind = 0; kind < kKinds; ++kind) parts[kind] = ledger.part_of_cluster(room, kind);
  return parts;
}

Contender contender_of(const Ledger& ledger, QueueId id, Partition partition, const Room& demand) {
  Room limit = ledger.queue(id).in(partition).ceiling;
  limit.lower_to(ledger.partition_totals[partition]);
  return {.parent = raw(ledger.cluster.at(id).parent),
          .standing = standing_of(ledger, id, partition, demand),
          .guarantee = to_parts(ledger, ledger.queue(id).in(partition).guarantee),
          .passes_guarantees_on = ledger.min_in(id, partition).empty(),
          .limit = to_parts(ledger, limit)};
}

std::vector<Contender> contenders_of_queues(const Ledger& ledger, Partition partition) {
  std::vector<Contender> contenders;
  contenders.reserve(ledger.queues.size());
  for (std::uint32_t id = 0; id < ledger.queues.size(); ++id) {
    contenders.push_back(
        contender_of(ledger, QueueId{id}, partition, ledger.queues[id].in(partition).demand()));
  }
  return contenders;
}

std::int64_t count_standing(const Ledger& ledger, const JobAccount& job, std::uint32_t group) {
  const Request& request = job.groups[group];
  const auto is_unplaceable = [](const Request& each) {
    return !each.fits_a_node || each.is_stuck;
  };
  if (job.gang_size > 0) {
    const bool counts = job.used[kSlotKind] > 0 ||
                        (!job.is_misfit && std::ranges::none_of(job.groups, is_unplaceable));
    return counts ? job.job->spec.groups[group].count : 0;
  }
  // The workers of a master that has never started are no demand yet.
  if (!request.fits_a_node || (!job.has_started && !request.is_listed)) return request.running;
  return request.running + count_allowed(ledger, job, group);
}

Room standing_demand(const Ledger& ledger, const JobAccount& job) {
  return demand_of_groups(ledger, job, /*is_standing=*/true,
                          [](const Need& /*need*/) { return true; });
}

Shares compute_shares(const Ledger& ledger) { return divide(ledger, /*is_standing=*/false); }

Shares compute_standing_shares(const Ledger& ledger) {
  return divide(ledger, /*is_standing=*/true);
}

}  // namespace heddle
