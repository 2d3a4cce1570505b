#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "store/store.h"

namespace heddle::faults {

// All that a store holds.
struct Tables {
  std::map<JobId, JobRecord> jobs;
  std::map<AttemptId, Attempt> attempts;
  std::map<std::string, Losses> losses;
  std::map<std::string, NodeRecord> nodes;
  std::map<std::string, std::string> entries;
  MarketRecord market;

  void apply(const Batch& batch);
  // Null if there is none.
  [[nodiscard]] const Attempt* find(AttemptId id) const;
};

// What Manager needs of a store, and no more: the other reads stop the process.
class MemoryStore : public Store {
 public:
  Result<Snapshot> load() override;
  Result<> commit(const Batch& batch) override;
  Result<std::optional<JobRecord>> find_job(JobId id) override;
  Result<std::optional<JobId>> find_external(std::string_view external_id) override;
  Result<std::vector<JobRecord>> list_jobs(const JobQuery& query) override;
  Result<std::vector<JobRecord>> latest_finished(std::int64_t count) override;
  Result<std::map<std::string, std::string>> entries(std::string_view prefix) override;
  Result<JobId> last_job() override {
    return tables->jobs.empty() ? JobId{} : tables->jobs.rbegin()->first;
  }

  Result<KeptJobs> kept_jobs(std::int64_t /*limit*/) override { return unused(); }
  Result<std::vector<KeptJobs>> heaviest_users(std::int64_t /*users*/,
                                               std::int64_t /*limit*/) override {
    return unused();
  }
  Result<bool> drop_expired_attempts(std::int64_t /*most*/) override { return unused(); }
  Result<std::vector<LedgerEntry>> ledger_of(AccountId /*account*/) override { return unused(); }
  Result<AuditPage> audit_log(const AuditQuery& /*query*/) override { return unused(); }
  Result<std::int64_t> usage_in(
      DayRange /*days*/,
      const std::function<void(const UsageKey&, const UsageSum&)>& /*take*/) override {
    return unused();
  }
  void limit_accounting(const Retention& /*rule*/) override { unused(); }
  Result<Environment> environment_of(JobId /*id*/) override { return unused(); }
  Result<std::vector<Attempt>> attempts_from(AttemptId /*first*/, std::int64_t /*limit*/) override {
    return unused();
  }
  Result<std::vector<Attempt>> attempts_of(const TaskRange& /*tasks*/) override { return unused(); }

  std::shared_ptr<Tables> tables = std::make_shared<Tables>();

 private:
  static tl::unexpected<Error> unused();
};

}  // namespace heddle::faults
