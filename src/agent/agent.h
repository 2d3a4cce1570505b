#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/cgroup_home.h"
#include "agent/cgroups/machine.h"
#include "agent/disk_fault.h"
#include "agent/gpus.h"
#include "agent/logs/log_folder.h"
#include "agent/supervisor/launcher.h"
#include "agent/supervisor/lease_guard.h"
#include "agent/supervisor/stream_relay.h"
#include "agent/supervisor/supervisor_line.h"
#include "agent/supervisor/waker.h"
#include "agent_link/local_node.h"
#include "core/model/node_link.h"
#include "os/blocking_pool.h"
#include "os/event_loop.h"
#include "os/process_table.h"

namespace heddle {

// In a container's environment, by which a later agent knows whose it is.
constexpr const char* kApplicationVariable = "HEDDLE_APPLICATION_ID";

// The node's side of the protocol that jobs' masters speak.
class ContainerRuntime {
 public:
  virtual ~ContainerRuntime() = default;

  // What a launch's request means on this node.
  virtual Program translate(const Launch& launch) = 0;
  // Those that have files here.
  [[nodiscard]] virtual std::vector<std::string> applications() const = 0;
  virtual void remove(const std::vector<std::string>& applications) = 0;
};

struct AgentSettings {
  std::string folder;      // For the agent's own files. The caller keeps other agents out of it.
  std::string log_folder;  // Both exist, and are absolute.
  std::optional<std::int64_t> max_total_log_bytes;
  NodeSpec node;
  GpuInventory gpus;
  TaskDefaults defaults;
  CgroupChoice cgroups;
  bool private_shm = true;
  LogShipper* log_shipper = nullptr;  // It must outlive the agent.
};

// Runs tasks on this machine. Each attempt has a supervisor process that outlives the agent, so
// dropping the agent, or killing its process, leaves the tasks for the next one to take over.
class Agent final : public LocalNode {
 public:
  using EndListener = std::function<void(AttemptId, const Outcome&)>;

  static Result<std::unique_ptr<Agent>> open(EventLoop& loop, AgentSettings settings,
                                             ContainerRuntime& containers);

  // Called from the event loop, once the attempt's processes and cgroup are gone.
  void on_attempt_ended(EndListener listener) { listener_ = std::move(listener); }
  // Likewise, when the agent itself has found or lost a reason to take no tasks.
  void on_changed(std::function<void()> listener) { change_listener_ = std::move(listener); }

  [[nodiscard]] NodeReport report() const override;
  void weigh(const CpuPlan& plan) override;
  void start(const Launch& launch) override;
  void stop(AttemptId id, Urgency urgency) override;
  void resize(const NewSize& size) override;
  void warn(AttemptId id) override;
  void dump_threads(AttemptId id) override;
  void forget(AttemptId id) override;
  void discard(const Leftovers& leftovers) override;
  [[nodiscard]] Usage usage(AttemptId id) const override;
  void renew(const Lease& lease) override;
  [[nodiscard]] std::vector<AttemptId> running() const override;
  [[nodiscard]] std::vector<LogRead> read_logs(const LogAsk& ask) override;
  [[nodiscard]] std::vector<JobId> unsent_logs() const override;
  void tell_attachment(const AttachmentNews& news) override;
  [[nodiscard]] Subscription pass_input(const InputPiece& piece,
                                        const InputAnswer& answer) override {
    return streams_.pass_input(piece, answer);
  }

  // For the tasks that start from now on. The name must stay.
  void set_node(NodeSpec node, GpuInventory gpus) {
    settings_.node = std::move(node);
    settings_.gpus = std::move(gpus);
  }

  [[nodiscard]] const NodeSpec& node() const { return settings_.node; }
  void set_trouble(std::string trouble) { trouble_ = std::move(trouble); }

  // For when no manager will ever renew the lease. The tasks may be running elsewhere already.
  void kill_leased();
  // Kills the application's containers, which end as their own failures, with this note.
  void fail_containers(const std::string& application, uid_t owner, const std::string& why);
  [[nodiscard]] bool has_containers() const;
  // Stops every task, and accepts no more.
  void drain(Urgency urgency);
  [[nodiscard]] std::int64_t count_running() const;
  // Leaves no process or cgroup behind. No task may be running.
  void dismantle();

  [[nodiscard]] Enforcement enforcement() const;
  LogFolder& logs() { return logs_; }

 private:
  enum class Phase : std::uint8_t {
    kQueued,      // Not yet handed to a supervisor.
    kLaunching,   // The launcher has it.
    kUnsettled,   // Its supervisor is about to start, or its processes are about to go.
    kSupervised,  // We will hear when its supervisor is done.
    kEnded,
  };

  struct Task {
    Phase phase = Phase::kQueued;
    Launch launch;  // Only while queued.
    Time started;   // Likewise.
    TaskCgroup cgroup;
    TaskLimits limits;
    std::vector<std::string> gpus;
    Duration waited_for_gpus{};
    std::string why_given_back;
    std::string why_failed;
    std::string why_refused;
    std::string application;  // If it is a container.
    std::string temp_folder;
    uid_t owner = 0;
    Duration grace{};
    std::optional<Urgency> stop;
    Duration overdue_at = Duration::max();  // The uptime by which its supervisor must have obeyed.
    bool owes_warning = false;
    bool is_container = false;
    bool is_master = false;
    bool has_outgrown_its_size = false;
    bool is_leased = false;
    bool is_attached = false;
    std::uint16_t gang_port = 0;
    SupervisorLine supervisor;
    Subscription next_event;
    Subscription resizing;
    std::optional<Outcome> outcome;

    // Keeps what is needed to end the task, and to clear up after it.
    void remember(const TaskOrder& order);
    // What its supervisor has recorded, with what only the agent knows.
    [[nodiscard]] Outcome outcome_of(const AttemptProgress& progress) const;
  };

  Agent(EventLoop& loop, AgentSettings settings, ContainerRuntime& containers);

  [[nodiscard]] std::string path_of(AttemptId id) const;
  void adopt(AttemptId id, bool with_cgroup);
  [[nodiscard]] std::uint16_t gang_port_for(const Launch& launch) const;
  [[nodiscard]] std::optional<GpuGrant> gpus_for(const Launch& launch) const;
  void prepare_surroundings();
  Result<> start_launcher();
  Result<> start_guard();
  void plan_waking();
  void wake_stopped();
  void launch_queued();
  void await_gpus(AttemptId id);
  Result<> launch(AttemptId id, Task& task, const std::optional<GpuGrant>& gpus);
  void on_launcher_answer();
  Result<> hand_to_supervisor(Task& task, const AttemptFile& file);
  void keep_free(SupervisorLine supervisor);
  void examine(AttemptId id);
  void sweep_temp_folder(const Task& task);
  void watch(AttemptId id);
  void await_news(AttemptId id);
  void examine_after(Duration delay, AttemptId id);
  void complain(const Error& error);

  EventLoop& loop_;
  AgentSettings settings_;
  ContainerRuntime& containers_;
  CgroupTree cgroups_;
  std::map<AttemptId, Task> tasks_;
  LogFolder logs_;
  StreamRelay streams_;
  DiskFault disk_fault_;
  BlockingPool sweeper_;
  std::deque<AttemptId> queued_;
  std::deque<AttemptId> launching_;
  std::unique_ptr<Launcher> launcher_;
  Subscription launcher_answers_;
  Subscription relaunch_;
  std::unique_ptr<LeaseGuard> guard_;
  Subscription guard_death_;
  Waker waker_;
  Subscription waking_;
  std::size_t waking_rounds_ = 0;
  std::vector<SupervisorLine> free_supervisors_;
  Subscription dismissal_;
  mutable std::optional<ProcessTable> processes_;
  mutable Subscription processes_expire_;
  JobId last_logged_job_{};
  EndListener listener_;
  std::function<void()> change_listener_;
  std::string last_complaint_;
  std::string trouble_;
  bool draining_ = false;
};

}  // namespace heddle
