#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/logs/log_shipper.h"
#include "config/daemon_config.h"
#include "core/model/log_aggregation.h"
#include "os/child_run.h"
#include "os/event_loop.h"

namespace heddle::yarn {

// Decides when a node's logs are aggregated, and has the uploader do it. From its start until its
// upload, each attempt has a file in the folder `unsent`, so a restart forgets none.
class LogAggregator final : public LogShipper {
 public:
  struct Settings {
    LogAggregation aggregation;
    YarnConfig yarn;
    std::string log_folder;
    std::string node_name;
    bool is_own_folder = false;  // See kOwnAggregationFolder.
  };
  using OnShipped = std::function<void(AttemptId, std::uint32_t uid)>;

  LogAggregator(EventLoop& loop, Settings settings);

  // Of the attempts that an earlier daemon left, all but those that still run are now due.
  // `log_budget` is the node's, in bytes.
  void start(const std::vector<AttemptId>& running, std::int64_t log_budget, OnShipped on_shipped);
  // For a node that may never be back, once the loop has stopped. It gives each job one try.
  void flush();

  [[nodiscard]] std::string refusal_of(const Job& job) const override;
  Result<> note_start(const Launch& launch) override;
  void note_end(AttemptId id) override;
  void note_over(const std::vector<std::string>& applications) override;
  [[nodiscard]] bool holds(AttemptId id) const override;
  [[nodiscard]] bool holds_any_of(JobId job) const override { return jobs_.contains(job); }
  [[nodiscard]] std::vector<JobId> behind() const override;

 private:
  struct WaitingJob {
    std::string application;  // Empty for a plain job, and for one of an earlier daemon.
    std::uint32_t uid = 0;
    std::set<std::uint64_t> running;  // Serials.
    std::set<std::uint64_t> ended;
    bool is_over = false;
    std::optional<Duration> due;  // On the uptime. Only while there are ended ones.
    Duration pause{};             // After its latest upload, if that failed.
  };
  // What one user has waiting.
  struct Backlog {
    std::map<AttemptId, std::int64_t> sizes;
    std::int64_t bytes = 0;
    std::string failure;  // The cause, if the latest upload failed.
  };
  struct Upload {
    JobId job{};
    std::vector<std::uint64_t> serials;
    Subscription child;
  };

  [[nodiscard]] std::string path_of(AttemptId id) const;
  void add_to_backlog(AttemptId id, std::uint32_t uid);
  void hasten(WaitingJob& job, Duration delay);
  void plan();
  void start_due();
  Upload start_upload(EventLoop& loop, JobId id, Duration limit,
                      std::function<void(Result<ChildResult>)> done);
  void finish_upload(const Upload& upload, const Result<ChildResult>& result);
  void complain(const std::string& effect, const std::string& cause);
  void release(AttemptId id);

  EventLoop& loop_;
  Settings settings_;
  std::string unsent_folder_;
  OnShipped on_shipped_;
  std::int64_t log_budget_ = 0;
  std::map<JobId, WaitingJob> jobs_;
  std::map<std::uint32_t, Backlog> backlogs_;  // By uid.
  std::map<std::uint32_t, Upload> uploads_;    // By uid, so that no user can hold up the others.
  Subscription next_look_;
  std::optional<Duration> next_look_at_;
  bool has_seen_folder_ = false;
  std::string last_complaint_;
};

}  // namespace heddle::yarn
