#pragma once

#include <optional>
#include <string>
#include <vector>

#include "referee/limits.h"
#include "referee/log.h"
#include "referee/model.h"

namespace heddle::referee {

// A task on a node: one that runs, or one that the referee imagines there.
struct Task {
  std::size_t job = 0;
  std::size_t group = 0;
  std::int64_t index = 0;
  std::size_t node = 0;
  Amount need{};
  Millis started = 0;
  Millis first_notice = kNever;
  const Entry* notice = nullptr;  // The latest.
};

struct JobState {
  bool is_live = false;  // Admitted, and not done.
  bool has_started = false;
  std::size_t queue = kRoot;
  std::int64_t priority = 0;
  std::int64_t running = 0;
  std::vector<std::int64_t> left;  // By group: the tasks that neither run nor are over.
};

// By partition, and then by queue.
using AllLimits = std::array<std::vector<Limits>, kPartitions>;

// The cluster as the model and the log so far show it.
class State {
 public:
  explicit State(const Model& scenario);

  void apply(const Entry& entry);
  void apply(const Change& change, const Log& log);

  // Null unless the entry's task runs.
  [[nodiscard]] const Task* find(const Entry& entry) const;
  [[nodiscard]] const Group& group_of(const Task& task) const {
    return model.jobs[task.job].groups[task.group];
  }
  [[nodiscard]] std::size_t partition_of(const Task& task) const {
    return referee::partition_of(queues, group_of(task).labels);
  }
  [[nodiscard]] const Rules& rules_of(std::size_t job) const {
    return queues[jobs[job].queue].rules;
  }
  // Whether a task of the group could be started next, were there room. Workers follow their
  // master, and a gang starts again only when all of it has stopped.
  [[nodiscard]] bool waits(std::size_t job, std::size_t group) const;
  [[nodiscard]] bool waits(std::size_t job) const;
  // When the graces of all tasks under notice are over, or now.
  [[nodiscard]] Millis end_of_graces() const;

  const Model& model;
  Millis now = 0;
  std::vector<Queue> queues;
  std::vector<bool> is_up;
  AllLimits least;  // Rounded down, and of the nodes that are up.
  AllLimits most;   // Rounded up, and of all nodes.
  std::vector<JobState> jobs;
  std::vector<std::size_t> live_jobs;  // In order of arrival.
  std::vector<Task> tasks;

 private:
  void end_task(const Entry& entry);
  void resolve();
};

// These are for messages.
std::string name_of_job(std::size_t job);
std::string in_seconds(Millis time);

}  // namespace heddle::referee
