#include "core/sched/ledger/limits.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace heddle {
namespace {

// Whether the candidate must leave the claim its part of the limit.
bool is_bound_by(const Ledger& ledger, const Candidate& candidate, Limit limit, const Claim& claim,
                 bool is_firm) {
  const JobAccount& owner = ledger.jobs[claim.job];
  if (!owner.job || owner.job->id != claim.owner) return false;
  // Its own start makes its claim needless, unless it waits for more than it has claimed.
  if (&owner == &candidate.job) return is_firm && owner.pending[kSlotKind] > claim.room[kSlotKind];
  // A job keeps its place until its last task has ended.
  const bool outlasts_its_task =
      limit <= Limit::kJobs && candidate.job.pending[kSlotKind] > candidate.need.shape[kSlotKind];
  return (is_firm || !candidate.passes_claims) &&
         (outlasts_its_task || claim.meets(candidate.until));
}

// Asks `check` about what is `taken` of one of the queue's limits, and again after adding each
// claim that binds the candidate: what `part_of` takes of each hold, and the claims on the limit
// itself.
template <class PartOf, class Check>
std::optional<Breach> check_with_claims(const Ledger& ledger, const Candidate& candidate,
                                        QueueId queue, Limit limit, std::string_view name,
                                        UserAccount taken, const PartOf& part_of,
                                        const Check& check) {
  std::optional<Breach> breach = check(taken);
  bool has_added = false;
  const Partition partition = is_by_partition(limit) ? candidate.need.partition : kDefaultPartition;
  const auto add = [&](const Claim& claim, const Room& room, bool lasts) {
    has_added = true;
    const JobAccount& owner = ledger.jobs[claim.job];
    taken.used += room;
    taken.running_jobs += owner.has_started ? 0 : 1;
    if (owner.groups[claim.group].need.is_master) taken.masters += room;
    breach = check(taken);
    if (!breach) return;
    breach->held_for = claim.owner;
    breach->held_from = claim.start;
    breach->lasts = lasts;
  };
  const auto binds = [&](const Claim& claim, bool is_firm) {
    return !breach && is_bound_by(ledger, candidate, limit, claim, is_firm);
  };
  for (const Reservation& hold : candidate.holds) {
    if (binds(hold, hold.is_firm) && ledger.is_within(ledger.jobs[hold.job].queue, queue)) {
      const Room room = part_of(hold);
      if (room[kSlotKind] > 0) add(hold, room, /*lasts=*/false);
    }
  }
  // These come last, since they count on what time limits will have freed by their start.
  bool lasts = !has_added;
  for (const LimitClaim& claim : ledger.queue(queue).claims) {
    if (candidate.heeds_claims && claim.on.limit == limit && claim.on.name == name &&
        claim.on.partition == partition && binds(claim, /*is_firm=*/false) &&
        !(claim.lasts && candidate.job.is_senior)) {
      lasts = lasts && claim.lasts;
      add(claim, claim.room - claim.freed, lasts);
    }
  }
  return breach;
}

// Of a limit that allows `most`, of which `taken` is gone.
std::optional<Breach> check_room(Limit limit, QueueId queue, const Room& most, const Room& taken,
                                 const Need& need) {
  const Room& shape = need.shape;
  const std::optional<Kind> kind = shape.lack_in(most - taken);
  if (!kind) return std::nullopt;
  return Breach{.limit = limit,
                .queue = queue,
                .partition = need.partition,
                .kind = *kind,
                .most = most[*kind],
                .needed = shape[*kind],
                .lack = taken[*kind] + shape[*kind] - most[*kind]};
}

Room masters_limit(const Ledger& ledger, QueueId queue, Partition partition, bool of_user) {
  const PartitionAccount& account = ledger.queue(queue).in(partition);
  const Room& most = of_user ? account.user_limit : account.ceiling;
  const double share = ledger.cluster.at(queue).rules.max_master_share;
  Room limit = Room::each(kUnlimited);
  for (Kind kind = 0; kind < kKinds; ++kind) {
    if (kind == kSlotKind) continue;
    const auto whole = static_cast<double>(most[kind]);
    limit[kind] = static_cast<std::int64_t>((share * whole) + 1e-6);
  }
  return limit;
}

// Of one limit on jobs, masters or room. `taken` is of the whole queue, or of that user in it.
std::optional<Breach> check(const Ledger& ledger, QueueId queue, Limit limit,
                            const std::string& user, const Need& need, const UserAccount& taken) {
  const bool of_user = is_on_user(limit);
  if (is_on_room(limit)) {
    // The limit of another partition is a label_max, which goes by the tasks' nodes.
    if (!of_user && need.partition != kDefaultPartition) return std::nullopt;
    const PartitionAccount& account = ledger.queue(queue).in(need.partition);
    return check_room(limit, queue, of_user ? account.user_limit : account.limit, taken.used, need);
  }
  if (limit == Limit::kMasters || limit == Limit::kUserMasters) {
    // Masters that filled a queue would all wait for workers for ever. Its first is always let in.
    if (!need.is_master || taken.masters[kSlotKind] == 0) return std::nullopt;
    std::optional<Breach> breach = check_room(
        limit, queue, masters_limit(ledger, queue, need.partition, of_user), taken.masters, need);
    if (breach) breach->lack = 0;  // Nobody is preempted for it.
    return breach;
  }
  const QueueSpec& spec = ledger.cluster.at(queue);
  const std::optional<std::int64_t> jobs =
      of_user ? spec.max_running_jobs_of(user) : spec.max_running_jobs;
  if (!need.opens_job || !jobs || taken.running_jobs < *jobs) return std::nullopt;
  return Breach{.limit = limit, .queue = queue, .partition = need.partition, .most = *jobs};
}

UserAccount taken_of(const QueueAccount& queue, Partition partition, Limit limit,
                     const std::string& user) {
  const PartitionAccount& own = queue.in(partition);
  if (is_on_user(limit)) return own.user(user);
  return {.used = own.used, .masters = own.masters, .running_jobs = queue.running_jobs};
}

// Of the first limit of this kind above the job.
std::optional<Breach> check_lineage(const Ledger& ledger, const Candidate& candidate, Limit limit) {
  const bool of_user = is_on_user(limit);
  for (const QueueId queue : ledger.queue(candidate.job.queue).lineage) {
    const QueueAccount& account = ledger.queue(queue);
    if (of_user ? !account.limits_users : limit == Limit::kMax && !account.limits_room) continue;
    const std::string& user = candidate.job.job->owner.name;
    std::optional<Breach> breach = check_with_claims(
        ledger, candidate, queue, limit, of_user ? user : std::string_view(),
        taken_of(account, candidate.need.partition, limit, user),
        [&](const Hold& hold) {
          const JobAccount& owner = ledger.jobs[hold.job];
          // A master that waits for a node keeps no other from taking its place.
          if (limit == Limit::kMasters && !hold.is_firm && !owner.is_senior) return Room{};
          if (of_user && owner.job->owner.name != user) return Room{};
          return owner.part_toward(limit, candidate.need.partition, hold.group, hold.room);
        },
        [&](const UserAccount& taken) {
          return check(ledger, queue, limit, user, candidate.need, taken);
        });
    if (breach) return breach;
  }
  return std::nullopt;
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

// What a gang has started of itself.
Room own_part_of(const JobAccount& job, Partition partition) {
  return job.gang_size > 0 ? job.used_in(partition) : Room{};
}

// How much the user must give up for the request to be their first, which no limit on users stops.
// A gang's tasks count as one, though a TrialState starts them one by one.
std::int64_t use_before_first(const JobAccount& job, const Need& need, const UserAccount& user,
                              const Room& held, Kind kind) {
  // The workers that were kept for this master end only when it says so.
  if (need.is_master && job.job->spec.master && job.used[kSlotKind] > 0) return 0;
  // A move may bring many tasks at once.
  if (job.gang_size == 0 && need.shape[kSlotKind] > 1 + job.running_masters) return kUnlimited;
  const std::int64_t own = own_part_of(job, need.partition)[kind];
  return user.used[kind] + held[kind] - own - (need.is_master ? 0 : user.masters[kind]);
}

// Of the leaf's user_limit_factor, were `held` the user's too. It never stops the user's first task
// or gang with some resource, nor the first beside their masters, nor a master that returns to its
// workers.
std::optional<Breach> find_factor_breach(const Ledger& ledger, const JobAccount& job, QueueId leaf,
                                         const Need& need, const Room& held) {
  if (!ledger.cluster.at(leaf).rules.user_limit_factor) return std::nullopt;
  const std::string& name = job.job->owner.name;
  const UserAccount& user = ledger.queue(leaf).in(need.partition).user(name);
  const Room limit = factor_limit(ledger, leaf, need.partition, name);
  for (Kind kind = 0; kind < kKinds; ++kind) {
    const std::int64_t lack =
        std::min(user.used[kind] + held[kind] + need.shape[kind] - limit[kind],
                 use_before_first(job, need, user, held, kind));
    if (need.shape[kind] == 0 || lack <= 0) continue;
    return Breach{.limit = Limit::kUserFactor,
                  .queue = leaf,
                  .partition = need.partition,
                  .kind = kind,
                  .most = limit[kind],
                  .needed = need.shape[kind],
                  .lack = lack};
  }
  return std::nullopt;
}

// One resource of one partition.
struct Contested {
  Partition partition = kDefaultPartition;
  Kind kind = 0;
};

// Whether `accept(candidate, group)` takes one of the user's first requests for the resource. No
// room is kept for the idle class, nor for a gang that may wait for another partition.
bool any_request(const Ledger& ledger, QueueId leaf, const std::string& user, Contested contested,
                 const auto& accept) {
  const auto waiting = ledger.queue(leaf).waiting.find(user);
  if (waiting == ledger.queue(leaf).waiting.end()) return false;
  int asked = 0;
  for (const auto& [id, slot] : waiting->second) {
    const JobAccount& job = ledger.jobs[slot];
    for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
      if (!job.groups[group].shape_class || job.groups[group].is_idle) continue;
      const Need need = job.need_at_once(group);
      if (need.partition != contested.partition || job.spans_partitions) continue;
      const Candidate candidate{.job = job, .need = need, .heeds_user_share = false};
      if (need.shape[contested.kind] > 0 && accept(candidate, group)) return true;
    }
    if (++asked == kMostJobsAsked) break;
  }
  return false;
}

// Room that others gave up would be no use to a job that a limit holds.
bool could_use(const Ledger& ledger, QueueId leaf, const std::string& user, Contested contested) {
  return any_request(ledger, leaf, user, contested,
                     [&](const Candidate& candidate, std::uint32_t group) {
                       return !find_breach(ledger, candidate, group);
                     });
}

// Of the limits on jobs, masters and room: those on the candidate's user, or those on everybody.
bool is_stopped(const Ledger& ledger, const Candidate& candidate, bool as_user) {
  return check_lineage(ledger, candidate, as_user ? Limit::kUserJobs : Limit::kJobs) ||
         check_lineage(ledger, candidate, as_user ? Limit::kUserMasters : Limit::kMasters) ||
         check_lineage(ledger, candidate, as_user ? Limit::kUserMax : Limit::kMax) ||
         (as_user && find_user_breach(ledger, candidate));
}

const WaitingUsers& update_waiting_users(const Ledger& ledger, QueueId id, Contested contested) {
  const PartitionAccount& leaf = ledger.queue(id).in(contested.partition);
  const auto enter = [&](const std::string& user) {
    WaitingUsers::Sort sort{.weight = ledger.cluster.at(id).rules.weight_of_user(user)};
    any_request(ledger, id, user, contested,
                [&](const Candidate& candidate, std::uint32_t /*group*/) {
                  if (!is_stopped(ledger, candidate, /*as_user=*/true)) {
                    sort.needs.push_back(candidate.need);
                  }
                  return false;
                });
    std::ranges::sort(sort.needs);
    sort.needs.erase(std::ranges::unique(sort.needs).begin(), sort.needs.end());
    leaf.waiting_users.set(user, sort, leaf.user(user).used[contested.kind]);
  };
  if (leaf.waiting_users.rebase(
          {contested.kind, {leaf.user_limit, leaf.guarantee, leaf.capacity, leaf.ceiling}})) {
    for (const auto& [user, jobs] : ledger.queue(id).waiting) enter(user);
  }
  for (const std::string& user : leaf.waiting_users.take_stale()) enter(user);
  return leaf.waiting_users;
}

struct Rivals {
  std::int64_t users = 0;
  std::int64_t used = 0;
  double weight = 0;

  void add(std::int64_t count, std::int64_t amount, double weight_of_each) {
    users += count;
    used += amount;
    weight += static_cast<double>(count) * weight_of_each;
  }
};

// The other users of the job's leaf who could use the resource now, or once these tasks of theirs
// have ended.
Rivals find_rivals(const Ledger& ledger, const JobAccount& job, Contested contested,
                   std::span<const Task* const> ousted) {
  const QueueAccount& leaf = ledger.queue(job.queue);
  Rivals rivals;
  const auto count = [&](const std::string& user, std::int64_t sign) {
    rivals.add(sign, sign * leaf.in(contested.partition).user(user).used[contested.kind],
               ledger.cluster.at(job.queue).rules.weight_of_user(user));
  };
  const auto waits = [&](const std::string& user) {
    return could_use(ledger, job.queue, user, contested);
  };
  // The sums know nothing of labels, nor of what a user has in other leaves.
  if (leaf.limits_labels ||
      std::any_of(leaf.lineage.begin() + 1, leaf.lineage.end(),
                  [&](QueueId id) { return ledger.queue(id).limits_users; })) {
    for (const auto& [user, jobs] : leaf.waiting) {
      if (waits(user)) count(user, 1);
    }
  } else {
    const auto is_allowed = [&](const Need& need) {
      return !is_stopped(ledger, {.job = job, .need = need}, /*as_user=*/false);
    };
    for (const auto& [sort, sum] : update_waiting_users(ledger, job.queue, contested).sums()) {
      if (std::ranges::any_of(sort.needs, is_allowed)) rivals.add(sum.users, sum.used, sort.weight);
    }
  }
  std::set<std::string> seen{job.job->owner.name};
  if (waits(job.job->owner.name)) count(job.job->owner.name, -1);
  for (const Task* const task : ousted) {
    const Request& request = ledger.request_of(*task);
    if (request.is_idle || request.need.partition != contested.partition ||
        request.need.shape[contested.kind] == 0) {
      continue;
    }
    const std::string& user = ledger.jobs[task->job].job->owner.name;
    if (seen.insert(user).second && !waits(user)) count(user, 1);
  }
  return rivals;
}

// A min_user_share moves with what the others wait for, so it may stop a senior just when its room
// is free. Its user's other jobs therefore wait until it has started.
std::optional<Breach> find_users_senior(const Ledger& ledger, const Candidate& candidate) {
  if (!candidate.heeds_claims || candidate.passes_claims) return std::nullopt;
  const JobAccount& job = candidate.job;
  for (const LimitClaim& claim : ledger.queue(job.queue).claims) {
    if (claim.on.limit == Limit::kUserShare && claim.owner != job.job->id &&
        claim.on.name == job.job->owner.name && claim.on.partition == candidate.need.partition) {
      return Breach{.limit = Limit::kUserShare,
                    .queue = job.queue,
                    .partition = claim.on.partition,
                    .kind = kMemoryKind,
                    .held_for = claim.owner};
    }
  }
  return std::nullopt;
}

std::optional<Breach> check_label(QueueId queue, const LabelAccount& account, const Room& taken,
                                  const Room& room) {
  auto breach = check_room(Limit::kLabelMax, queue, account.limit, taken, {.shape = room});
  if (breach) breach->label = &account;
  return breach;
}

std::optional<Breach> check_label_with_claims(const Ledger& ledger, const Candidate& candidate,
                                              QueueId queue, const LabelAccount& account,
                                              const Room& room) {
  return check_with_claims(
      ledger, candidate, queue, Limit::kLabelMax, account.label, {.used = account.used},
      [&](const Reservation& hold) {
        const auto part = hold.by_label.find(account.label);
        return part == hold.by_label.end() ? Room{} : part->second;
      },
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

// Of one that stands wherever the candidate starts, since its group asks for the label.
std::optional<Breach> find_asked_label_breach(const Ledger& ledger, const Candidate& candidate,
                                              std::uint32_t group) {
  const JobAccount& job = candidate.job;
  if (job.gang_size == 0 || candidate.need.shape[kSlotKind] < job.gang_size) {
    return find_label_breach(ledger, candidate, job.job->spec.groups[group].labels);
  }
  return first_label_breach(ledger, job.queue, [&](QueueId queue, const LabelAccount& account) {
    return check_label_with_claims(ledger, candidate, queue, account,
                                   asked_at_once(job, group, account));
  });
}

std::optional<Breach> find_move_breach_in(const Ledger& ledger, const JobAccount& job, QueueId leaf,
                                          Partition partition) {
  const Need need{
      .shape = job.used_in(partition), .opens_job = job.has_started, .partition = partition};
  for (const QueueId queue : ledger.queue(leaf).lineage) {
    if (ledger.is_within(job.queue, queue)) break;
    if (auto breach = find_queue_breach(ledger, queue, need)) return breach;
    const std::string& name = job.job->owner.name;
    for (const Limit limit : {Limit::kUserJobs, Limit::kUserMax}) {
      const UserAccount& user = ledger.queue(queue).in(partition).user(name);
      if (auto breach = check(ledger, queue, limit, name, need, user)) return breach;
    }
  }
  // As one that runs nothing there yet, since a gang's own tasks would be taken off the user's.
  const JobAccount newcomer{
      .job = job.job, .running_masters = job.running_masters, .gang_size = job.gang_size};
  return find_factor_breach(ledger, newcomer, leaf, need, {});
}

}  // namespace

std::optional<Breach> find_queue_breach(const Ledger& ledger, QueueId queue, const Need& need) {
  for (const Limit limit : {Limit::kJobs, Limit::kMasters, Limit::kMax}) {
    const UserAccount taken = taken_of(ledger.queue(queue), need.partition, limit, {});
    if (auto breach = check(ledger, queue, limit, {}, need, taken)) return breach;
  }
  return std::nullopt;
}

std::optional<Breach> find_breach(const Ledger& ledger, const Candidate& candidate,
                                  std::uint32_t group) {
  std::optional<Breach> breach;
  const auto check_parts = [&](const auto& find) {
    if (breach) return;
    breach = find_in_partitions(ledger, candidate.job, candidate.need, [&](const Need& part) {
      return find(Candidate{candidate.job, part, candidate.until, candidate.holds,
                            candidate.heeds_claims, candidate.passes_claims,
                            candidate.heeds_user_share});
    });
  };
  const auto check_all = [&](Limit limit) {
    check_parts([&](const Candidate& part) { return check_lineage(ledger, part, limit); });
  };
  if (candidate.need.opens_job) {
    check_all(Limit::kUserJobs);
    check_all(Limit::kJobs);
  }
  if (candidate.need.is_master) {
    check_all(Limit::kUserMasters);
    check_all(Limit::kMasters);
  }
  check_all(Limit::kUserMax);
  // One that only says that the cluster is full must not hide a narrower one.
  std::optional<Breach> full;
  if (breach && is_whole_cluster(ledger, *breach)) full.swap(breach);
  check_parts([&](const Candidate& part) { return find_user_breach(ledger, part); });
  if (!breach) breach = find_asked_label_breach(ledger, candidate, group);
  check_all(Limit::kMax);
  return breach ? breach : full;
}

std::optional<Breach> find_max_breach(const Ledger& ledger, const Candidate& candidate) {
  const std::optional<Breach> breach = check_lineage(ledger, candidate, Limit::kUserMax);
  return breach ? breach : check_lineage(ledger, candidate, Limit::kMax);
}

LimitId limit_of(const Breach& breach, const JobAccount& job) {
  LimitId id{.queue = breach.queue, .limit = breach.limit};
  if (is_on_user(breach.limit)) id.name = job.job->owner.name;
  if (breach.label != nullptr) id.name = breach.label->label;
  if (is_by_partition(breach.limit)) id.partition = breach.partition;
  return id;
}

Room room_toward(const JobAccount& job, std::uint32_t group, const LimitId& limit) {
  return job.part_toward(limit.limit, limit.partition, group, job.need_at_once(group).shape);
}

bool counts_toward(const Ledger& ledger, const JobAccount& job, Spot spot, const LimitId& limit) {
  if (!ledger.is_within(job.queue, limit.queue)) return false;
  if (limit.limit == Limit::kLabelMax) {
    return std::ranges::count(ledger.nodes[spot.node].spec.labels, limit.name) > 0;
  }
  if (is_by_partition(limit.limit) && job.groups[spot.group].need.partition != limit.partition) {
    return false;
  }
  return !is_on_user(limit.limit) || job.job->owner.name == limit.name;
}

std::optional<Breach> find_lasting_breach(const Ledger& ledger, QueueId leaf, const Need& at_once,
                                          bool fixed_only) {
  for (const QueueId queue : ledger.queue(leaf).lineage) {
    const QueueSpec& spec = ledger.cluster.at(queue);
    for (const bool of_user : {false, true}) {
      Need need = at_once;
      for (Kind kind = 0; fixed_only && kind < ledger.names.count(); ++kind) {
        if (!(of_user ? spec.user_max : spec.max).amounts.contains(ledger.names.name(kind))) {
          need.shape[kind] = 0;
        }
      }
      const Limit limit = of_user ? Limit::kUserMax : Limit::kMax;
      if (auto breach = check(ledger, queue, limit, {}, need, {})) return breach;
    }
  }
  return std::nullopt;
}

std::optional<Breach> find_move_breach(const Ledger& ledger, const JobAccount& job, QueueId leaf) {
  for (Partition partition = 0; partition < ledger.count_partitions(); ++partition) {
    if (auto breach = find_move_breach_in(ledger, job, leaf, partition)) return breach;
  }
  if (!ledger.queue(leaf).limits_labels) return std::nullopt;
  return find_label_breach_of(ledger, job, spots_of(ledger, job), leaf,
                              ledger.queue(job.queue).lineage);
}

bool is_whole_cluster(const Ledger& ledger, const Breach& breach) {
  const PartitionAccount& queue = ledger.queue(breach.queue).in(breach.partition);
  const Room& limit = breach.limit == Limit::kMax ? queue.limit : queue.user_limit;
  return (breach.limit == Limit::kMax || breach.limit == Limit::kUserMax) &&
         limit[breach.kind] >= ledger.partition_sizes[breach.partition][breach.kind];
}

Room factor_limit(const Ledger& ledger, QueueId leaf, Partition partition,
                  const std::string& user) {
  Room limit = Room::each(kUnlimited);
  const QueueSpec& spec = ledger.cluster.at(leaf);
  if (!spec.is_leaf || !spec.rules.user_limit_factor) return limit;
  const PartitionAccount& queue = ledger.queue(leaf).in(partition);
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
  const PartitionAccount& leaf = ledger.queue(job.queue).in(need.partition);
  const std::string& name = job.job->owner.name;
  const UserAccount& user = leaf.user(name);
  const Kind kind = ledger.dominant(leaf.used).first;
  if (need.shape[kind] == 0 || use_before_first(job, need, user, held, kind) <= 0) {
    return std::nullopt;
  }

  const std::int64_t own = own_part_of(job, need.partition)[kind];
  const std::int64_t used = user.used[kind] + held[kind] - own;
  const std::int64_t task =
      job.gang_size > 0 ? job.room_at_once_in(0, need.partition)[kind] : need.shape[kind];
  const std::int64_t whole = std::max(leaf.capacity[kind], leaf.used[kind] - own + task);
  const double weight = rules.weight_of_user(name);
  const double least = weight * *rules.min_user_share * static_cast<double>(whole);
  if (static_cast<double>(used) < least) return std::nullopt;

  const Rivals others = find_rivals(ledger, job, {need.partition, kind}, ousted);
  const double equal =
      static_cast<double>(used + task + others.used) * weight / (weight + others.weight);
  if (others.users == 0 || static_cast<double>(used) < equal) return std::nullopt;
  const double tasks = std::ceil(std::max(least, equal) / static_cast<double>(task));
  return Breach{.limit = Limit::kUserShare,
                .queue = job.queue,
                .partition = need.partition,
                .kind = kind,
                .most = std::min(whole_units(tasks * static_cast<double>(task)), used),
                .needed = need.shape[kind],
                .for_others = others.users};
}

std::optional<Breach> find_user_breach(const Ledger& ledger, const Candidate& candidate) {
  const JobAccount& job = candidate.job;
  if (!ledger.queue(job.queue).divides_among_users) return std::nullopt;
  const auto check_as = [&](Limit limit, const auto& find) {
    const auto users_part = [&](const Hold& hold) {
      const JobAccount& owner = ledger.jobs[hold.job];
      if (owner.member != job.member) return Room{};
      return owner.part_toward(limit, candidate.need.partition, hold.group, hold.room);
    };
    return check_with_claims(ledger, candidate, job.queue, limit, job.job->owner.name, {},
                             users_part, find);
  };
  const auto breach = check_as(Limit::kUserFactor, [&](const UserAccount& held) {
    return find_factor_breach(ledger, job, job.queue, candidate.need, held.used);
  });
  if (breach || !candidate.heeds_user_share) return breach;
  const auto of_share = check_as(Limit::kUserShare, [&](const UserAccount& held) {
    return find_user_share_breach(ledger, job, candidate.need, held.used);
  });
  return of_share ? of_share : find_users_senior(ledger, candidate);
}

std::optional<Breach> find_label_breach(const Ledger& ledger, const Candidate& candidate,
                                        const std::vector<std::string>& labels) {
  const JobAccount& job = candidate.job;
  return first_label_breach(ledger, job.queue, [&](QueueId queue, const LabelAccount& account) {
    return account.is_among(labels)
               ? check_label_with_claims(ledger, candidate, queue, account, candidate.need.shape)
               : std::nullopt;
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

}  // namespace heddle
