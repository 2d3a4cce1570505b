#pragma once

// What the agent keeps on disk, so that the next daemon can take over from this one.

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "agent/supervisor/task_order.h"
#include "base/error.h"
#include "core/model/attempt.h"
#include "core/model/node_link.h"
#include "os/fd.h"

namespace heddle {

struct AttemptProgress {
  pid_t supervisor = 0;     // 0 until it has started.
  pid_t process_group = 0;  // The task's, while it runs with no cgroup to find it by.
  CpuTime reaped_before{};  // By the supervisor's earlier attempts, if no cgroup counts the CPU.
  std::optional<Outcome> outcome;
};

// One file for each attempt: a first line of fixed length for its progress, then its order. The
// line is rewritten in place, so an outcome can be recorded on a full disk.
//
// The agent locks the file when it makes it, and the lock travels with the descriptor to the
// supervisor. An unlocked file thus means that nothing runs the attempt, and nothing ever will.
class AttemptFile {
 public:
  explicit AttemptFile(Fd file) : file_(std::move(file)) {}

  static Result<AttemptFile> create(const std::string& path, const TaskOrder& order);
  static Result<AttemptFile> open(const std::string& path);

  [[nodiscard]] const Fd& descriptor() const { return file_; }
  [[nodiscard]] bool is_locked_by_another() const;
  [[nodiscard]] Result<TaskOrder> read_order() const;
  // A line that is unreadable, after a power cut, counts as no progress.
  [[nodiscard]] AttemptProgress read_progress() const;
  void write_progress(AttemptProgress progress) const;

 private:
  Fd file_;
};

// From the name of an attempt's file.
std::optional<AttemptId> parse_attempt_id(std::string_view name);

// Ties a state folder to its cgroup subtree. Its version covers the attempt files too.
struct AgentState {
  static constexpr int kVersion = 1;

  int version = kVersion;
  std::string folder_id;  // Tells the folder from a copy of it, which must not share its cgroups.
  std::string cgroup_name;
  Cgroup cgroup;
};

// Nothing if there is no such file yet.
Result<std::optional<AgentState>> load_agent_state(const std::string& folder);
Result<> save_agent_state(const std::string& folder, const AgentState& state);

// A fenced task's grace must fit in the last of so many parts of the lease.
constexpr int kLastOneIn = 4;

Result<> write_lease(const std::string& path, const Lease& lease);
// One that cannot be read has run out.
Lease read_lease(const std::string& path);

}  // namespace heddle
