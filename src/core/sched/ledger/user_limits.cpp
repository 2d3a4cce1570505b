#include "core/sched/ledger/user_limits.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/sched/ledger/label_limits.h"

namespace heddle {
namespace {

// A user's later jobs are most likely held by the same limits.
constexpr int kMostJobsAsked = 8;

double weight_of(const QueueRules& rules, const std::string& user) {
  const auto found = rules.user_weights.find(user);
  return found == rules.user_weights.end() ? 1 : found->second;
}

// A gang's tasks count as one, though a TrialState starts them one by one.
bool is_exempt(const JobAccount& job, const Need& need, const UserAccount& user, const Room& held,
               Kind kind) {
  // The workers that were kept for this master end only when it says so.
  if (need.is_master && job.job->spec.master && job.used[kSlotKind] > 0) return true;
  // A move may bring many tasks at once.
  if (job.gang_size == 0 && need.shape[kSlotKind] > 1 + job.running_masters) return false;
  const std::int64_t own = job.gang_size > 0 ? job.used[kind] : 0;
  return user.used[kind] + held[kind] - own <= (need.is_master ? 0 : user.masters[kind]);
}

// Room that others gave up would be no use to a job that a limit holds, and none is kept for
// the idle class.
bool could_use(const Ledger& ledger, const std::map<JobId, JobSlot>& waiting, Kind kind) {
  int asked = 0;
  for (const auto& [id, slot] : waiting) {
    const JobAccount& job = ledger.jobs[slot];
    for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
      if (!job.groups[group].shape_class || job.groups[group].is_idle) continue;
      const Need need = job.need_at_once(group);
      if (need.shape[kind] > 0 && !find_breach(ledger, {}, job, need, kNoEnd) &&
          !find_factor_breach(ledger, job, job.queue, need, {}) &&
          !find_asked_label_breach(ledger, {}, job, group, need, kNoEnd)) {
        return true;
      }
    }
    if (++asked == kMostJobsAsked) break;
  }
  return false;
}

// The leaf's users who could use the resource now, or once these tasks of theirs have ended.
std::set<std::string> find_waiting(const Ledger& ledger, QueueId leaf, Kind kind,
                                   std::span<const Task* const> ousted) {
  std::set<std::string> users;
  for (const auto& [user, jobs] : ledger.queue(leaf).waiting) {
    if (could_use(ledger, jobs, kind)) users.insert(user);
  }
  for (const Task* const task : ousted) {
    const Request& request = ledger.request_of(*task);
    if (request.is_idle || request.need.shape[kind] == 0) continue;
    users.insert(ledger.jobs[task->job].job->owner.name);
  }
  return users;
}

}  // namespace

Room factor_limit(const Ledger& ledger, QueueId leaf, const std::string& user) {
  Room limit = Room::each(kUnlimited);
  const QueueSpec& spec = ledger.cluster.at(leaf);
  if (!spec.is_leaf || !spec.rules.user_limit_factor) return limit;
  const QueueAccount& queue = ledger.queue(leaf);
  const Room& base = queue.guarantee == Room{} ? queue.capacity : queue.guarantee;
  const double factor = *spec.rules.user_limit_factor * weight_of(spec.rules, user);
  for (Kind kind = 0; kind < kKinds; ++kind) {
    // One that allows all that the leaf can get is no limit, and must not cost a job its hold.
    const std::int64_t most = whole_units(factor * static_cast<double>(base[kind]));
    if (base[kind] > 0 && most < queue.ceiling[kind]) limit[kind] = most;
  }
  return limit;
}

std::optional<Breach> find_factor_breach(const Ledger& ledger, const JobAccount& job, QueueId leaf,
                                         const Need& need, const Room& held) {
  if (!ledger.cluster.at(leaf).rules.user_limit_factor) return std::nullopt;
  const std::string& name = job.job->owner.name;
  const UserAccount& user = ledger.queue(leaf).user(name);
  const Room limit = factor_limit(ledger, leaf, name);
  for (Kind kind = 0; kind < kKinds; ++kind) {
    const std::int64_t lack = user.used[kind] + held[kind] + need.shape[kind] - limit[kind];
    if (need.shape[kind] == 0 || lack <= 0 || is_exempt(job, need, user, held, kind)) continue;
    return Breach{.limit = Breach::Of::kUserFactor,
                  .queue = leaf,
                  .kind = kind,
                  .lack = lack,
                  .most = limit[kind]};
  }
  return std::nullopt;
}

std::optional<Breach> find_user_share_breach(const Ledger& ledger, const JobAccount& job,
                                             const Need& need, const Room& held,
                                             std::span<const Task* const> ousted) {
  const QueueRules& rules = ledger.cluster.at(job.queue).rules;
  // Without backfilling, nobody could pass the job that is held back.
  if (!rules.min_user_share || !rules.backfill) return std::nullopt;
  const QueueAccount& leaf = ledger.queue(job.queue);
  const std::string& name = job.job->owner.name;
  const UserAccount& user = leaf.user(name);
  const Kind kind = ledger.dominant(leaf.used).first;
  if (need.shape[kind] == 0 || is_exempt(job, need, user, held, kind)) return std::nullopt;

  const std::int64_t own = job.gang_size > 0 ? job.used[kind] : 0;
  const std::int64_t used = user.used[kind] + held[kind] - own;
  const std::int64_t task = job.gang_size > 0 ? job.gang_room[kind] : need.shape[kind];
  const std::int64_t whole = std::max(leaf.capacity[kind], leaf.used[kind] - own + task);
  const double weight = weight_of(rules, name);
  const double least = weight * *rules.min_user_share * static_cast<double>(whole);
  if (static_cast<double>(used) < least) return std::nullopt;

  std::int64_t together = used + task;
  double weights = weight;
  std::int64_t others = 0;
  for (const std::string& other : find_waiting(ledger, job.queue, kind, ousted)) {
    if (other == name) continue;
    together += leaf.user(other).used[kind];
    weights += weight_of(rules, other);
    ++others;
  }
  const double equal = static_cast<double>(together) * weight / weights;
  if (others == 0 || static_cast<double>(used) < equal) return std::nullopt;
  const double tasks = std::ceil(std::max(least, equal) / static_cast<double>(task));
  return Breach{.limit = Breach::Of::kUserShare,
                .queue = job.queue,
                .kind = kind,
                .most = std::min(whole_units(tasks * static_cast<double>(task)), used),
                .others_waiting = others};
}

}  // namespace heddle
