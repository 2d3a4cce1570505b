#pragma once

// What `heddle jobs` prints of a job. A list may have many thousands, so the daemon writes these
// and the command reads them without a tree of JSON. The names are those of the API.

#include <cstdint>
#include <optional>
#include <string>

#include "codec/record.h"

namespace heddle {

struct TaskCounts {
  std::int64_t total = 0;
  std::int64_t pending = 0;
  std::int64_t running = 0;
  std::int64_t succeeded = 0;
  std::int64_t failed = 0;
  std::int64_t cancelled = 0;
};

void describe_record(auto visit, record::Of<TaskCounts> auto& counts) {
  visit("total", counts.total);
  visit("pending", counts.pending);
  visit("running", counts.running);
  visit("succeeded", counts.succeeded);
  visit("failed", counts.failed);
  visit("cancelled", counts.cancelled);
}

struct BriefJob {
  std::string id;
  std::string name;
  std::string user;
  std::string queue;
  std::string state;
  bool cancelling = false;
  std::int64_t priority = 0;
  std::string cpu;
  std::int64_t cpu_shares = 0;
  std::optional<double> started_at;
  std::optional<double> ended_at;
  TaskCounts task_counts;
};

void describe_record(auto visit, record::Of<BriefJob> auto& job) {
  visit("id", job.id);
  visit("name", job.name);
  visit("user", job.user);
  visit("queue", job.queue);
  visit("state", job.state);
  visit("cancelling", job.cancelling);
  visit("priority", job.priority);
  visit("cpu", job.cpu);
  visit("cpu_shares", job.cpu_shares);
  visit("started_at", job.started_at);
  visit("ended_at", job.ended_at);
  visit("task_counts", job.task_counts);
}

}  // namespace heddle
