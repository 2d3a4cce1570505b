#include "agent/agent.h"

#include <algorithm>
#include <set>

#include "agent/gang_variables.h"
#include "agent/gpus.h"
#include "agent/logs/container_files.h"
#include "agent/logs/error_tail.h"
#include "agent/supervisor/agent_files.h"
#include "agent/supervisor/shared_memory.h"
#include "agent/supervisor/supervisor.h"
#include "agent/supervisor/surroundings.h"
#include "agent/supervisor/task_process.h"
#include "base/text.h"
#include "base/units.h"
#include "os/files.h"
#include "os/folder_tree.h"
#include "os/log.h"
#include "os/sockets.h"

namespace heddle {
namespace {

// Few enough that neither end of the launcher's socket can fill up and block.
constexpr std::size_t kMostLaunching = 32;
constexpr std::size_t kMostFreeSupervisors = 64;
constexpr Duration kKeepFreeFor{500};
constexpr Duration kLookAgainAfter{10};
constexpr Duration kFaultPause{1000};
constexpr Duration kLookForGpusEvery{100};
constexpr Duration kLongestWaitForGpus{10'000};
constexpr Duration kWakeEvery{1000};
// A supervisor may hang in the kernel, on a disk or on the user database.
constexpr Duration kLongestWaitForStop{10'000};
constexpr std::size_t kSupervisorsSeenInARound = 128;
constexpr Duration kLongestWaitForSweeps{10'000};

}  // namespace

Agent::Agent(EventLoop& loop, AgentSettings settings, ContainerRuntime& containers)
    : loop_(loop),
      settings_(std::move(settings)),
      containers_(containers),
      logs_(
          loop, settings_.log_folder, settings_.max_total_log_bytes,
          [this](JobId job) {
            const auto first = tasks_.lower_bound({.job = job});
            return first != tasks_.end() && first->first.job == job;
          },
          settings_.log_shipper),
      streams_(loop, settings_.folder),
      disk_fault_(loop, settings_.folder,
                  [this] {
                    if (change_listener_) change_listener_();
                  }),
      sweeper_(loop) {}

void Agent::Task::remember(const TaskOrder& order) {
  cgroup = TaskCgroup(order.cgroup);
  limits = order.limits;
  grace = order.grace;
  const auto group = order.env.find("HEDDLE_GROUP");
  is_master = !order.input.empty() && group != order.env.end() && group->second == "master";
  is_leased = !order.lease_file.empty();
  gpus = order.gpus;
  temp_folder = order.temp_folder;
  owner = order.user.uid;
  if (!order.input.empty() && order.env.contains(kApplicationVariable)) {
    application = order.env.at(kApplicationVariable);
  }
  is_attached = !order.streams.socket.empty();
}

Outcome Agent::Task::outcome_of(const AttemptProgress& progress) const {
  if (!why_refused.empty()) return {.exit_code = kCannotStartStatus, .note = why_refused};
  const char* const note = progress.supervisor == 0 ? "it had not started" : "its supervisor died";
  Outcome ended = progress.outcome.value_or(Outcome{.interrupted = true, .note = note});
  if (has_outgrown_its_size && ended.interrupted) ended.out_of_memory = true;
  if (!why_given_back.empty()) ended.note += ": " + why_given_back;
  if (!why_failed.empty() && ended.interrupted && ended.signal) {
    ended.interrupted = false;
    ended.note = why_failed;
  }
  return ended;
}

Result<std::unique_ptr<Agent>> Agent::open(EventLoop& loop, AgentSettings settings,
                                           ContainerRuntime& containers) {
  std::unique_ptr<Agent> agent(new Agent(loop, std::move(settings), containers));
  const std::string& folder = agent->settings_.folder;
  const std::optional<AgentState> previous = TRY(load_agent_state(folder));
  for (const std::string& name : list_folder(folder)) {
    if (const auto id = parse_attempt_id(name)) agent->adopt(*id, !is_copy(folder, previous));
  }
  agent->last_logged_job_ = agent->logs_.find_last_job();
  agent->cgroups_ = TRY(open_cgroup_home(folder, previous, agent->settings_.cgroups,
                                         /*tasks_survive=*/agent->count_running() > 0));
  agent->prepare_surroundings();
  TRY(agent->start_launcher());  // After the cgroups, since on v2 it must follow us into our leaf.
  if (!agent->settings_.defaults.lease_file.empty()) TRY(agent->start_guard());
  agent->plan_waking();
  return agent;
}

// A supervisor is inside its job's shared memory, and must still reach the state folder there.
void Agent::prepare_surroundings() {
  TaskDefaults& defaults = settings_.defaults;
  defaults.node_name = settings_.node.name;
  defaults.host_name = inspect_machine().name;
  if (is_in_shared_memory(settings_.folder)) settings_.private_shm = false;
  if (settings_.private_shm && can_make_shared_memory()) defaults.meeting_folder = settings_.folder;
}

std::string Agent::path_of(AttemptId id) const { return settings_.folder + "/" + to_string(id); }

void Agent::adopt(AttemptId id, bool with_cgroup) {
  Task& task = tasks_[id];
  if (const Result<AttemptFile> file = AttemptFile::open(path_of(id)); file && with_cgroup) {
    // An order that is cut short was never handed over.
    const TaskOrder order = file->read_order().value_or(TaskOrder{});
    task.remember(order);
    task.is_container = !order.input.empty();
    if (const auto port = order.env.find(kPortVariable); port != order.env.end()) {
      task.gang_port = parse_number<std::uint16_t>(port->second).value_or(0);
    }
  }
  logs_.budget().note_start(id, task.owner, task.is_attached);
  examine(id);
}

NodeReport Agent::report() const {
  NodeReport report{.spec = settings_.node,
                    .accepts_tasks = !draining_,
                    .trouble = trouble_.empty() ? disk_fault_.trouble() : trouble_,
                    .last_logged_job = last_logged_job_,
                    .applications = containers_.applications()};
  for (const auto& [id, task] : tasks_) report.attempts.emplace(id, task.outcome);
  return report;
}

void Agent::weigh(const CpuPlan& plan) {
  if (const Result<> applied = cgroups_.apply(plan); !applied) complain(applied.error());
}

void Agent::start(const Launch& launch) {
  Task task{.launch = launch, .started = wall_time()};
  last_logged_job_ = std::max(last_logged_job_, launch.attempt.job);
  task.is_container = launch.job->spec.master.has_value();
  if (task.is_container) task.launch.program = containers_.translate(launch);
  if (launch.gang) task.gang_port = gang_port_for(launch);
  if (settings_.log_shipper != nullptr) {
    task.why_refused = settings_.log_shipper->refusal_of(*launch.job);
  }
  const auto [added, is_new] = tasks_.emplace(launch.attempt, std::move(task));
  ensure(is_new, "no attempt is started twice");
  if (!added->second.why_refused.empty()) {
    examine_after(Duration::zero(), launch.attempt);
    return;
  }
  queued_.push_back(launch.attempt);
  plan_waking();
  if (draining_) stop(launch.attempt, Urgency::kAtOnce);  // The order crossed the news of that.
  launch_queued();
}

void Agent::stop(AttemptId id, Urgency urgency) {
  const auto found = tasks_.find(id);
  if (found == tasks_.end()) return;
  Task& task = found->second;
  task.stop = std::max(urgency, task.stop.value_or(urgency));
  if (task.phase == Phase::kSupervised) {
    task.supervisor.signal(task.stop == Urgency::kAtOnce ? kStopAtOnceSignal
                                                         : kStopWithGraceSignal);
    const Duration grace = task.stop == Urgency::kAtOnce ? Duration::zero() : task.grace;
    task.overdue_at = std::min(task.overdue_at, loop_.uptime() + grace + kLongestWaitForStop);
  } else if (task.phase == Phase::kQueued) {
    std::erase(queued_, id);
    examine_after(Duration::zero(), id);  // It has no file, so it will be found to be over.
  }
}

void Agent::resize(const NewSize& size) {
  const auto found = tasks_.find(size.attempt);
  if (found == tasks_.end() || found->second.outcome) return;
  Task& task = found->second;
  task.resizing.reset();
  // Its supervisor writes the first limits before it starts the task.
  const bool has_started = task.phase != Phase::kQueued &&
                           (!task.cgroup.measures_memory() || !task.cgroup.processes().empty());
  // A lower limit takes as long as the kernel needs to write out what is above it.
  const auto write_limits = [this, size, cgroup = task.cgroup] {
    const bool fits = cgroup.resize(size.memory_mib * kMiB, size.cpu_weight);
    return [this, fits, id = size.attempt] {
      if (fits || !tasks_.contains(id)) return;
      tasks_.at(id).has_outgrown_its_size = true;
      stop(id, Urgency::kAtOnce);
    };
  };
  if (!has_started || !sweeper_.start("resize " + to_string(size.attempt), write_limits)) {
    task.resizing = loop_.after(kLookAgainAfter, [this, size] { resize(size); });
  }
}

void Agent::warn(AttemptId id) {
  const auto found = tasks_.find(id);
  if (found == tasks_.end()) return;
  Task& task = found->second;
  task.owes_warning = task.phase != Phase::kSupervised;
  if (!task.owes_warning) task.supervisor.signal(kWarnSignal);
}

void Agent::dump_threads(AttemptId id) {
  const auto found = tasks_.find(id);
  if (found != tasks_.end() && found->second.phase == Phase::kSupervised) {
    found->second.supervisor.signal(SIGQUIT);
  }
}

void Agent::forget(AttemptId id) {
  const auto found = tasks_.find(id);
  if (found == tasks_.end() || found->second.phase != Phase::kEnded) return;
  ::unlink(path_of(id).c_str());
  tasks_.erase(found);
}

void Agent::discard(const Leftovers& leftovers) {
  logs_.remove(leftovers.logs, leftovers.logs_before);
  if (settings_.log_shipper != nullptr) settings_.log_shipper->note_over(leftovers.applications);
  if (!leftovers.applications.empty()) containers_.remove(leftovers.applications);
}

std::vector<LogRead> Agent::read_logs(const LogAsk& ask) {
  if (ask.is_attached && !ask.wants.empty()) {
    streams_.tell_read(ask);
    logs_.budget().note_attached_read(ask.wants[0].attempt.job);
  }
  return logs_.read(ask);
}

void Agent::tell_attachment(const AttachmentNews& news) {
  if (news.is_attached) logs_.budget().note_attached_read(news.job);
  for (auto at = tasks_.lower_bound({.job = news.job});
       at != tasks_.end() && at->first.job == news.job; ++at) {
    streams_.tell_attachment(at->first, news.is_attached);
  }
}

void Agent::renew(const Lease& lease) {
  const Result<> written = write_lease(settings_.defaults.lease_file, lease);
  if (!written) complain(written.error());
}

std::vector<JobId> Agent::unsent_logs() const {
  return settings_.log_shipper == nullptr ? std::vector<JobId>() : settings_.log_shipper->behind();
}

std::vector<AttemptId> Agent::running() const {
  std::vector<AttemptId> ids;
  for (const auto& [id, task] : tasks_) {
    if (!task.outcome) ids.push_back(id);
  }
  return ids;
}

Usage Agent::usage(AttemptId id) const {
  const auto found = tasks_.find(id);
  if (found == tasks_.end()) return {};
  const Task& task = found->second;
  if (task.outcome) {
    return {.cpu_time = task.outcome->cpu_time,
            .peak_memory_bytes = task.outcome->peak_memory_bytes};
  }
  Usage usage = task.cgroup.usage();
  const bool by_cgroup = task.cgroup.measures_cpu() && task.cgroup.measures_memory();
  if (by_cgroup || task.phase != Phase::kSupervised) return usage;
  // Reading all of /proc is slow, so one reading serves every task in a listing.
  if (!processes_) {
    processes_.emplace();
    processes_expire_ = loop_.after(Duration::zero(), [this] { processes_.reset(); });
  }
  Usage summed = processes_->usage_below(task.supervisor.pid());
  if (task.cgroup.measures_cpu()) {
    summed.cpu_time = usage.cpu_time;
  } else if (const Result<AttemptFile> file = AttemptFile::open(path_of(id))) {
    summed.cpu_time -= std::min(file->read_progress().reaped_before, summed.cpu_time);
  }
  return summed;
}

void Agent::kill_leased() {
  for (const auto& [id, task] : tasks_) {
    if (task.is_leased) stop(id, Urgency::kAtOnce);
  }
}

void Agent::fail_containers(const std::string& application, uid_t owner, const std::string& why) {
  for (auto& [id, task] : tasks_) {
    if (task.application != application || task.owner != owner || task.stop) continue;
    task.why_failed = why;
    stop(id, Urgency::kAtOnce);
  }
}

bool Agent::has_containers() const {
  return std::ranges::any_of(tasks_, [](const auto& entry) { return entry.second.is_container; });
}

void Agent::drain(Urgency urgency) {
  draining_ = true;
  // Given a grace, a master may delete the files that its next attempt needs.
  for (const auto& [id, task] : tasks_) stop(id, task.is_master ? Urgency::kAtOnce : urgency);
}

std::int64_t Agent::count_running() const {
  return std::ranges::count_if(tasks_, [](const auto& entry) { return !entry.second.outcome; });
}

void Agent::dismantle() {
  waking_.reset();
  guard_death_.reset();
  if (guard_) std::exchange(guard_, nullptr)->dismiss();
  for (SupervisorLine& supervisor : std::exchange(free_supervisors_, {})) supervisor.dismiss();
  launcher_answers_.reset();
  launcher_.reset();
  sweeper_.wait(kLongestWaitForSweeps);
  cgroups_.dismantle();
}

Enforcement Agent::enforcement() const {
  Enforcement found = inspect_enforcement(cgroups_.top(), settings_.cgroups.wanted);
  if (manages_gpus(settings_.node, settings_.gpus)) {
    report_gpu_fences(settings_.gpus, !cgroups_.top().devices.empty(), found);
  }
  if (settings_.private_shm && ::geteuid() == 0) {
    report_shared_memory(!settings_.defaults.meeting_folder.empty(), found);
  }
  return found;
}

std::optional<GpuGrant> Agent::gpus_for(const Launch& launch) const {
  if (launch.gpus.empty() && !manages_gpus(settings_.node, settings_.gpus)) return std::nullopt;
  GpuRequest request{.places = launch.gpus, .can_fence = !cgroups_.top().devices.empty()};
  if (launch.gpus.empty()) return grant_gpus(settings_.gpus, request);
  if (launch.gang) request.gang_places = launch.gang->gpus_on_node;
  for (const auto& [id, task] : tasks_) {
    if (task.outcome) continue;
    request.busy.insert(task.gpus.begin(), task.gpus.end());
    if (id.job != launch.attempt.job) {
      request.busy_with_other_jobs.insert(task.gpus.begin(), task.gpus.end());
    }
  }
  return grant_gpus(settings_.gpus, request);
}

// A gang's members are started in one go, and only once those of its last start have all ended.
std::uint16_t Agent::gang_port_for(const Launch& launch) const {
  if (const auto next = tasks_.lower_bound(launch.attempt); next != tasks_.begin()) {
    const auto& [id, sibling] = *std::prev(next);
    if (id.job == launch.attempt.job && !sibling.outcome) return sibling.gang_port;
  }
  std::set<std::uint16_t> promised;  // A gang may be slow to listen on its port.
  for (const auto& [id, task] : tasks_) promised.insert(task.gang_port);
  const PortRange ports =
      meeting_ports(read_file("/proc/sys/net/ipv4/ip_local_port_range").value_or(""));
  return choose_gang_port(launch, ports, [&](std::uint16_t port) {
    return !promised.contains(port) && listen_loopback(port).has_value();
  });
}

Result<> Agent::start_launcher() {
  launcher_ = TRY(Launcher::start());
  launcher_answers_ = loop_.on_readable(launcher_->answers(), [this] { on_launcher_answer(); });
  return {};
}

Result<> Agent::start_guard() {
  guard_ = TRY(LeaseGuard::start(settings_.defaults.lease_file));
  guard_death_ = loop_.on_readable(guard_->death(), [this] {
    log_warning("the guard of the lease died; another will be started");
    guard_death_.reset();
    std::exchange(guard_, nullptr)->dismiss();
  });
  return {};
}

// An agent without tasks sleeps.
void Agent::plan_waking() {
  if (waking_ || tasks_.empty()) return;
  waking_ = loop_.after(kWakeEvery, [this] {
    waking_.reset();
    if (!guard_ && !settings_.defaults.lease_file.empty()) {
      if (const Result<> started = start_guard(); !started) complain(started.error());
    }
    wake_stopped();
    plan_waking();
  });
}

// One that cannot be woken is killed if it is in the way, and then made up for as usual.
void Agent::wake_stopped() {
  if (launcher_ && waker_.wake(launcher_->pid(), "the launcher")) ::kill(launcher_->pid(), SIGKILL);
  if (guard_ && waker_.wake(guard_->pid(), "the guard of the lease")) {
    ::kill(guard_->pid(), SIGKILL);
  }
  const std::size_t turns = (tasks_.size() / kSupervisorsSeenInARound) + 1;
  std::size_t turn = ++waking_rounds_;
  const Duration now = loop_.uptime();
  for (auto& [id, task] : tasks_) {
    const pid_t pid = task.supervisor.pid();
    const bool is_due = ++turn % turns == 0 || waker_.was_stopped(pid);
    if (task.phase != Phase::kSupervised) continue;
    const bool is_held = is_due && waker_.wake(pid, "the supervisor of attempt " + to_string(id));
    if (task.stop && (is_held || now >= task.overdue_at)) task.supervisor.signal(SIGKILL);
  }
  waker_.end_round();
}

// A fault of the node's is not the task's. It waits and is tried again, unless the disk is at
// fault, which may last: then it is given back, to start elsewhere.
void Agent::launch_queued() {
  while (!queued_.empty() && launching_.size() < kMostLaunching) {
    const AttemptId id = queued_.front();
    const std::optional<GpuGrant> gpus = gpus_for(tasks_.at(id).launch);
    if (gpus && gpus->names.size() < tasks_.at(id).launch.gpus.size()) {
      queued_.pop_front();
      await_gpus(id);
      continue;
    }
    if (const Result<> sent = launch(id, tasks_.at(id), gpus); !sent) {
      if (!disk_fault_.trouble().empty()) {
        for (const AttemptId each : std::exchange(queued_, {})) {
          tasks_.at(each).why_given_back = disk_fault_.trouble();
          examine_after(Duration::zero(), each);
        }
        return;
      }
      complain(sent.error());
      relaunch_ = loop_.after(kFaultPause, [this] { launch_queued(); });
      return;
    }
    queued_.pop_front();
    if (tasks_.at(id).supervisor.pid() == 0) {
      launching_.push_back(id);
    } else {
      watch(id);
    }
  }
}

// Tasks that the manager has given up hold their GPUs until they are dead. The wait is outside the
// queue, so that it holds up no other task.
void Agent::await_gpus(AttemptId id) {
  Task& task = tasks_.at(id);
  if (task.waited_for_gpus >= kLongestWaitForGpus) {
    task.why_given_back = "the node had too few free GPUs";
    examine_after(Duration::zero(), id);
    return;
  }
  task.waited_for_gpus += kLookForGpusEvery;
  task.next_event = loop_.after(kLookForGpusEvery, [this, id] {
    queued_.push_back(id);
    launch_queued();
  });
}

Result<> Agent::launch(AttemptId id, Task& task, const std::optional<GpuGrant>& gpus) {
  TaskOrder order =
      make_order(task.launch, settings_.defaults, task.started,
                 cgroups_.task_cgroup(task.launch, gpus && !gpus->denied.empty()), logs_.stem(id));
  if (!order.temp_folder.empty()) TRY(disk_fault_.check_temp_room(settings_.defaults.temp_parent));
  if (gpus) {
    order.env[kGpuVariable] = gpus->variable;
    order.gpus = gpus->names;
    order.limits.denied_devices = gpus->denied;
  }
  if (task.launch.gang) add_gang_variables(task.launch, task.gang_port, order.env);
  order.streams = order_streams(task.launch, streams_.socket_of(id));
  order.max_log_bytes = cap_within_budget(
      task.launch, order.max_log_bytes, logs_.budget().max_bytes(), settings_.node.capacity.tasks);
  if (task.is_container) order.env[kLogFolderVariable] = files_folder(logs_.stem(id));
  const Result<> has_logs = logs_.prepare(task.launch);
  const Result<AttemptFile> file =
      has_logs ? AttemptFile::create(path_of(id), order) : fail(has_logs.error());
  if (!file) {
    disk_fault_.note(file.error());
    return fail(file.error());
  }
  if (Result<> sent = hand_to_supervisor(task, *file); !sent) {
    ::unlink(path_of(id).c_str());
    return sent;
  }
  task.phase = Phase::kLaunching;
  task.launch = {};
  task.remember(order);
  logs_.budget().note_start(id, task.owner, task.is_attached);
  return {};
}

Result<> Agent::hand_to_supervisor(Task& task, const AttemptFile& file) {
  while (!free_supervisors_.empty()) {
    task.supervisor = std::move(free_supervisors_.back());
    free_supervisors_.pop_back();
    if (task.supervisor.hand_over(file)) return {};
  }
  task.supervisor = {};
  if (!launcher_) TRY(start_launcher());
  const Fd line = TRY(task.supervisor.open());
  TRY(task.supervisor.hand_over(file));
  return launcher_->send(line);
}

// They exit when they are dropped.
void Agent::keep_free(SupervisorLine supervisor) {
  if (free_supervisors_.size() == kMostFreeSupervisors) return;
  free_supervisors_.push_back(std::move(supervisor));
  if (dismissal_) return;
  dismissal_ = loop_.after(kKeepFreeFor, [this] {
    dismissal_.reset();
    for (SupervisorLine& free : std::exchange(free_supervisors_, {})) free.signal(SIGCONT);
  });
}

void Agent::on_launcher_answer() {
  const std::optional<pid_t> supervisor = launcher_->receive();
  if (!supervisor) {
    log_warning("the launcher died; another will be started");
    launcher_answers_.reset();
    launcher_.reset();
    for (const AttemptId id : std::exchange(launching_, {})) examine(id);
  } else {
    const AttemptId id = launching_.front();
    launching_.pop_front();
    if (*supervisor > 0 && tasks_.at(id).supervisor.attach(*supervisor)) {
      watch(id);
    } else if (*supervisor > 0) {
      examine(id);
    } else {
      complain({.cause = "the launcher cannot make a process",
                .remedy = "check the machine's memory and its limit on processes"});
      examine_after(kFaultPause, id);
    }
  }
  launch_queued();
}

// Works out from the attempt's file where it stands, whoever launched it.
void Agent::examine(AttemptId id) {
  Task& task = tasks_.at(id);
  const bool saw_it_end = task.phase == Phase::kSupervised || task.phase == Phase::kLaunching;
  task.next_event.reset();
  task.supervisor = {};

  const Result<AttemptFile> file = AttemptFile::open(path_of(id));
  if (!file && file.error().code != ErrorCode::kNotFound) {
    complain(file.error());
    examine_after(kFaultPause, id);
    return;
  }
  if (file && file->is_locked_by_another()) {
    // If the lock is still held after the open, the pid had not yet passed to another process.
    if (task.supervisor.attach(file->read_progress().supervisor) && file->is_locked_by_another()) {
      watch(id);
    } else {
      examine_after(kLookAgainAfter, id);
    }
    return;
  }

  const AttemptProgress progress = file ? file->read_progress() : AttemptProgress{};
  // Any later, and the number might be another's.
  if (saw_it_end && progress.process_group > 0) ::kill(-progress.process_group, SIGKILL);
  if (!task.cgroup.remove()) {
    task.cgroup.kill_all(task.limits);
    examine_after(kLookAgainAfter, id);
    return;
  }
  Outcome outcome = task.outcome_of(progress);
  if (saw_it_end && outcome.interrupted && !task.stop) {
    // The task is about to run again, and a fault that lasts must not make that spin.
    examine_after(kFaultPause, id);
    return;
  }
  // A master may exit with 0 and yet have failed.
  if (task.is_master || (task.is_container && outcome.exit_code != 0)) {
    outcome.stderr_tail = read_error_tail(logs_.stem(id));
  }
  sweep_temp_folder(task);
  if (!progress.outcome) outcome.streams = count_logged(logs_.stem(id));
  const bool is_silent =
      outcome.streams && outcome.streams->stdout_bytes == 0 && outcome.streams->stderr_bytes == 0;
  logs_.note_end(id, /*has_logs=*/task.is_container || !is_silent);
  if (task.is_attached) ::unlink(streams_.socket_of(id).c_str());
  task.phase = Phase::kEnded;
  task.outcome = outcome;
  if (listener_) listener_(id, outcome);
}

// The supervisor removes it, unless it was killed or the machine restarted.
void Agent::sweep_temp_folder(const Task& task) {
  if (task.temp_folder.empty() || !exists(task.temp_folder)) return;
  sweeper_.start(task.temp_folder, [path = task.temp_folder, owner = task.owner] {
    const bool is_gone = remove_owned_tree(path, owner);
    return [path, is_gone] {
      if (!is_gone) log_warning("cannot remove all of a task's TMPDIR, " + printable(path));
    };
  });
}

void Agent::watch(AttemptId id) {
  Task& task = tasks_.at(id);
  task.phase = Phase::kSupervised;
  await_news(id);
  if (task.owes_warning) warn(id);
  if (task.stop) stop(id, *task.stop);
}

void Agent::await_news(AttemptId id) {
  Task& task = tasks_.at(id);
  task.next_event = loop_.on_readable(task.supervisor.news(), [this, id, &task] {
    task.next_event.reset();
    if (!task.temp_folder.empty()) task.supervisor.note_spare_folder(spare_name(task.temp_folder));
    switch (task.supervisor.take_news()) {
      case SupervisorLine::News::kWillExit: await_news(id); return;
      case SupervisorLine::News::kIsFree:
        keep_free(std::move(task.supervisor));
        task.cgroup = {};
        task.temp_folder.clear();
        break;
      case SupervisorLine::News::kHasExited: break;
    }
    examine(id);
  });
}

void Agent::examine_after(Duration delay, AttemptId id) {
  Task& task = tasks_.at(id);
  task.phase = Phase::kUnsettled;
  task.next_event = loop_.after(delay, [this, id] { examine(id); });
}

void Agent::complain(const Error& error) {
  const std::string line = describe(error);
  if (line != std::exchange(last_complaint_, line)) log_warning(line);
}

}  // namespace heddle
