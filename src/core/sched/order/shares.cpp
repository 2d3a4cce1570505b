#include "core/sched/order/shares.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/sched/ledger/limits.h"

namespace heddle {
namespace {

// Limits on users, labels and running jobs are no part of the tree that is filled. So the demand
// that they keep waiting is left out beforehand, taking the jobs in order.
class Admissible {
 public:
  explicit Admissible(const Ledger& ledger) : ledger_(ledger), admitted_(ledger.queues.size()) {}

  Room pending_of(const JobAccount& job) {
    if (job.pending == Room{}) return {};
    const std::vector<QueueId>& lineage = ledger_.queue(job.queue).lineage;
    double part = 1;
    for (const QueueId queue : lineage) part = std::min(part, part_allowed(job, queue));
    Room pending = part < 1 ? part_of(job.pending, part) : job.pending;
    if (ledger_.queue(job.queue).limits_labels) cut_to_labels(job, pending);
    const std::int64_t opened = job.has_started || part == 0 ? 0 : 1;
    for (const QueueId queue : lineage) {
      admitted_[raw(queue)] += opened;
      if (!ledger_.queue(queue).limits_users) continue;
      user(job, queue).used += pending;
      user(job, queue).running_jobs += opened;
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

  // Tasks that do not ask for a label may run elsewhere.
  void cut_to_labels(const JobAccount& job, Room& pending) {
    Room most_cut;
    for (const QueueId queue : ledger_.queue(job.queue).lineage) {
      for (const LabelAccount& account : ledger_.queue(queue).labels) {
        Room asked = pending_with_label(job, account.label);
        asked.lower_to(pending);
        Room& used = on_labels_.try_emplace({queue, account.label}, account.used).first->second;
        const Room allowed = part_of(asked, part_within(asked, account.limit - used));
        used += allowed;
        most_cut.raise_to(asked - allowed);
      }
    }
    pending -= most_cut;
  }

  UserAccount& user(const JobAccount& job, QueueId queue) {
    const std::string& name = job.job->owner.name;
    return users_.try_emplace({queue, name}, ledger_.queue(queue).user(name)).first->second;
  }

  double part_allowed(const JobAccount& job, QueueId id) {
    const QueueSpec& spec = ledger_.cluster.at(id);
    const QueueAccount& queue = ledger_.queue(id);
    const auto is_shut = [&](std::int64_t running, std::optional<std::int64_t> most) {
      return !job.has_started && running >= most.value_or(kUnlimited);
    };
    if (is_shut(queue.running_jobs + admitted_[raw(id)], spec.max_running_jobs)) return 0;
    if (!queue.limits_users) return 1;
    if (is_shut(user(job, id).running_jobs, spec.max_running_jobs_of(job.job->owner.name))) {
      return 0;
    }
    Room limit = factor_limit(ledger_, id, job.job->owner.name);
    limit.lower_to(queue.user_limit);
    return part_within(job.pending, limit - user(job, id).used);
  }

  const Ledger& ledger_;
  std::vector<std::int64_t> admitted_;
  std::map<std::pair<QueueId, std::string>, UserAccount> users_;
  std::map<std::pair<QueueId, std::string>, Room> on_labels_;
};

}  // namespace

Parts to_parts(const Ledger& ledger, const Room& room) {
  Parts parts{};
  for (Kind kind = 0; kind < kKinds; ++kind) parts[kind] = ledger.part_of_cluster(room, kind);
  return parts;
}

std::vector<Contender> contenders_of_queues(const Ledger& ledger) {
  std::vector<Contender> contenders;
  contenders.reserve(ledger.queues.size());
  for (std::uint32_t id = 0; id < ledger.queues.size(); ++id) {
    contenders.push_back({.parent = raw(ledger.cluster.queues[id].parent),
                          .standing = standing_of(ledger, QueueId{id}),
                          .guarantee = to_parts(ledger, ledger.queues[id].guarantee),
                          .passes_guarantees_on = ledger.cluster.queues[id].min.empty(),
                          .limit = to_parts(ledger, ledger.queues[id].ceiling)});
  }
  return contenders;
}

Shares compute_shares(const Ledger& ledger, bool with_age) {
  const auto priority_of = [&](const JobAccount& job) {
    return with_age ? job.aged_priority : job.priority;
  };
  std::vector<JobSlot> order;
  order.reserve(ledger.slots.size());
  for (const auto& [id, slot] : ledger.slots) order.push_back(slot);
  std::ranges::stable_sort(order, {}, [&](JobSlot slot) {
    return std::tuple(-priority_of(ledger.jobs[slot]), ledger.jobs[slot].rank);
  });

  std::vector<Contender> contenders = contenders_of_queues(ledger);
  Admissible admissible(ledger);
  for (const JobSlot slot : order) {
    const JobAccount& job = ledger.jobs[slot];
    const bool is_fair = ledger.cluster.at(job.queue).rules.policy == Policy::kFair;
    contenders.push_back({.parent = raw(job.queue),
                          .standing = is_fair ? standing_of(ledger, job, priority_of(job))
                                              : Standing{.tier = std::ssize(contenders)},
                          .demand = to_parts(ledger, job.used + admissible.pending_of(job))});
  }
  Shares shares{.queues = fill(contenders), .jobs = std::vector<Parts>(ledger.jobs.size())};
  for (std::size_t i = 0; i < order.size(); ++i) {
    shares.jobs[order[i]] = shares.queues[ledger.queues.size() + i];
  }
  shares.queues.resize(ledger.queues.size());
  return shares;
}

}  // namespace heddle
