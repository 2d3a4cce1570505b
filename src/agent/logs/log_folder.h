#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/logs/log_budget.h"
#include "agent/logs/task_log.h"
#include "base/ids.h"
#include "os/event_loop.h"
#include "os/fd.h"
#include "os/listeners.h"

namespace heddle {

// The node's logs, a folder for each job.
class LogFolder {
 public:
  // `may_write` says whether a task of the job may still be writing. `max_bytes` is LogBudget's.
  LogFolder(EventLoop& loop, std::string path, std::optional<std::int64_t> max_bytes,
            std::function<bool(JobId)> may_write);

  [[nodiscard]] JobId find_last_job() const;
  [[nodiscard]] std::string stem(AttemptId id) const;
  [[nodiscard]] std::vector<LogRead> read(const LogAsk& ask) const;
  // For an attempt that is about to start. Another may have had its id before a restore.
  void clear(AttemptId id) const;
  [[nodiscard]] LogBudget& budget() { return budget_; }
  // In steps, so that many files hold nothing up.
  void remove(const std::vector<JobId>& jobs, JobId before);
  // Calls at least once when the job may have written more. Watch again after each call.
  [[nodiscard]] Subscription watch(JobId id, std::function<void()> call);

 private:
  struct Watch;

  [[nodiscard]] std::string folder_of(JobId id) const;
  [[nodiscard]] LogRead read_attempt(const LogWant& want, std::int64_t most,
                                     const std::optional<LogClaim>& claim) const;
  void remove_if_unused(JobId id) const;
  void on_events();
  void remove_some();

  EventLoop& loop_;
  std::string path_;
  std::function<bool(JobId)> may_write_;
  Fd inotify_;
  Subscription readable_;
  Listeners<int> listeners_;  // By inotify's watch descriptor.
  std::map<JobId, std::weak_ptr<Watch>> watches_;
  std::vector<JobId> to_remove_;
  Subscription next_removal_;
  LogBudget budget_;
};

}  // namespace heddle
