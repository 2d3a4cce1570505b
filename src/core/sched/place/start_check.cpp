#include "core/sched/place/start_check.h"

namespace heddle {

Candidate StartCheck::candidate(const Need& need) const {
  if (is_trial()) return {.job = job_, .need = need};
  return {.job = job_, .need = need, .until = until_, .holds = timeline_->reservations()};
}

std::optional<Breach> StartCheck::find_limit(std::uint32_t group) const {
  Need need = is_trial() ? job_.groups[group].need : job_.need_at_once(group);
  if (is_trial()) need.opens_job = !job_.has_started;
  const Candidate asking = candidate(need);
  std::optional<Breach> breach = find_breach(ledger_, asking);
  const QueueAccount& leaf = ledger_.queue(job_.queue);
  if (!leaf.limits_labels && !leaf.divides_among_users) return breach;
  // A breach that only says that the cluster is full earns a hold, which another must rule out.
  if (breach && (is_trial() || !is_whole_cluster(ledger_, *breach))) return breach;
  if (auto other = is_trial()
                       ? find_label_breach(ledger_, asking, job_.job->spec.groups[group].labels)
                       : find_asked_label_breach(ledger_, asking, group)) {
    return other;
  }
  if (auto other = find_user_breach(ledger_, asking)) return other;
  return breach;
}

std::optional<Breach> StartCheck::find_limit(std::uint32_t group, const SharedCores& cores) const {
  if (std::optional<Breach> breach = find_limit(group)) return breach;
  return cores.check(ledger_, job_.queue, job_.need_at_once(group).shape[kCoreKind]);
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
  const Need& need = job_.groups[spot.group].need;
  const auto beside = taken.find(spot.node);
  const Room all = beside == taken.end() ? need.shape : need.shape + beside->second;
  const Hold* const hold =
      timeline_->find_delayed(spot.node, all, until_, need.passes_holds, job_.id_if_gang());
  if (hold == nullptr) return std::nullopt;
  return Obstacle{.what = Obstacle::Of::kHold, .hold = hold};
}

}  // namespace heddle
