#include "core/sched/explain/empty_cluster.h"

#include "core/sched/explain/diagnosis.h"
#include "core/sched/ledger/limits.h"
#include "core/sched/place/fitter.h"

namespace heddle {

std::optional<WaitReason> EmptyCluster::check(const Ledger& ledger,
                                              const std::shared_ptr<const Job>& job,
                                              QueueId queue) {
  JobAccount account{.job = job, .queue = queue};
  ledger.shape_requests(account);
  std::optional<WaitReason> misfit;
  for (std::uint32_t group = 0; group < account.groups.size() && !misfit; ++group) {
    if (!account.groups[group].fits_a_node) misfit = why_no_node_fits(ledger, account, group);
  }
  if (!misfit && job->spec.gang) misfit = trial_of(ledger, job).misfit;
  for (std::uint32_t group = 0; group < account.groups.size(); ++group) {
    const Partition partition = account.groups[group].need.partition;
    Need at_once{.shape = account.room_at_once_in(group, partition), .partition = partition};
    if (job->is_worker(group) && account.groups[0].need.partition == partition) {
      at_once.shape += account.groups[0].need.shape;
    }
    // A limit that is a part of the cluster grows with the node that the job waits for.
    if (const auto breach =
            find_lasting_breach(ledger, queue, at_once, /*fixed_only=*/misfit.has_value())) {
      return to_reason(ledger, *breach, job->owner.name);
    }
    if (const auto breach = find_lasting_label_breach(ledger, account, group); breach && !misfit) {
      return to_reason(ledger, *breach, job->owner.name);
    }
  }
  return misfit;
}

void EmptyCluster::try_gang(Ledger& ledger, JobSlot slot) {
  JobAccount& job = ledger.jobs[slot];
  if (job.gang_size == 0) return;
  const Trial& trial = trial_of(ledger, job.job);
  job.spots_if_empty = trial.spots;
  job.is_misfit = trial.misfit.has_value();
  misfits_.erase(job.job->id);
  if (trial.misfit) misfits_.emplace(job.job->id, *trial.misfit);
}

void EmptyCluster::take_in_nodes(const Ledger& ledger, std::span<const NodeId> changed) {
  last_ = {};
  if (bare_ && bare_->names.count() != ledger.names.count()) bare_.reset();
  if (!bare_) return;
  bare_->part_per_unit = ledger.part_per_unit;
  for (const NodeId id : changed) {
    bare_->set_node(id, ledger.nodes[id].spec, ledger.nodes[id].presence());
  }
}

const EmptyCluster::Trial& EmptyCluster::trial_of(const Ledger& ledger,
                                                  const std::shared_ptr<const Job>& gang) {
  if (last_.gang == gang) return last_;
  if (!bare_) bare_ = ledger.bare();
  const JobSlot slot = bare_->add_job(gang, kRootQueue);
  JobAccount& job = bare_->jobs[slot];
  for (std::size_t group = 0; group < job.groups.size(); ++group) {
    job.groups[group].waiting = gang->spec.groups[group].count;
  }
  const Claims no_claims;
  last_ = {.gang = gang, .spots = Fitter(*bare_, no_claims, slot, {}).fit_gang()};
  if (std::ssize(last_.spots) < job.gang_size) {
    last_.misfit = survey_for_gang(*bare_, no_claims, slot, last_.spots, {});
    last_.misfit->gang->even_if_empty = true;
  }
  bare_->remove_job(slot);
  return last_;
}

}  // namespace heddle
