#include "core/sched/place/start_check.h"

namespace heddle {

Candidate StartCheck::candidate(const Need& need) const {
  if (is_trial()) return {.job = job_, .need = need};
  return {.job = job_,
          .need = need,
          .until = until_,
          .holds = claims_->reservations(),
          .heeds_claims = true,
          .passes_claims = passes_claims_};
}

std::optional<Breach> StartCheck::find_limit(std::uint32_t group, bool heeds_user_share) const {
  Need need = is_trial() ? job_.groups[group].need : job_.need_at_once(group);
  if (is_trial()) need.opens_job = !job_.has_started && ledger_.queue(job_.queue).limits_jobs;
  Candidate asking = candidate(need);
  asking.heeds_user_share = heeds_user_share;
  return find_breach(ledger_, asking, group);
}

std::optional<Breach> StartCheck::find_limit(std::uint32_t group, const SharedCores& cores) const {
  if (std::optional<Breach> breach = find_limit(group)) return breach;
  const QueueAccount& leaf = ledger_.queue(job_.queue);
  return find_in_partitions(ledger_, job_, job_.need_at_once(group), [&](const Need& need) {
    const std::int64_t millicores = need.shape[kCoreKind];
    // A task that is larger than its queue's whole share of the cores would otherwise never start.
    if (millicores == 0 || (job_.is_on_credit && leaf.in(need.partition).used[kCoreKind] == 0)) {
      return std::optional<Breach>();
    }
    std::optional<Breach> breach = cores.check(ledger_, job_.queue, need.partition, millicores);
    for (const LimitClaim& claim : leaf.claims) {
      if (breach || claim.on.limit != Limit::kCoreShare || claim.on.partition != need.partition ||
          claim.owner == job_.job->id || passes_claims_) {
        continue;
      }
      breach = cores.check(ledger_, job_.queue, need.partition, millicores + claim.room[kCoreKind]);
      if (breach) breach->held_for = claim.owner;
    }
    return breach;
  });
}

Passer StartCheck::as_passer(std::uint32_t group) const {
  const Request& request = job_.groups[group];
  return {.shape = request.need.shape,
          .until = until_,
          .passes_claims = passes_claims_,
          .rules = request.has_rules ? &job_.job->spec.groups[group] : nullptr,
          .but = job_.id_if_gang()};
}

std::optional<Breach> StartCheck::find_label_limit(Spot spot) const {
  return find_label_breach(ledger_, candidate(job_.groups[spot.group].need),
                           ledger_.nodes[spot.node].spec.labels);
}

std::optional<Objection> StartCheck::find_rule(Spot spot) const {
  if (const auto rule = find_objection(ledger_, job_, spot.group, spot.node)) return rule;
  // That has looked at each label_max too, but without the holds.
  if (!is_trial() && find_label_limit(spot)) return Objection::kLabelMax;
  return std::nullopt;
}

std::optional<Obstacle> StartCheck::find_hold(Spot spot, const Taken& taken) const {
  Passer passer = as_passer(spot.group);
  if (const auto beside = taken.find(spot.node); beside != taken.end()) {
    passer.shape += beside->second;
  }
  const Hold* const hold = claims_->find_delayed(ledger_, spot.node, passer);
  if (hold == nullptr) return std::nullopt;
  return Obstacle{.what = Obstacle::Of::kHold, .hold = hold};
}

}  // namespace heddle
