#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/sched/explain/wait_reason.h"
#include "core/sched/ledger/ledger.h"

namespace heddle {

// Says whether a job could ever start. It owns a copy of the nodes with nothing on them, on which
// it tries gangs, and the reasons of the gangs that did not fit there.
class EmptyCluster {
 public:
  // What would keep a task of the job from starting in that queue, however long it waited.
  std::optional<WaitReason> check(const Ledger& ledger, const std::shared_ptr<const Job>& job,
                                  QueueId queue);
  // Notes in a gang's account where it would go, or that it is a misfit.
  void try_gang(Ledger& ledger, JobSlot slot);
  [[nodiscard]] const NoRoom& why_misfit(JobId id) const { return misfits_.at(id); }

  void forget_job(JobId id) { misfits_.erase(id); }
  // Then each gang that they may matter to must be tried again.
  void take_in_nodes(const Ledger& ledger, std::span<const NodeId> changed);

 private:
  struct Trial {
    std::shared_ptr<const Job> gang;
    std::vector<Spot> spots;
    std::optional<NoRoom> misfit;
  };

  const Trial& trial_of(const Ledger& ledger, const std::shared_ptr<const Job>& gang);

  std::optional<Ledger> bare_;  // Made when a gang needs it.
  Trial last_;                  // A gang is checked, and then added, with one trial.
  std::map<JobId, NoRoom> misfits_;
};

}  // namespace heddle
