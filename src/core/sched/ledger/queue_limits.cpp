#include "core/sched/ledger/queue_limits.h"

#include <algorithm>

#include "core/sched/ledger/label_limits.h"
#include "core/sched/ledger/user_limits.h"

namespace heddle {
namespace {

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
    return Breach{.limit = of_user ? Breach::Of::kUserJobs : Breach::Of::kJobs, .queue = queue};
  }
  const Room left = (of_user ? account.user_limit : account.limit) - taken.used;
  if (const std::optional<Kind> kind = need.shape.lack_in(left)) {
    return Breach{.limit = of_user ? Breach::Of::kUserMax : Breach::Of::kMax,
                  .queue = queue,
                  .kind = *kind,
                  .lack = need.shape[*kind] - left[*kind]};
  }
  return std::nullopt;
}

std::optional<Breach> check_with_holds(const Ledger& ledger, const std::vector<Hold>& holds,
                                       QueueId queue, bool of_user, const JobAccount& job,
                                       const Need& need, Time until) {
  const QueueAccount& account = ledger.queue(queue);
  const std::string& user = job.job->owner.name;
  UserAccount taken = of_user
                          ? account.user(user)
                          : UserAccount{.used = account.used, .running_jobs = account.running_jobs};
  const std::string* const who = of_user ? &user : nullptr;
  if (auto breach = check(ledger, queue, who, need, taken)) return breach;
  for (const Hold& hold : holds) {
    const JobAccount& holder = ledger.jobs[hold.job];
    if (!is_bound_by(ledger, hold, queue, job, need, until) ||
        (of_user && holder.job->owner.name != user)) {
      continue;
    }
    taken.used += hold.room;
    taken.running_jobs += holder.has_started ? 0 : 1;
    if (auto breach = check(ledger, queue, who, need, taken)) {
      breach->held_for = hold.owner;
      return breach;
    }
  }
  return std::nullopt;
}

Room claimed_for_masters(const Ledger& ledger, const std::vector<Hold>& holds, QueueId queue,
                         const JobAccount& but, bool of_user) {
  Room room;
  for (const Hold& hold : holds) {
    const JobAccount& holder = ledger.jobs[hold.job];
    if (hold.is_firm && holder.job && &holder != &but &&
        (!of_user || holder.job->owner.name == but.job->owner.name) &&
        holder.groups[0].need.is_master && holder.groups[0].waiting > 0 &&
        std::ranges::count(ledger.queue(holder.queue).lineage, queue) > 0) {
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
  const std::optional<Kind> kind =
      need.shape.lack_in(masters_limit(ledger, queue, user != nullptr) - masters);
  if (!kind || masters[kSlotKind] == 0) return std::nullopt;
  return Breach{.limit = user == nullptr ? Breach::Of::kMasters : Breach::Of::kUserMasters,
                .queue = queue,
                .kind = *kind};
}

std::optional<Breach> check_user_parts(const Ledger& ledger, const JobAccount& job,
                                       const Need& need, const Room& held) {
  const std::optional<Breach> breach = find_factor_breach(ledger, job, job.queue, need, held);
  return breach ? breach : find_user_share_breach(ledger, job, need, held);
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

double to_amount(std::int64_t units, Kind kind) {
  return static_cast<double>(units) / units_per_amount(kind);
}

}  // namespace

bool is_bound_by(const Ledger& ledger, const Hold& hold, QueueId queue, const JobAccount& job,
                 const Need& need, Time until) {
  const JobAccount& holder = ledger.jobs[hold.job];
  return (hold.is_firm || !need.passes_holds) && holder.job && &holder != &job &&
         hold.meets(until) && std::ranges::count(ledger.queue(holder.queue).lineage, queue) > 0;
}

std::optional<Breach> find_queue_breach(const Ledger& ledger, QueueId queue, const Need& need) {
  const QueueAccount& account = ledger.queue(queue);
  const auto breach = check(ledger, queue, /*user=*/nullptr, need,
                            {.used = account.used, .running_jobs = account.running_jobs});
  return breach ? breach : check_masters(ledger, queue, need);
}

std::optional<Breach> find_breach(const Ledger& ledger, const std::vector<Hold>& holds,
                                  const JobAccount& job, const Need& need, Time until) {
  for (const QueueId queue : ledger.queue(job.queue).lineage) {
    const QueueSpec& spec = ledger.cluster.at(queue);
    std::optional<Breach> breach;
    if (!spec.max.empty() || spec.max_running_jobs) {
      breach = check_with_holds(ledger, holds, queue, /*of_user=*/false, job, need, until);
    }
    if (!breach && need.is_master) {
      breach = check_masters(ledger, queue, need, nullptr,
                             claimed_for_masters(ledger, holds, queue, job, /*of_user=*/false));
    }
    if (!breach && ledger.queue(queue).limits_users) {
      breach = check_with_holds(ledger, holds, queue, /*of_user=*/true, job, need, until);
      if (!breach && need.is_master) {
        breach = check_masters(ledger, queue, need, &job.job->owner.name,
                               claimed_for_masters(ledger, holds, queue, job, /*of_user=*/true));
      }
    }
    if (breach) return breach;
  }
  return std::nullopt;
}

std::optional<Breach> find_user_breach(const Ledger& ledger, const std::vector<Hold>& holds,
                                       const JobAccount& job, const Need& need, Time until) {
  if (!ledger.queue(job.queue).divides_among_users) return std::nullopt;
  Room held;
  if (auto breach = check_user_parts(ledger, job, need, held)) return breach;
  for (const Hold& hold : holds) {
    if (!is_bound_by(ledger, hold, job.queue, job, need, until) ||
        ledger.jobs[hold.job].job->owner.name != job.job->owner.name) {
      continue;
    }
    held += hold.room;
    if (auto breach = check_user_parts(ledger, job, need, held)) {
      breach->held_for = hold.owner;
      return breach;
    }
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
    if (std::ranges::count(ledger.queue(job.queue).lineage, queue) > 0) break;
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

OverLimit to_label_reason(const Ledger& ledger, const Breach& breach) {
  return {.queue = ledger.cluster.at(breach.queue).path,
          .resource = ledger.names.name(breach.kind),
          .limit = to_amount(breach.label->limit[breach.kind], breach.kind),
          .used = to_amount(breach.label->used[breach.kind], breach.kind),
          .needed = to_amount(breach.needed, breach.kind),
          .held_for = breach.held_for,
          .key = LimitKey::kLabelMax,
          .label = breach.label->label};
}

WaitReason to_reason(const Ledger& ledger, const Breach& breach, const std::string& user,
                     const Room& shape) {
  if (breach.limit == Breach::Of::kLabelMax) return to_label_reason(ledger, breach);
  const QueueSpec& spec = ledger.cluster.at(breach.queue);
  const QueueAccount& queue = ledger.queue(breach.queue);
  const std::string& resource = ledger.names.name(breach.kind);
  const auto amount = [&](const Room& room) { return to_amount(room[breach.kind], breach.kind); };
  if (breach.limit == Breach::Of::kUserFactor || breach.limit == Breach::Of::kUserShare) {
    return OverLimit{.queue = spec.path,
                     .user = user,
                     .resource = resource,
                     .limit = to_amount(breach.most, breach.kind),
                     .used = amount(queue.user(user).used),
                     .needed = amount(shape),
                     .held_for = breach.held_for,
                     .key = breach.limit == Breach::Of::kUserShare ? LimitKey::kMinUserShare
                                                                   : LimitKey::kUserLimitFactor,
                     .others_waiting = breach.others_waiting};
  }
  const bool of_user = breach.limit == Breach::Of::kUserMax ||
                       breach.limit == Breach::Of::kUserJobs ||
                       breach.limit == Breach::Of::kUserMasters;
  const std::optional<std::string> who = of_user ? std::optional(user) : std::nullopt;

  if (breach.limit == Breach::Of::kMasters || breach.limit == Breach::Of::kUserMasters) {
    return MastersAtLimit{
        .queue = breach.queue == kRootQueue ? std::nullopt : std::optional(spec.path),
        .user = who,
        .resource = resource,
        .share = spec.rules.max_master_share,
        .limit = amount(masters_limit(ledger, breach.queue, of_user)),
        .used = amount(of_user ? queue.user(user).masters : queue.masters),
        .needed = amount(shape)};
  }
  if (breach.limit == Breach::Of::kJobs || breach.limit == Breach::Of::kUserJobs) {
    return TooManyJobs{
        .queue = spec.path,
        .user = who,
        .limit = (of_user ? spec.max_running_jobs_of(user) : spec.max_running_jobs).value(),
        .running = of_user ? queue.user(user).running_jobs : queue.running_jobs,
        .held_for = breach.held_for,
        .is_users_own = of_user && spec.running_jobs_by_user.contains(user)};
  }
  return OverLimit{.queue = spec.path,
                   .user = who,
                   .resource = resource,
                   .limit = amount(of_user ? queue.user_limit : queue.limit),
                   .used = amount(of_user ? queue.user(user).used : queue.used),
                   .needed = amount(shape),
                   .held_for = breach.held_for,
                   .key = of_user ? LimitKey::kUserMax : LimitKey::kMax};
}

}  // namespace heddle
