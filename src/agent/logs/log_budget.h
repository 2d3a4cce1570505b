#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "agent/logs/log_ledger.h"
#include "os/timers.h"

namespace heddle {

// Keeps all of a node's logs within one size, by removing those that its ledger names. It works in
// steps, so that many files hold nothing up.
class LogBudget {
 public:
  // Without `max_bytes`, the logs in `folder` may have a tenth of their disk. It calls `on_emptied`
  // when it has removed all the logs of a job's ended attempts.
  LogBudget(Timers& timers, std::string folder, std::optional<std::int64_t> max_bytes,
            std::function<void(JobId)> on_emptied);
  LogBudget(const LogBudget&) = delete;
  LogBudget& operator=(const LogBudget&) = delete;

  [[nodiscard]] std::int64_t max_bytes() const { return max_bytes_; }

  void note_start(AttemptId id, std::uint32_t uid, bool is_attached);
  void note_end(AttemptId id);
  void note_attached_read(JobId job);
  void note_removal(JobId job) { ledger_.forget_ended(job); }

 private:
  [[nodiscard]] std::string stem(AttemptId id) const;
  [[nodiscard]] std::int64_t present_limit() const;
  void work_after(Duration delay);
  void work();
  void begin_count();
  [[nodiscard]] bool is_counting() const;
  void count_some();
  void count_file(const std::filesystem::path& file);
  // Returns whether it is done.
  bool trim_some(std::int64_t target);
  void remove_ended(AttemptId id, std::uint32_t uid);

  Timers& timers_;
  std::string folder_;
  std::int64_t max_bytes_;
  std::function<void(JobId)> on_emptied_;
  LogLedger ledger_;

  std::set<JobId> uncounted_jobs_;
  JobId counted_job_{};  // The one that `next_file_` goes through.
  std::filesystem::directory_iterator next_file_;
  Duration counted_at_{};
  bool is_trimming_ = false;
  Subscription next_work_;
};

}  // namespace heddle
