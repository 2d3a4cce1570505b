#include "core/sched/ledger/limits.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace heddle {
namespace {

// Asks `check` about what is `taken` of one of the queue's limits, and again after adding each hold
// that binds the candidate and that `counts` toward the limit.
template <class Counts, class Check>
std::optional<Breach> check_with_holds(const Ledger& ledger, const Candidate& candidate,
                                       QueueId queue, UserAccount taken, const Counts& counts,
                                       const Check& check) {
  if (std::optional<Breach> breach = check(taken)) return breach;
  for (const Hold& hold : candidate.holds) {
    const JobAccount& holder = ledger.jobs[hold.job];
    const bool binds = (hold.is_firm || !candidate.need.passes_holds) && holder.job &&
                       &holder != &candidate.job && hold.meets(candidate.until);
    if (!binds || !ledger.is_within(holder.queue, queue) || !counts(hold)) continue;
    taken.used += hold.room;
    taken.running_jobs += holder.has_started ? 0 : 1;
    if (std::optional<Breach> breach = check(taken)) {
      breach->held_for = hold.owner;
      return breach;
    }
  }
  return std::nullopt;
}

// Of a limit that allows `most`, of which `taken` is gone.
std::optional<Breach> check_room(Breach::Of limit, QueueId queue, const Room& most,
                                 const Room& taken, const Room& shape) {
  const std::optional<Kind> kind = shape.lack_in(most - taken);
  if (!kind) return std::nullopt;
  return Breach{.limit = limit,
                .queue = queue,
                .kind = *kind,
                .most = most[*kind],
                .needed = shape[*kind],
                .lack = taken[*kind] + shape[*kind] - most[*kind]};
}

Room masters_limit(const Ledger& ledger, QueueId queue, bool of_user) {
  const Room& most = of_user ? ledger.queue(queue).user_limit : ledger.queue(queue).ceiling;
  const double share = ledger.cluster.at(queue).rules.max_master_share;
  Room limit = Room::each(kUnlimited);
  for (Kind kind = 0; kind < kKinds; ++kind) {
    if (kind == kSlotKind) continue;
    const auto whole = static_cast<double>(most[kind]);
    limit[kind] = static_cast<std::int64_t>((share * whole) + 1e-6);
  }
  return limit;
}

// `taken` is of the whole queue, or of the one user in it.
std::optional<Breach> check(const Ledger& ledger, QueueId queue, const std::string* user,
                            const Need& need, const UserAccount& taken) {
  const bool of_user = user != nullptr;
  const QueueSpec& spec = ledger.cluster.at(queue);
  const QueueAccount& account = ledger.queue(queue);
  const std::optional<std::int64_t> jobs =
      of_user ? spec.max_running_jobs_of(*user) : spec.max_running_jobs;
  if (need.opens_job && jobs && taken.running_jobs >= *jobs) {
    return Breach{.limit = of_user ? Breach::Of::kUserJobs : Breach::Of::kJobs,
                  .queue = queue,
                  .most = *jobs};
  }
  return check_room(of_user ? Breach::Of::kUserMax : Breach::Of::kMax, queue,
                    of_user ? account.user_limit : account.limit, taken.used, need.shape);
}

// Of the whole queue's limits, or of those on the one user in it.
std::optional<Breach> check_candidate(const Ledger& ledger, const Candidate& candidate,
                                      QueueId queue, const std::string* user) {
  const QueueAccount& account = ledger.queue(queue);
  return check_with_holds(
      ledger, candidate, queue,
      user != nullptr ? account.user(*user)
                      : UserAccount{.used = account.used, .running_jobs = account.running_jobs},
      [&](const Hold& hold) {
        return user == nullptr || ledger.jobs[hold.job].job->owner.name == *user;
      },
      [&](const UserAccount& taken) { return check(ledger, queue, user, candidate.need, taken); });
}

// The room that preemption is freeing for other jobs' masters.
Room claimed_for_masters(const Ledger& ledger, const Candidate& candidate, QueueId queue,
                         const std::string* user) {
  Room room;
  for (const Hold& hold : candidate.holds) {
    const JobAccount& holder = ledger.jobs[hold.job];
    if (hold.is_firm && holder.job && &holder != &candidate.job &&
        (user == nullptr || holder.job->owner.name == *user) && holder.groups[0].need.is_master &&
        holder.groups[0].waiting > 0 && ledger.is_within(holder.queue, queue)) {
      room += hold.room;
    }
  }
  return room;
}

// Masters that filled a queue would all wait for workers for ever. Its first is always let in.
std::optional<Breach> check_masters(const Ledger& ledger, QueueId queue, const Need& need,
                                    const std::string* user = nullptr, const Room& held = {}) {
  if (!need.is_master) return std::nullopt;
  const Room masters = held + (user == nullptr ? ledger.queue(queue).masters
                                               : ledger.queue(queue).user(*user).masters);
  if (masters[kSlotKind] == 0) return std::nullopt;
  std::optional<Breach> breach =
      check_room(user == nullptr ? Breach::Of::kMasters : Breach::Of::kUserMasters, queue,
                 masters_limit(ledger, queue, user != nullptr), masters, need.shape);
  if (breach) breach->lack = 0;  // Nobody is preempted for it.
  return breach;
}

std::vector<Spot> spots_of(const Ledger& ledger, const JobAccount& job) {
  std::vector<Spot> spots;
  for (std::uint32_t node = 0; node < ledger.tasks.size(); ++node) {
    for (const Task& task : ledger.tasks[node]) {
      if (task.id.job == job.job->id) spots.push_back({.group = task.group, .node = NodeId{node}});
    }
  }
  return spots;
}

// A user's later jobs are most likely held by the same limits.
constexpr int kMostJobsAsked = 8;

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

// Of the leaf's user_limit_factor, were `held` the user's too. It never stops the user's first task
// or gang with some resource, nor the first beside their masters, nor a master that returns to its
// workers.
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
                  .most = limit[kind],
                  .needed = need.shape[kind],
                  .lack = lack};
  }
  return std::nullopt;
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
      if (need.shape[kind] > 0 && !find_breach(ledger, {job, need}) &&
          !find_factor_breach(ledger, job, job.queue, need, {}) &&
          !find_asked_label_breach(ledger, {job, need}, group)) {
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

std::optional<Breach> check_label(QueueId queue, const LabelAccount& account, const Room& taken,
                                  const Room& room) {
  auto breach = check_room(Breach::Of::kLabelMax, queue, account.limit, taken, room);
  if (breach) breach->label = &account;
  return breach;
}

std::optional<Breach> check_label_with_holds(const Ledger& ledger, const Candidate& candidate,
                                             QueueId queue, const LabelAccount& account,
                                             const Room& room) {
  return check_with_holds(
      ledger, candidate, queue, {.used = account.used},
      [&](const Hold& hold) { return account.is_among(ledger.nodes[hold.node].spec.labels); },
      [&](const UserAccount& taken) { return check_label(queue, account, taken.used, room); });
}

// What must start together with a task of the group, on nodes with the label.
Room asked_at_once(const JobAccount& job, std::uint32_t group, const LabelAccount& account) {
  Room room;
  for (std::uint32_t each = 0; each < job.groups.size(); ++each) {
    const GroupSpec& wanted = job.job->spec.groups[each];
    if (!account.is_among(wanted.labels)) continue;
    if (job.gang_size > 0) {
      room += job.groups[each].need.shape * wanted.count;
    } else if (each == group || (each == 0 && job.job->is_worker(group))) {
      room += job.groups[each].need.shape;
    }
  }
  return room;
}

// The first breach that `check(queue, account)` finds, from the leaf up.
template <class Check>
std::optional<Breach> first_label_breach(const Ledger& ledger, QueueId leaf, const Check& check) {
  if (!ledger.queue(leaf).limits_labels) return std::nullopt;
  for (const QueueId queue : ledger.queue(leaf).lineage) {
    for (const LabelAccount& account : ledger.queue(queue).labels) {
      if (std::optional<Breach> breach = check(queue, account)) return breach;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Breach> find_queue_breach(const Ledger& ledger, QueueId queue, const Need& need) {
  const QueueAccount& account = ledger.queue(queue);
  const auto breach = check(ledger, queue, /*user=*/nullptr, need,
                            {.used = account.used, .running_jobs = account.running_jobs});
  return breach ? breach : check_masters(ledger, queue, need);
}

std::optional<Breach> find_breach(const Ledger& ledger, const Candidate& candidate) {
  for (const QueueId queue : ledger.queue(candidate.job.queue).lineage) {
    const QueueSpec& spec = ledger.cluster.at(queue);
    const auto check_masters_of = [&](const std::string* user) {
      return check_masters(ledger, queue, candidate.need, user,
                           claimed_for_masters(ledger, candidate, queue, user));
    };
    std::optional<Breach> breach;
    if (!spec.max.empty() || spec.max_running_jobs) {
      breach = check_candidate(ledger, candidate, queue, /*user=*/nullptr);
    }
    if (!breach && candidate.need.is_master) breach = check_masters_of(/*user=*/nullptr);
    if (!breach && ledger.queue(queue).limits_users) {
      const std::string* const user = &candidate.job.job->owner.name;
      breach = check_candidate(ledger, candidate, queue, user);
      if (!breach && candidate.need.is_master) breach = check_masters_of(user);
    }
    if (breach) return breach;
  }
  return std::nullopt;
}

std::optional<Breach> find_lasting_breach(const Ledger& ledger, QueueId leaf, const Room& shape,
                                          bool fixed_only) {
  const std::string anybody;
  for (const QueueId queue : ledger.queue(leaf).lineage) {
    const QueueSpec& spec = ledger.cluster.at(queue);
    for (const bool of_user : {false, true}) {
      Need need{.shape = shape};
      for (Kind kind = 0; fixed_only && kind < ledger.names.count(); ++kind) {
        if (!(of_user ? spec.user_max : spec.max).amounts.contains(ledger.names.name(kind))) {
          need.shape[kind] = 0;
        }
      }
      if (auto breach = check(ledger, queue, of_user ? &anybody : nullptr, need, {})) return breach;
    }
  }
  return std::nullopt;
}

std::optional<Breach> find_move_breach(const Ledger& ledger, const JobAccount& job, QueueId leaf) {
  const Need need{.shape = job.used, .opens_job = job.has_started};
  for (const QueueId queue : ledger.queue(leaf).lineage) {
    if (ledger.is_within(job.queue, queue)) break;
    if (auto breach = find_queue_breach(ledger, queue, need)) return breach;
    const UserAccount& user = ledger.queue(queue).user(job.job->owner.name);
    if (auto breach = check(ledger, queue, &job.job->owner.name, need, user)) return breach;
  }
  // As one that runs nothing there yet, since a gang's own tasks would be taken off the user's.
  const JobAccount newcomer{
      .job = job.job, .running_masters = job.running_masters, .gang_size = job.gang_size};
  if (auto breach = find_factor_breach(ledger, newcomer, leaf, need, {})) return breach;
  if (!ledger.queue(leaf).limits_labels) return std::nullopt;
  return find_label_breach_of(ledger, job, spots_of(ledger, job), leaf,
                              ledger.queue(job.queue).lineage);
}

bool is_whole_cluster(const Ledger& ledger, const Breach& breach) {
  const QueueAccount& queue = ledger.queue(breach.queue);
  const Room& limit = breach.limit == Breach::Of::kMax ? queue.limit : queue.user_limit;
  return (breach.limit == Breach::Of::kMax || breach.limit == Breach::Of::kUserMax) &&
         limit[breach.kind] >= ledger.nodes.total()[breach.kind];
}

Room factor_limit(const Ledger& ledger, QueueId leaf, const std::string& user) {
  Room limit = Room::each(kUnlimited);
  const QueueSpec& spec = ledger.cluster.at(leaf);
  if (!spec.is_leaf || !spec.rules.user_limit_factor) return limit;
  const QueueAccount& queue = ledger.queue(leaf);
  const Room& base = queue.guarantee == Room{} ? queue.capacity : queue.guarantee;
  const double factor = *spec.rules.user_limit_factor * spec.rules.weight_of_user(user);
  for (Kind kind = 0; kind < kKinds; ++kind) {
    // One that allows all that the leaf can get is no limit, and must not cost a job its hold.
    const std::int64_t most = whole_units(factor * static_cast<double>(base[kind]));
    if (base[kind] > 0 && most < queue.ceiling[kind]) limit[kind] = most;
  }
  return limit;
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
  const double weight = rules.weight_of_user(name);
  const double least = weight * *rules.min_user_share * static_cast<double>(whole);
  if (static_cast<double>(used) < least) return std::nullopt;

  std::int64_t together = used + task;
  double weights = weight;
  std::int64_t others = 0;
  for (const std::string& other : find_waiting(ledger, job.queue, kind, ousted)) {
    if (other == name) continue;
    together += leaf.user(other).used[kind];
    weights += rules.weight_of_user(other);
    ++others;
  }
  const double equal = static_cast<double>(together) * weight / weights;
  if (others == 0 || static_cast<double>(used) < equal) return std::nullopt;
  const double tasks = std::ceil(std::max(least, equal) / static_cast<double>(task));
  return Breach{.limit = Breach::Of::kUserShare,
                .queue = job.queue,
                .kind = kind,
                .most = std::min(whole_units(tasks * static_cast<double>(task)), used),
                .needed = need.shape[kind],
                .for_others = others};
}

std::optional<Breach> find_user_breach(const Ledger& ledger, const Candidate& candidate) {
  const JobAccount& job = candidate.job;
  if (!ledger.queue(job.queue).divides_among_users) return std::nullopt;
  const auto is_users = [&](const Hold& hold) {
    return ledger.jobs[hold.job].job->owner.name == job.job->owner.name;
  };
  return check_with_holds(ledger, candidate, job.queue, {}, is_users, [&](const UserAccount& held) {
    const auto breach = find_factor_breach(ledger, job, job.queue, candidate.need, held.used);
    return breach ? breach : find_user_share_breach(ledger, job, candidate.need, held.used);
  });
}

std::optional<Breach> find_label_breach(const Ledger& ledger, const Candidate& candidate,
                                        const std::vector<std::string>& labels) {
  const JobAccount& job = candidate.job;
  return first_label_breach(ledger, job.queue, [&](QueueId queue, const LabelAccount& account) {
    return account.is_among(labels)
               ? check_label_with_holds(ledger, candidate, queue, account, candidate.need.shape)
               : std::nullopt;
  });
}

std::optional<Breach> find_asked_label_breach(const Ledger& ledger, const Candidate& candidate,
                                              std::uint32_t group) {
  const JobAccount& job = candidate.job;
  if (job.gang_size == 0) {
    return find_label_breach(ledger, candidate, job.job->spec.groups[group].labels);
  }
  return first_label_breach(ledger, job.queue, [&](QueueId queue, const LabelAccount& account) {
    return check_label_with_holds(ledger, candidate, queue, account,
                                  asked_at_once(job, group, account));
  });
}

std::optional<Breach> find_lasting_label_breach(const Ledger& ledger, const JobAccount& job,
                                                std::uint32_t group) {
  return first_label_breach(ledger, job.queue, [&](QueueId queue, const LabelAccount& account) {
    return check_label(queue, account, {}, asked_at_once(job, group, account));
  });
}

std::optional<Breach> find_label_breach_of(const Ledger& ledger, const JobAccount& job,
                                           std::span<const Spot> spots, QueueId leaf,
                                           std::span<const QueueId> counted_in) {
  return first_label_breach(ledger, leaf, [&](QueueId queue, const LabelAccount& account) {
    Room room;
    for (const auto& [group, node] : spots) {
      if (account.is_among(ledger.nodes[node].spec.labels)) room += job.groups[group].need.shape;
    }
    return std::ranges::count(counted_in, queue) == 0
               ? check_label(queue, account, account.used, room)
               : std::nullopt;
  });
}

Room pending_with_label(const JobAccount& job, const std::string& label) {
  Room room;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    const Request& request = job.groups[group];
    if (request.is_listed && std::ranges::count(job.job->spec.groups[group].labels, label) > 0) {
      room += request.need.shape * request.waiting;
    }
  }
  return room;
}

}  // namespace heddle
