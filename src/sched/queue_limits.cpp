#include "sched/queue_limits.h"

#include <algorithm>

namespace heddle {
namespace {

const UserAccount& account_of(const QueueAccount& queue, const std::string& user) {
  static const UserAccount kIdle;
  const auto found = queue.users.find(user);
  return found == queue.users.end() ? kIdle : found->second;
}

Room masters_limit(const Books& books, QueueId queue, bool of_user) {
  const Room& most = of_user ? books.queue(queue).user_limit : books.queue(queue).ceiling;
  const double share = books.cluster.at(queue).rules.max_master_share;
  Room limit = Room::each(kUnlimited);
  for (Kind kind = 0; kind < kKinds; ++kind) {
    if (kind == kSlotKind) continue;
    const auto whole = static_cast<double>(most[kind]);
    limit[kind] = static_cast<std::int64_t>((share * whole) + 1e-6);
  }
  return limit;
}

// `taken` is of the whole queue, or of the one user in it.
std::optional<Breach> check(const Books& books, QueueId queue, bool of_user, const Need& need,
                            const UserAccount& taken) {
  const QueueSpec& spec = books.cluster.at(queue);
  const QueueAccount& account = books.queue(queue);
  const std::optional<std::int64_t> jobs =
      of_user ? spec.user_max_running_jobs : spec.max_running_jobs;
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

std::optional<Breach> check_with_holds(const Books& books, const std::vector<Hold>& holds,
                                       QueueId queue, bool of_user, const JobAccount& job,
                                       const Need& need, Time until) {
  const QueueAccount& account = books.queue(queue);
  const std::string& user = job.job->owner.name;
  UserAccount taken = of_user
                          ? account_of(account, user)
                          : UserAccount{.used = account.used, .running_jobs = account.running_jobs};
  if (auto breach = check(books, queue, of_user, need, taken)) return breach;
  for (const Hold& hold : holds) {
    const JobAccount& holder = books.jobs[hold.job];
    if ((need.passes_holds && !hold.is_firm) || !holder.job || &holder == &job ||
        !hold.meets(until) || (of_user && holder.job->owner.name != user) ||
        std::ranges::count(books.queue(holder.queue).lineage, queue) == 0) {
      continue;
    }
    taken.used += hold.room;
    taken.running_jobs += holder.has_started ? 0 : 1;
    if (auto breach = check(books, queue, of_user, need, taken)) {
      breach->held_for = hold.owner;
      return breach;
    }
  }
  return std::nullopt;
}

Room seized_for_masters(const Books& books, const std::vector<Hold>& holds, QueueId queue,
                        const JobAccount& but, bool of_user) {
  Room room;
  for (const Hold& hold : holds) {
    const JobAccount& holder = books.jobs[hold.job];
    if (hold.is_firm && holder.job && &holder != &but &&
        (!of_user || holder.job->owner.name == but.job->owner.name) &&
        holder.groups[0].need.is_master && holder.groups[0].waiting > 0 &&
        std::ranges::count(books.queue(holder.queue).lineage, queue) > 0) {
      room += hold.room;
    }
  }
  return room;
}

// Masters that filled a queue would all wait for workers for ever. Its first is always let in.
std::optional<Breach> check_masters(const Books& books, QueueId queue, const Need& need,
                                    const std::string* user = nullptr, const Room& held = {}) {
  if (!need.is_master) return std::nullopt;
  const Room masters = held + (user == nullptr ? books.queue(queue).masters
                                               : account_of(books.queue(queue), *user).masters);
  const std::optional<Kind> kind =
      need.shape.lack_in(masters_limit(books, queue, user != nullptr) - masters);
  if (!kind || masters[kSlotKind] == 0) return std::nullopt;
  return Breach{.limit = user == nullptr ? Breach::Of::kMasters : Breach::Of::kUserMasters,
                .queue = queue,
                .kind = *kind};
}

}  // namespace

std::optional<Breach> find_queue_breach(const Books& books, QueueId queue, const Need& need) {
  const QueueAccount& account = books.queue(queue);
  const auto breach = check(books, queue, /*of_user=*/false, need,
                            {.used = account.used, .running_jobs = account.running_jobs});
  return breach ? breach : check_masters(books, queue, need);
}

std::optional<Breach> find_breach(const Books& books, const std::vector<Hold>& holds,
                                  const JobAccount& job, const Need& need, Time until) {
  for (const QueueId queue : books.queue(job.queue).lineage) {
    const QueueSpec& spec = books.cluster.at(queue);
    std::optional<Breach> breach;
    if (!spec.max.empty() || spec.max_running_jobs) {
      breach = check_with_holds(books, holds, queue, /*of_user=*/false, job, need, until);
    }
    if (!breach && need.is_master) {
      breach = check_masters(books, queue, need, nullptr,
                             seized_for_masters(books, holds, queue, job, /*of_user=*/false));
    }
    if (!breach && books.queue(queue).limits_users) {
      breach = check_with_holds(books, holds, queue, /*of_user=*/true, job, need, until);
      if (!breach && need.is_master) {
        breach = check_masters(books, queue, need, &job.job->owner.name,
                               seized_for_masters(books, holds, queue, job, /*of_user=*/true));
      }
    }
    if (breach) return breach;
  }
  return std::nullopt;
}

std::optional<Breach> find_lasting_breach(const Books& books, QueueId leaf, const Room& shape,
                                          bool fixed_only) {
  for (const QueueId queue : books.queue(leaf).lineage) {
    const QueueSpec& spec = books.cluster.at(queue);
    for (const bool of_user : {false, true}) {
      Need need{.shape = shape};
      for (Kind kind = 0; fixed_only && kind < books.names.count(); ++kind) {
        if (!(of_user ? spec.user_max : spec.max).amounts.contains(books.names.name(kind))) {
          need.shape[kind] = 0;
        }
      }
      if (auto breach = check(books, queue, of_user, need, {})) return breach;
    }
  }
  return std::nullopt;
}

std::optional<Breach> find_move_breach(const Books& books, const JobAccount& job, QueueId leaf) {
  const Need need{.shape = job.used, .opens_job = job.has_started};
  for (const QueueId queue : books.queue(leaf).lineage) {
    if (std::ranges::count(books.queue(job.queue).lineage, queue) > 0) break;
    if (auto breach = find_queue_breach(books, queue, need)) return breach;
    const UserAccount& user = account_of(books.queue(queue), job.job->owner.name);
    if (auto breach = check(books, queue, /*of_user=*/true, need, user)) return breach;
  }
  return std::nullopt;
}

bool is_whole_cluster(const Books& books, const Breach& breach) {
  const QueueAccount& queue = books.queue(breach.queue);
  const Room& limit = breach.limit == Breach::Of::kMax ? queue.limit : queue.user_limit;
  return (breach.limit == Breach::Of::kMax || breach.limit == Breach::Of::kUserMax) &&
         limit[breach.kind] >= books.nodes.total()[breach.kind];
}

WaitReason to_reason(const Books& books, const Breach& breach, const std::string& user,
                     const Room& shape) {
  const QueueSpec& spec = books.cluster.at(breach.queue);
  const QueueAccount& queue = books.queue(breach.queue);
  const std::string& resource = books.names.name(breach.kind);
  const auto amount = [&](const Room& room) {
    return static_cast<double>(room[breach.kind]) / units_per_amount(breach.kind);
  };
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
        .limit = amount(masters_limit(books, breach.queue, of_user)),
        .used = amount(of_user ? account_of(queue, user).masters : queue.masters),
        .needed = amount(shape)};
  }
  if (breach.limit == Breach::Of::kJobs || breach.limit == Breach::Of::kUserJobs) {
    return TooManyJobs{
        .queue = spec.path,
        .user = who,
        .limit = (of_user ? spec.user_max_running_jobs : spec.max_running_jobs).value(),
        .running = of_user ? account_of(queue, user).running_jobs : queue.running_jobs,
        .held_for = breach.held_for};
  }
  return OverLimit{.queue = spec.path,
                   .user = who,
                   .resource = resource,
                   .limit = amount(of_user ? queue.user_limit : queue.limit),
                   .used = amount(of_user ? account_of(queue, user).used : queue.used),
                   .needed = amount(shape),
                   .held_for = breach.held_for};
}

}  // namespace heddle
