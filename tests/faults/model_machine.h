#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "agent_link/local_node.h"
#include "faults/process.h"
#include "faults/referee.h"

namespace heddle::faults {

// A node without its agent: its disk, and tasks that behave as under src/agent/supervisor.
class ModelMachine final : public LocalNode {
 public:
  ModelMachine(Stage& stage, Referee& referee, NodeSpec spec, std::string label);

  [[nodiscard]] NodeReport report() const override;
  void weigh(const CpuPlan& /*plan*/) override {}
  void start(const Launch& launch) override;
  void stop(AttemptId id, Urgency urgency) override;
  void warn(AttemptId id) override;
  void dump_threads(AttemptId /*id*/) override {}
  void forget(AttemptId id) override;
  void discard(const Leftovers& leftovers) override;
  [[nodiscard]] Usage usage(AttemptId id) const override;
  void renew(const Lease& lease) override;
  [[nodiscard]] std::vector<AttemptId> running() const override;
  [[nodiscard]] std::vector<LogRead> read_logs(const LogAsk& /*ask*/) override { return {}; }

  // Its tasks die. Their files stay, and so does the lease, though the uptime starts again.
  void lose_power();
  // Each task's first process dies with its supervisor, and leaves a child that works on.
  void kill_supervisors();
  // As an agent does when it starts.
  void kill_orphans();
  // As an agent does when it is told that its node is no longer one of the cluster's.
  void kill_leased();

  [[nodiscard]] const NodeSpec& spec() const { return spec_; }
  [[nodiscard]] const std::string& label() const { return label_; }
  // Each master that runs here, with the time that its work still takes.
  [[nodiscard]] std::vector<std::pair<AttemptId, Duration>> masters() const;
  [[nodiscard]] bool holds_nothing() const { return tasks_.empty() && applications_.empty(); }

  Clocks clocks;
  std::function<void(AttemptId, const Outcome&)> on_end;
  bool is_leaving = false;
  std::string trouble;
  Duration fails_tasks_until{};

 private:
  enum class Answer : std::uint8_t { kIgnores, kExitsWell, kDies };  // To the notice signal.

  struct Task;
  using Act = std::function<void(Task&)>;

  struct Task {
    Launch launch;
    Answer answer = Answer::kIgnores;
    bool has_process = false;
    bool is_frozen = false;  // Or waiting for a lease to start under.
    bool is_orphan = false;
    std::vector<Act> at_thaw;
    Duration began{};
    Duration work_ends{};
    Duration spared_until{};
    bool is_doomed = false;  // It has been told to stop at once.
    Outcome so_far{.warned = Warned::kNever};
    std::optional<Outcome> outcome;
  };

  // Null unless it runs.
  Task* find_alive(AttemptId id);
  void if_alive_after(Duration delay, AttemptId id, Act act);
  // For what a process does itself, which a frozen one does only once it is thawed.
  void if_running_after(Duration delay, AttemptId id, Act act);
  void begin_work(Task& task);
  void signal(Task& task);
  void obey(Task& task, Urgency urgency);
  void kill_after(Duration delay, const Task& task);
  void check_lease(Task& task);
  void freeze_or_thaw(Task& task, bool has_lease);
  void lose(Task& task);
  void end(Task& task, bool is_own_result);

  Stage& stage_;
  Referee& referee_;
  NodeSpec spec_;
  std::string label_;
  Lease lease_;
  std::map<AttemptId, Task> tasks_;
  std::set<std::string> applications_;
  JobId last_logged_job_{};
};

}  // namespace heddle::faults
