// The part of Scheduler that says why a job waits. It puts the job to the tests that a round does.

#include <algorithm>

#include "base/units.h"
#include "core/sched/ledger/label_limits.h"
#include "core/sched/ledger/queue_limits.h"
#include "core/sched/place/fitter.h"
#include "core/sched/place/node_rules.h"
#include "core/sched/scheduler.h"

namespace heddle {
namespace {

Amounts needs_of(const Ledger& ledger, const JobAccount& job, std::uint32_t group) {
  Amounts needed = ledger.names.to_amounts(job.groups[group].need.shape);
  std::erase_if(needed, [](const auto& amount) { return amount.second == 0; });
  for (const auto& [name, amount] : job.job->spec.groups[group].resources) {
    if (amount > 0) needed[name] = static_cast<double>(amount);
  }
  return needed;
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

std::optional<Duration> time_until(std::optional<Time> when, Time now) {
  return when ? std::optional(std::max(*when - now, Duration::zero())) : std::nullopt;
}

void count_lack(const Ledger& ledger, const Room& free, Kind kind, NoRoom& reason) {
  if (kind == kSlotKind) {
    ++reason.at_max_tasks;
    return;
  }
  NoRoom::Lack& lack = reason.lacks[ledger.names.name(kind)];
  ++lack.nodes;
  lack.most_free =
      std::max(lack.most_free, static_cast<double>(free[kind]) / units_per_amount(kind));
}

// Returns whether there is one.
bool count_objection(const Ledger& ledger, const Timeline& timeline, const JobAccount& job,
                     Spot spot, Time now, Objections& objections) {
  const auto [group, node] = spot;
  const Objection objection =
      find_objection(ledger, job, group, node).value_or(Objection::kLabelMax);
  if (objection == Objection::kLabelMax) {
    const std::optional<Breach> breach =
        find_label_breach(ledger, timeline.reservations(), job, job.groups[group].need,
                          job.end_of_task_started(now), ledger.nodes[node].spec.labels);
    if (!breach) return false;
    if (!objections.label_max) objections.label_max = to_label_reason(ledger, *breach);
  }
  ++objections.nodes[objection];
  if (objection != Objection::kCoresAllNamed) return true;
  objections.named_cores += to_cores(job.worker_millicores_on(node));
  objections.nameable_cores += to_cores(ledger.nodes[node].capacity[kCoreKind]);
  return true;
}

// For one more task of the group, beside those `taken` in a gang's trial. Nothing if a node passes.
std::optional<NoRoom> survey_nodes(const Ledger& ledger, const Timeline& timeline,
                                   const JobAccount& job, std::uint32_t group, Time now,
                                   const std::map<NodeId, Room>& taken) {
  const Need& need = job.groups[group].need;
  NoRoom reason{.needed = needs_of(ledger, job, group),
                .objections = {.rules = job.job->spec.groups[group],
                               .exclusive_labels = ledger.cluster.exclusive_labels,
                               .near = job.job->spec.near}};
  for (std::uint32_t id = 0; id < ledger.nodes.size(); ++id) {
    const NodeId node{id};
    if (!ledger.nodes[node].open) continue;
    if (count_objection(ledger, timeline, job, {.group = group, .node = node}, now,
                        reason.objections)) {
      continue;
    }
    reason.hold_lifted = reason.hold_lifted || timeline.is_lifted(node, job);
    if (const auto kind = need.shape.lack_in(ledger.nodes[node].free)) {
      count_lack(ledger, ledger.nodes[node].free, *kind, reason);
      continue;
    }
    const Hold* const hold =
        timeline.find_delayed(node, taken.contains(node) ? need.shape + taken.at(node) : need.shape,
                              job.end_of_task_started(now), need.passes_holds, job.id_if_gang());
    if (hold == nullptr) return std::nullopt;
    const std::optional<Duration> starts_in = time_until(hold->start, now);
    if (reason.held.nodes++ == 0 || starts_in > reason.held.starts_in) {
      reason.held.job = hold->owner;
      reason.held.starts_in = starts_in;
    }
  }
  return reason;
}

// What stops the first of the gang's tasks that has no spot.
NoRoom survey_for_gang(Ledger& ledger, const Timeline& timeline, JobSlot slot,
                       const std::vector<Spot>& spots, Time now) {
  const JobAccount& job = ledger.jobs[slot];
  std::map<NodeId, Room> taken;
  for (const auto& [group, node] : spots) {
    ledger.take_room(node, slot, group, 1);
    taken[node] += job.groups[group].need.shape;
  }
  const std::vector<std::uint32_t> order = gang_order(ledger, job);
  const std::uint32_t stuck = *std::ranges::find_if(order, [&](std::uint32_t group) {
    return std::ranges::count(spots, group, &Spot::group) < job.groups[group].waiting;
  });
  NoRoom reason = survey_nodes(ledger, timeline, job, stuck, now, taken)
                      .value_or(NoRoom{.needed = needs_of(ledger, job, stuck)});
  for (const auto& [group, node] : spots) ledger.take_room(node, slot, group, -1);
  reason.gang = {.size = job.gang_size, .fit = std::ssize(spots)};
  return reason;
}

}  // namespace

// Tries the gang on a copy of the nodes with nothing on them.
std::optional<NoRoom> Scheduler::try_on_empty_nodes(JobAccount& gang) {
  if (!bare_) bare_ = ledger_.bare();
  const JobSlot slot = bare_->add_job(gang.job, kRootQueue);
  for (std::size_t group = 0; group < gang.groups.size(); ++group) {
    bare_->jobs[slot].groups[group].waiting = gang.job->spec.groups[group].count;
  }
  const Timeline no_holds;
  gang.spots_if_empty = Fitter(*bare_, no_holds, slot, {}).fit_gang();
  std::optional<NoRoom> misfit;
  if (std::ssize(gang.spots_if_empty) < gang.gang_size) {
    misfit = survey_for_gang(*bare_, no_holds, slot, gang.spots_if_empty, {});
    misfit->gang->even_if_empty = true;
  }
  bare_->remove_job(slot);
  return misfit;
}

std::optional<WaitReason> Scheduler::check(const std::shared_ptr<const Job>& job, QueueId queue) {
  if (nodes_changed_) take_in_nodes();
  // A job that moves may meet the user_limit_factor of a queue that was made for it just now.
  if (quotas_changed_ && ledger_.slots.find(job->id) != nullptr) take_in_quotas();
  JobAccount account{.job = job, .queue = queue};
  ledger_.shape_requests(account);
  std::optional<WaitReason> misfit;
  for (std::uint32_t group = 0; group < account.groups.size() && !misfit; ++group) {
    if (!account.groups[group].fits_a_node) misfit = why_no_node_fits(ledger_, account, group);
  }
  if (!misfit && job->spec.gang) misfit = try_on_empty_nodes(account);
  for (std::uint32_t group = 0; group < account.groups.size(); ++group) {
    Room at_once = account.need_at_once(group).shape;
    if (job->is_worker(group)) at_once += account.groups[0].need.shape;
    // A limit that is a part of the cluster grows with the node that the job waits for.
    if (const auto breach =
            find_lasting_breach(ledger_, queue, at_once, /*fixed_only=*/misfit.has_value())) {
      return to_reason(ledger_, *breach, job->owner.name, at_once);
    }
    if (const auto breach = find_lasting_label_breach(ledger_, account, group); breach && !misfit) {
      return to_label_reason(ledger_, *breach);
    }
  }
  return misfit;
}

std::optional<Error> Scheduler::check_move(JobId id, QueueId queue) const {
  const JobSlot* const slot = ledger_.slots.find(id);
  if (slot == nullptr) return std::nullopt;
  const JobAccount& job = ledger_.jobs[*slot];
  const std::optional<Breach> breach = find_move_breach(ledger_, job, queue);
  if (!breach) return std::nullopt;
  const WaitReason reason = to_reason(ledger_, *breach, job.job->owner.name, job.used);
  const auto* const over = std::get_if<OverLimit>(&reason);
  const std::string brings = over == nullptr ? ", and the job has started"
                                             : ", and the job's running tasks have " +
                                                   format_amount(over->resource, over->needed);
  return Error{.code = ErrorCode::kConflict,
               .place = "queue",
               .cause = state_limit(reason) + brings,
               .remedy = "move it once there is room, or have an administrator raise the limit"};
}

std::optional<WaitReason> Scheduler::why_waiting(JobId id, Time now) const {
  const JobSlot* const slot = ledger_.slots.find(id);
  if (slot == nullptr) return std::nullopt;
  const JobAccount& job = ledger_.jobs[*slot];
  if (std::optional<Preempting> preempting = find_claims(id)) return *preempting;
  std::optional<WaitReason> found;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    const Request& request = job.groups[group];
    if (request.waiting == 0) continue;
    if (job.gang_size > 0 && job.used[kSlotKind] > 0) return Regrouping{job.used[kSlotKind]};
    if (!request.fits_a_node) return why_no_node_fits(ledger_, job, group);
    if (request.is_stuck && !found) found = survey_nodes(ledger_, timeline_, job, group, now, {});
    if (!request.shape_class) continue;
    std::optional<WaitReason> reason = why_request_waits(*slot, group, now);
    // A group that waits behind another of the same job has that group's reason.
    const auto* const room = reason ? std::get_if<NoRoom>(&*reason) : nullptr;
    if (!found || (room != nullptr && room->own_hold && room->held.job != id)) {
      found = std::move(reason);
    }
  }
  if (!found && job.gang_misfit && job.groups[0].waiting > 0) return *job.gang_misfit;
  return found;
}

std::optional<Preempting> Scheduler::find_claims(JobId id) const {
  std::optional<Preempting> found;
  for (const Claim& claim : preemption_.claims()) {
    if (claim.taker != id) continue;
    if (!found) found = {.node = ledger_.nodes[claim.spots[0].node].spec.name};
    found->tasks += std::ssize(claim.spots);
    found->victims += std::ssize(claim.victims);
  }
  return found;
}

std::optional<WaitReason> Scheduler::why_request_waits(JobSlot slot, std::uint32_t group,
                                                       Time now) const {
  const JobAccount& job = ledger_.jobs[slot];
  const Room at_once = job.need_at_once(group).shape;
  if (const auto breach = find_limit(job, group, now)) {
    return to_reason(ledger_, *breach, job.job->owner.name, at_once);
  }
  if (auto held = shared_cores_.check(ledger_, job.queue, at_once[kCoreKind])) return *held;
  const std::optional<JobId> first = order_.first_in(job.queue);
  const std::optional<JobId> ahead = first == job.job->id ? std::nullopt : first;
  if (ahead && !ledger_.cluster.at(job.queue).rules.backfill) return Behind{*ahead};

  // A trial books tasks, and takes them off again.
  auto& ledger = const_cast<Ledger&>(ledger_);
  Fitter fitter(ledger, timeline_, slot, now);
  const std::vector<Spot> spots = job.gang_size > 0 ? fitter.fit_gang() : std::vector<Spot>{};
  if (job.gang_size > 0 ? std::ssize(spots) == job.gang_size : fitter.find(group).has_value()) {
    return std::nullopt;
  }
  if (fitter.is_waiting_for_preferred()) {
    return AwaitingPreferred{*job.waiting_since + kLocalityWait - now};
  }
  std::optional<NoRoom> reason = job.gang_size > 0
                                     ? survey_for_gang(ledger, timeline_, slot, spots, now)
                                     : survey_nodes(ledger_, timeline_, job, group, now, {});
  if (!reason) return std::nullopt;
  reason->ahead = ahead;
  for (const Hold& hold : timeline_.reservations()) {
    if (hold.owner != job.job->id || hold.group != group) continue;
    reason->own_hold = {.node = ledger_.nodes[hold.node].spec.name,
                        .nodes = job.gang_size > 0 ? std::ssize(timeline_.nodes_of(hold.owner)) : 1,
                        .starts_in = time_until(hold.start, now)};
  }
  return *std::move(reason);
}

}  // namespace heddle
