#include "core/sched/explain/diagnosis.h"

#include <algorithm>

#include "base/units.h"
#include "core/sched/place/fitter.h"

namespace heddle {
namespace {

double to_amount(std::int64_t units, Kind kind) {
  return static_cast<double>(units) / units_per_amount(kind);
}

OverLimit over_limit(const Ledger& ledger, const Breach& breach, LimitKey key, const Room& used,
                     std::optional<std::string> user = {}) {
  return {
      .queue = ledger.cluster.at(breach.queue).path,
      .user = std::move(user),
      .resource = ledger.names.name(breach.kind),
      .limit = to_amount(breach.most, breach.kind),
      .used = to_amount(used[breach.kind], breach.kind),
      .needed = to_amount(breach.needed, breach.kind),
      .held_for = breach.held_for,
      .key = key,
      .label = breach.label == nullptr ? ledger.label_of(breach.partition) : breach.label->label,
      .others_waiting = breach.for_others};
}

Amounts needs_of(const Ledger& ledger, const JobAccount& job, std::uint32_t group) {
  Amounts needed = ledger.names.to_amounts(job.groups[group].need.shape);
  std::erase_if(needed, [](const auto& amount) { return amount.second == 0; });
  for (const auto& [name, amount] : job.job->spec.groups[group].resources) {
    if (amount > 0) needed[name] = static_cast<double>(amount);
  }
  return needed;
}

void count_lack(const Ledger& ledger, const Room& free, Kind kind, NoRoom& reason) {
  if (kind == kSlotKind) {
    ++reason.at_max_tasks;
    return;
  }
  NoRoom::Lack& lack = reason.lacks[ledger.names.name(kind)];
  ++lack.nodes;
  lack.most_free = std::max(lack.most_free, to_amount(free[kind], kind));
}

void count_objection(const Ledger& ledger, const StartCheck& check, const JobAccount& job,
                     Spot spot, Objection objection, Objections& objections) {
  ++objections.nodes[objection];
  if (objection == Objection::kLabelMax && !objections.label_max) {
    const Breach breach = check.find_label_limit(spot).value();
    objections.label_max = over_limit(ledger, breach, LimitKey::kLabelMax, breach.label->used);
  } else if (objection == Objection::kCoresAllNamed) {
    objections.named_cores += to_cores(job.worker_millicores_on(spot.node));
    objections.nameable_cores += to_cores(ledger.nodes[spot.node].capacity[kCoreKind]);
  }
}

}  // namespace

WaitReason to_reason(const Ledger& ledger, const Breach& breach, const std::string& user) {
  const QueueSpec& spec = ledger.cluster.at(breach.queue);
  const PartitionAccount& queue = ledger.queue(breach.queue).in(breach.partition);
  const bool of_user = breach.limit == Limit::kUserJobs || breach.limit == Limit::kUserMasters;
  const std::optional<std::string> who = of_user ? std::optional(user) : std::nullopt;
  switch (breach.limit) {
    case Limit::kMax: return over_limit(ledger, breach, LimitKey::kMax, queue.used);
    case Limit::kUserMax:
      return over_limit(ledger, breach, LimitKey::kUserMax, queue.user(user).used, user);
    case Limit::kUserFactor:
      return over_limit(ledger, breach, LimitKey::kUserLimitFactor, queue.user(user).used, user);
    case Limit::kUserShare:
      return over_limit(ledger, breach, LimitKey::kMinUserShare, queue.user(user).used, user);
    case Limit::kLabelMax:
      return over_limit(ledger, breach, LimitKey::kLabelMax, breach.label->used);
    case Limit::kJobs:
    case Limit::kUserJobs:
      return TooManyJobs{.queue = spec.path,
                         .user = who,
                         .limit = breach.most,
                         .running = of_user ? queue.user(user).running_jobs
                                            : ledger.queue(breach.queue).running_jobs,
                         .held_for = breach.held_for,
                         .is_users_own = of_user && spec.running_jobs_by_user.contains(user)};
    case Limit::kMasters:
    case Limit::kUserMasters:
      return MastersAtLimit{
          .queue = breach.queue == kRootQueue ? std::nullopt : std::optional(spec.path),
          .user = who,
          .label = ledger.label_of(breach.partition),
          .resource = ledger.names.name(breach.kind),
          .share = spec.rules.max_master_share,
          .limit = to_amount(breach.most, breach.kind),
          .used = to_amount((of_user ? queue.user(user).masters : queue.masters)[breach.kind],
                            breach.kind),
          .needed = to_amount(breach.needed, breach.kind),
          .held_for = breach.held_for};
    case Limit::kCoreShare: break;
  }
  return CoresHeldToShare{.queue = spec.path,
                          .share = to_cores(breach.most),
                          .used = to_cores(queue.used[kCoreKind]),
                          .needed = to_cores(breach.needed),
                          .owed_to_others = to_cores(breach.for_others)};
}

WaitReason why_no_node_fits(const Ledger& ledger, const JobAccount& job, std::uint32_t group) {
  if (!ledger.nodes.any_open()) return NoNodes{};
  const GroupSpec& wanted = job.job->spec.groups[group];
  FitsNoNode reason{
      .needed = needs_of(ledger, job, group),
      .largest = ledger.names.to_amounts(ledger.nodes.largest()),
      .missing_labels = wanted.labels,
      .objections = {.rules = wanted, .exclusive_labels = ledger.cluster.exclusive_labels}};
  for (const auto& [name, amount] : reason.needed) reason.largest.emplace(name, 0);
  for (std::uint32_t id = 0; id < ledger.nodes.size(); ++id) {
    const NodeIndex::Node& node = ledger.nodes[NodeId{id}];
    if (!node.open) continue;
    for (const std::string& label : node.spec.labels) std::erase(reason.missing_labels, label);
    if (const auto objection = find_lasting_objection(ledger, *job.job, group, NodeId{id})) {
      ++reason.objections.nodes[*objection];
    } else if (!job.groups[group].need.shape.fits_in(node.capacity)) {
      ++reason.too_small;
    } else {
      reason.near = job.job->spec.near;
    }
  }
  return reason;
}

std::optional<NoRoom> survey_nodes(const Ledger& ledger, const Claims& claims,
                                   const JobAccount& job, std::uint32_t group, Time now,
                                   const StartCheck::Taken& taken) {
  const StartCheck check(ledger, job, claims, now);
  NoRoom reason{.needed = needs_of(ledger, job, group),
                .objections = {.rules = job.job->spec.groups[group],
                               .exclusive_labels = ledger.cluster.exclusive_labels,
                               .near = job.job->spec.near}};
  for (std::uint32_t id = 0; id < ledger.nodes.size(); ++id) {
    const Spot spot{.group = group, .node = NodeId{id}};
    const std::optional<Obstacle> obstacle = check.find_obstacle(spot, taken);
    if (!obstacle) return std::nullopt;
    if (obstacle->what == Obstacle::Of::kClosed) continue;
    if (obstacle->what == Obstacle::Of::kRule) {
      count_objection(ledger, check, job, spot, obstacle->rule, reason.objections);
      continue;
    }
    reason.hold_lifted =
        reason.hold_lifted ||
        claims.lapses().is_lifted(ledger, spot.node, job, job.groups[group].need.shape);
    if (obstacle->what == Obstacle::Of::kRoom) {
      count_lack(ledger, ledger.nodes[spot.node].free, obstacle->lacking, reason);
      continue;
    }
    const std::optional<Duration> starts_in = time_until(obstacle->hold->start, now);
    if (reason.held.nodes++ == 0 || starts_in > reason.held.starts_in) {
      reason.held.job = obstacle->hold->owner;
      reason.held.starts_in = starts_in;
    }
  }
  return reason;
}

NoRoom survey_for_gang(Ledger& ledger, const Claims& claims, JobSlot slot,
                       const std::vector<Spot>& spots, Time now) {
  const JobAccount& job = ledger.jobs[slot];
  StartCheck::Taken taken;
  for (const auto& [group, node] : spots) {
    ledger.take_room(node, slot, group, 1);
    taken[node] += job.groups[group].need.shape;
  }
  const std::vector<std::uint32_t> order = gang_order(ledger, job);
  const std::uint32_t stuck = *std::ranges::find_if(order, [&](std::uint32_t group) {
    return std::ranges::count(spots, group, &Spot::group) < job.groups[group].waiting;
  });
  NoRoom reason = survey_nodes(ledger, claims, job, stuck, now, taken)
                      .value_or(NoRoom{.needed = needs_of(ledger, job, stuck)});
  for (const auto& [group, node] : spots) ledger.take_room(node, slot, group, -1);
  reason.gang = {.size = job.gang_size, .fit = std::ssize(spots)};
  return reason;
}

std::optional<Duration> time_until(std::optional<Time> when, Time now) {
  return when ? std::optional(std::max(*when - now, Duration::zero())) : std::nullopt;
}

}  // namespace heddle
