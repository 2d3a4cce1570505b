#include "core/sched/explain/explainer.h"

#include "core/sched/explain/diagnosis.h"
#include "core/sched/explain/precedence.h"
#include "core/sched/place/fitter.h"
#include "core/sched/place/timeline.h"

namespace heddle {

std::optional<WaitReason> Explainer::why_waiting(JobId id) const {
  const JobSlot* const slot = ledger.slots.find(id);
  if (slot == nullptr) return std::nullopt;
  const JobAccount& job = ledger.jobs[*slot];
  if (std::optional<Preempting> preempting = find_claims(id)) return *preempting;
  std::optional<WaitReason> found;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    const Request& request = job.groups[group];
    if (request.waiting == 0) continue;
    if (job.gang_size > 0 && job.used[kSlotKind] > 0) return Regrouping{job.used[kSlotKind]};
    if (!request.fits_a_node) return why_no_node_fits(ledger, job, group);
    if (request.is_stuck && !found) found = survey_nodes(ledger, claims, job, group, now);
    if (!request.shape_class) continue;
    std::optional<WaitReason> reason = why_request_waits(*slot, group);
    // A group that waits behind another of the same job has that group's reason.
    const auto* const room = reason ? std::get_if<NoRoom>(&*reason) : nullptr;
    if (!found || (room != nullptr && room->own_hold && room->held.job != id)) {
      found = std::move(reason);
    }
  }
  if (!found && job.is_misfit && job.groups[0].waiting > 0) return empty_cluster.why_misfit(id);
  return found;
}

std::optional<Preempting> Explainer::find_claims(JobId id) const {
  std::optional<Preempting> found;
  for (const PreemptClaim& claim : preemption.claims()) {
    if (claim.taker != id) continue;
    if (!found) found = {.node = ledger.nodes[claim.spots[0].node].spec.name};
    found->tasks += std::ssize(claim.spots);
    found->victims += std::ssize(claim.victims);
  }
  return found;
}

std::optional<WaitReason> Explainer::why_request_waits(JobSlot slot, std::uint32_t group) const {
  const JobAccount& job = ledger.jobs[slot];
  if (const auto breach = StartCheck(ledger, job, claims, now).find_limit(group, shared_cores)) {
    return why_limited({.job = slot, .group = group}, *breach);
  }
  const JobAccount& first = ledger.jobs[order.first_in(job.queue).value_or(slot)];
  if (&first != &job && !job.is_senior && !ledger.cluster.at(job.queue).rules.backfill) {
    return Behind{.earlier = first.job->id,
                  .is_by_class = job.groups[0].is_idle && !first.groups[0].is_idle};
  }

  // Fitting a gang puts its tasks on the ledger, and takes them off again.
  auto& borrowed = const_cast<Ledger&>(ledger);
  Fitter fitter(borrowed, claims, slot, now);
  const std::vector<Spot> spots = job.gang_size > 0 ? fitter.fit_gang() : std::vector<Spot>{};
  if (job.gang_size > 0 ? std::ssize(spots) == job.gang_size : fitter.find(group).has_value()) {
    return std::nullopt;
  }
  if (fitter.is_waiting_for_preferred()) {
    return AwaitingPreferred{*job.waiting_since + kLocalityWait - now};
  }
  std::optional<NoRoom> reason = job.gang_size > 0
                                     ? survey_for_gang(borrowed, claims, slot, spots, now)
                                     : survey_nodes(ledger, claims, job, group, now);
  if (!reason) return std::nullopt;
  const JobSlot ahead =
      order.first_in(ledger, job.queue, job.groups[group].need.partition).value_or(slot);
  if (ahead != slot) reason->ahead = ledger.jobs[ahead].job->id;
  const std::optional<Duration> gap = reason->held.starts_in;
  reason->held.lets_it_pass = gap > Duration::zero() && would_start_within(slot, group, *gap);
  reason->is_shut_out = !fits_beside_guarantees(ledger, job, group);
  reason->precedence = precedence_within(kRootQueue, {.job = slot, .group = group});
  for (const Hold& hold : claims.holds()) {
    if (hold.owner != job.job->id || hold.group != group || hold.is_firm) continue;
    if (reason->own_hold) {
      ++reason->own_hold->nodes;
      continue;
    }
    reason->own_hold = {.node = ledger.nodes[hold.node].spec.name,
                        .starts_in = time_until(hold.start, now),
                        .is_senior = job.is_senior};
  }
  return *std::move(reason);
}

WaitReason Explainer::why_limited(const Turn& turn, const Breach& breach) const {
  const JobAccount& job = ledger.jobs[turn.job];
  WaitReason reason = to_reason(ledger, breach, job.job->owner.name);
  // Only those that wait for the same limit are ahead of it.
  std::vector<Precedence> precedence = precedence_within(breach.queue, turn);
  std::erase_if(precedence,
                [&](const Precedence& each) { return !each.ahead || is_on_user(breach.limit); });
  if (auto* const jobs = std::get_if<TooManyJobs>(&reason)) jobs->precedence = precedence;
  auto* const over = std::get_if<OverLimit>(&reason);
  if (over == nullptr) return reason;
  over->precedence = std::move(precedence);
  over->lacks_a_node = !const_cast<Ledger&>(ledger).nodes.find(
      job.groups[turn.group].need.shape, [](NodeId /*node*/) { return true; });
  const LimitClaim* const claim = Claims::find_on_limit(ledger, job);
  if (claim != nullptr && claim->on == limit_of(breach, job)) {
    over->own_claim = {.starts_in = time_until(claim->start, now)};
  }
  return reason;
}

std::vector<Precedence> Explainer::precedence_within(QueueId top, const Turn& turn) const {
  std::vector<Precedence> all = find_precedence(ledger, order, usage, turn, top, now);
  // Nobody goes before it any more.
  if (ledger.jobs[turn.job].is_senior) {
    std::erase_if(all, [](const Precedence& each) { return each.is_of_users; });
    for (Precedence& each : all) each.ahead.reset();
  }
  return all;
}

// Puts the job to the same tests again, as if it had that time limit.
bool Explainer::would_start_within(JobSlot slot, std::uint32_t group, Duration limit) const {
  auto& borrowed = const_cast<Ledger&>(ledger);
  JobAccount& job = borrowed.jobs[slot];
  const auto shorter = std::make_shared<Job>(*job.job);
  shorter->spec.time_limit = limit;
  const std::shared_ptr<const Job> real = std::exchange(job.job, shorter);
  Fitter fitter(borrowed, claims, slot, now);
  const bool starts = job.gang_size > 0 ? std::ssize(fitter.fit_gang()) == job.gang_size
                                        : fitter.find(group).has_value();
  job.job = real;
  return starts;
}

std::optional<Error> check_limits_for_move(const Ledger& ledger, JobId id, QueueId queue) {
  const JobSlot* const slot = ledger.slots.find(id);
  if (slot == nullptr) return std::nullopt;
  const JobAccount& job = ledger.jobs[*slot];
  const std::optional<Breach> breach = find_move_breach(ledger, job, queue);
  if (!breach) return std::nullopt;
  const WaitReason reason = to_reason(ledger, *breach, job.job->owner.name);
  const auto* const over = std::get_if<OverLimit>(&reason);
  const std::string brings = over == nullptr ? ", and the job has started"
                                             : ", and the job's running tasks have " +
                                                   format_amount(over->resource, over->needed);
  return Error{.code = ErrorCode::kConflict,
               .place = "queue",
               .cause = state_limit(reason) + brings,
               .remedy = "move it once there is room, or have an administrator raise the limit"};
}

}  // namespace heddle
