#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/model/accounting.h"
#include "core/model/attempt.h"
#include "core/model/cluster.h"
#include "core/model/job.h"
#include "core/model/market.h"

namespace heddle {

struct JobRecord {
  std::shared_ptr<const Job> job;
  JobStatus status;
};

// One round's writes: all of them become durable, or none.
struct Batch {
  std::vector<std::shared_ptr<const Job>> new_jobs;
  std::map<JobId, std::shared_ptr<const Job>> changed_jobs;
  std::vector<std::pair<JobId, JobStatus>> statuses;
  std::vector<Attempt> attempts;         // Of two with one id, the later stands.
  std::map<std::string, Losses> losses;  // The new totals of the leaves, by path, that changed.
  // In these two, nothing stands for a removal.
  std::map<std::string, std::optional<NodeRecord>> nodes;
  std::map<std::string, std::optional<std::string>> entries;  // Of no concern to `control`.
  std::vector<JobId> expired_jobs;  // Finished jobs to drop, with their attempts.
  MarketWrites market;
  std::vector<UsageSpan> spans;  // Of the attempts that have ended, for the sums of use.
  std::vector<AuditEntry> audit;

  [[nodiscard]] bool empty() const {
    return new_jobs.empty() && changed_jobs.empty() && statuses.empty() && attempts.empty() &&
           nodes.empty() && entries.empty() && expired_jobs.empty() && market.empty() &&
           spans.empty() && audit.empty();
  }
};

// All that `control` needs to carry on where it stopped.
struct Snapshot {
  JobId last_job{};
  std::vector<JobRecord> jobs;  // The unfinished ones.
  // Of those jobs, the latest attempt of each task that runs or is to run again, in order of id.
  std::vector<Attempt> attempts;
  std::map<std::string, Losses> losses;  // By leaf.
  std::vector<NodeRecord> nodes;
  MarketRecord market;
};

}  // namespace heddle
