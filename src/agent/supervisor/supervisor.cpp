#include "agent/supervisor/supervisor.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <vector>

#include "agent/cgroups/memory_watch.h"
#include "agent/supervisor/lease_watch.h"
#include "agent/supervisor/notice_sender.h"
#include "agent/supervisor/task_process.h"
#include "agent/supervisor/task_streams.h"
#include "base/units.h"
#include "os/event_loop.h"
#include "os/files.h"
#include "os/process.h"
#include "os/process_table.h"

namespace heddle {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Clock::time_point kNever = Clock::time_point::max();
constexpr Duration kKillAgainAfter{100};

constexpr const char* kFencedNote = "it is fenced, and its node could not reach a manager";
constexpr const char* kLeftoversNote = "processes that it left running were killed";
constexpr const char* kNodeMemoryNote =
    "the node ran out of memory, and the kernel killed it though it was within its own limit";

CpuTime cpu_time_in(const rusage& used) {
  return std::chrono::seconds(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
         CpuTime(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
}

class Supervisor {
 public:
  Supervisor(const TaskOrder& order, const TaskCgroup& cgroup, Fd signals, TaskProcess process)
      : order_(order),
        cgroup_(cgroup),
        signals_(std::move(signals)),
        pid_(process.pid),
        complaint_(std::move(process.complaint)),
        streams_(order, process),
        memory_(order.cgroup, order.limits.memory_bytes),
        notice_(order.notice_signal),
        lease_(order, pid_) {}

  Outcome run() {
    while (true) {
      wait_for_events();
      lease_.read_if_due();
      const std::optional<Urgency> stop = take_signals();
      const bool any_left = reap();
      if (stop) streams_.stop_holding();
      streams_.move_available();
      if (!any_left && !streams_.is_held()) return finish();

      if (stop) obey(*stop);
      notice_.check_helpers();
      check_lease();
      // A task that is stopped or warned keeps its grace even if a wrapper on top has already gone.
      if (streams_.is_drain_over() && !outcome_.interrupted) {
        has_leftovers_ = has_leftovers_ || (any_left && !has_killed_);
        kill_at_ = std::min(kill_at_, spared_until_);
      }
      if (streams_.is_input_cut_off()) kill_at_ = Clock::now();
      if (kill_at_ <= Clock::now()) kill_tree();
    }
  }

 private:
  void wait_for_events() {
    std::vector<pollfd> watched{{.fd = signals_.get(), .events = POLLIN}};
    for (const pollfd& stream : streams_.watched()) watched.push_back(stream);
    watched.push_back({.fd = memory_.alarm(), .events = POLLIN});
    const Clock::time_point next = std::min({kill_at_, streams_.next_look(), memory_.next_check(),
                                             notice_.next_check(), lease_.next_check()});
    const Duration wait = std::clamp(std::chrono::ceil<Duration>(next - Clock::now()),
                                     Duration::zero(), Duration(std::chrono::hours(24)));
    ::poll(watched.data(), watched.size(), static_cast<int>(wait.count()));
    // The task has failed once it has run out of memory. This comes first, to end a parent before
    // it hears of its child's death.
    if (memory_.check(/*is_alarmed=*/watched.back().revents != 0)) kill_tree();
  }

  std::optional<Urgency> take_signals() {
    std::optional<Urgency> stop;
    while (const int signal = take_signal(signals_)) {
      if (signal == SIGQUIT && !main_ended_) ::kill(-pid_, SIGQUIT);
      if (signal == kWarnSignal && !main_ended_) warn();
      if (signal == kStopAtOnceSignal) stop = Urgency::kAtOnce;
      if (signal == kStopWithGraceSignal && !stop) stop = Urgency::kWithGrace;
    }
    return stop;
  }

  // Orphans come to us, so "no child is left" means that the whole tree is gone.
  bool reap() {
    int status = 0;
    pid_t ended = 0;
    rusage used{};
    while ((ended = ::wait4(-1, &status, WNOHANG | __WALL, &used)) > 0) {
      reaped_.cpu_time += cpu_time_in(used);
      reaped_.peak_memory_bytes = std::max(reaped_.peak_memory_bytes, used.ru_maxrss * kKiB);
      if (ended != pid_ || main_ended_) continue;
      main_ended_ = wall_time();
      streams_.begin_drain();
      if (Clock::now() <= spared_until_) outcome_.warned = Warned::kWithinGrace;
      if (WIFSIGNALED(status)) {
        outcome_.signal = WTERMSIG(status);
      } else {
        outcome_.exit_code = WEXITSTATUS(status);
      }
    }
    return ended == 0;
  }

  void warn() {
    spared_until_ = Clock::now() + order_.grace;
    outcome_.warned = Warned::kLongBefore;
    notice_until_ = spared_until_;
  }

  void obey(Urgency urgency) {
    if (!main_ended_ && !outcome_.interrupted) {
      outcome_.interrupted = true;
      kill_at_ = std::min(kill_at_, Clock::now() + order_.grace);
      if (urgency == Urgency::kWithGrace) notice_until_ = kill_at_;
    }
    if (urgency == Urgency::kAtOnce) kill_at_ = Clock::now();
  }

  // A fenced task gets what it can of its grace, and is dead when the lease ends.
  void check_lease() {
    lease_.freeze_or_thaw(/*is_doomed=*/kill_at_ <= Clock::now() || has_killed_);
    if (const std::optional<Duration> left = lease_.take_fence()) {
      is_fenced_ = !main_ended_ && !outcome_.interrupted;
      obey(Urgency::kWithGrace);
      kill_at_ = std::min(kill_at_, Clock::now() + *left);
    }
    // A notice would wake a task that is frozen.
    if (notice_until_ && !lease_.is_frozen()) {
      notice_.send(*notice_until_);
      notice_until_.reset();
    }
  }

  void kill_tree() {
    has_killed_ = true;
    // The end is judged by its time, and what lingers must not move that past the grace.
    if (!outcome_.interrupted) outcome_.ended = main_ended_;
    cgroup_.kill_all(order_.limits);
    kill_together(ProcessTree().descendants_of(::getpid()));
    kill_at_ = Clock::now() + kKillAgainAfter;
  }

  // Without the kernel's figure, it is the most that was sampled or that any one process held.
  [[nodiscard]] std::int64_t find_peak_memory(const Usage& usage) const {
    if (memory_.has_exact_peak() && usage.peak_memory_bytes > 0) return usage.peak_memory_bytes;
    return std::max(memory_.sampled_peak_bytes(), reaped_.peak_memory_bytes);
  }

  Outcome finish() {
    const Usage usage = cgroup_.totals();
    outcome_.cpu_time = cgroup_.measures_cpu() ? usage.cpu_time : reaped_.cpu_time;
    outcome_.peak_memory_bytes = find_peak_memory(usage);
    outcome_.note = read_rest(complaint_, "").value_or("");
    const Shortage shortage = memory_.find_shortage();
    outcome_.out_of_memory = shortage == Shortage::kOfTask;
    if (shortage == Shortage::kOfNode) {
      outcome_.interrupted = true;
      outcome_.node_ran_out_of_memory = true;
      outcome_.note += kNodeMemoryNote;
    }
    if (is_fenced_) outcome_.note += kFencedNote;
    if (has_leftovers_ && has_killed_ && outcome_.note.empty()) outcome_.note = kLeftoversNote;
    streams_.finish(outcome_);
    return outcome_;
  }

  const TaskOrder& order_;
  const TaskCgroup& cgroup_;
  Fd signals_;
  pid_t pid_;
  Fd complaint_;
  TaskStreams streams_;
  MemoryWatch memory_;
  NoticeSender notice_;
  LeaseWatch lease_;
  Outcome outcome_{.warned = Warned::kNever};
  Usage reaped_;
  std::optional<Time> main_ended_;
  Clock::time_point spared_until_;
  Clock::time_point kill_at_ = kNever;
  std::optional<Clock::time_point> notice_until_;  // The grace of a notice that is yet to be sent.
  bool has_killed_ = false;
  bool has_leftovers_ = false;
  bool is_fenced_ = false;
};

// An order may arrive so late that its task has been started elsewhere. One that can be frozen
// waits to learn whether it has.
Result<> await_lease(const TaskOrder& order, const Fd& signals) {
  for (bool has_waited = false;; has_waited = true) {
    const bool has_lease = read_lease(order.lease_file).until > machine_uptime();
    if (has_lease && !has_waited) return {};
    if (!order.freezes) return fail({.cause = kFencedNote});
    while (const int signal = take_signal(signals)) {
      if (signal == kStopAtOnceSignal || signal == kStopWithGraceSignal) {
        return fail({.cause = "it had not started, since its node could not reach a manager"});
      }
    }
    if (has_lease) return {};
    pollfd watched{.fd = signals.get(), .events = POLLIN};
    ::poll(&watched, 1, static_cast<int>(kLeaseCheckDelay.count()));
  }
}

Result<Outcome> run_task(const AttemptFile& file, const TaskOrder& order, const TaskCgroup& cgroup,
                         TaskSurroundings& surroundings) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_DFL);
  Fd signals =
      catch_signals({SIGCHLD, SIGQUIT, kStopWithGraceSignal, kStopAtOnceSignal, kWarnSignal});
  if (!signals) return fail(system_error("", "watch for signals"));
  if (!order.lease_file.empty()) TRY(await_lease(order, signals));
  TRY(surroundings.set_up(order));
  TaskProcess process = TRY(start_task_process(order, cgroup));
  if (!cgroup.measures_cpu()) {
    rusage earlier{};
    ::getrusage(RUSAGE_CHILDREN, &earlier);
    file.write_progress({.supervisor = ::getpid(),
                         .process_group = order.cgroup.folders().empty() ? process.pid : 0,
                         .reaped_before = cpu_time_in(earlier)});
  }
  return Supervisor(order, cgroup, std::move(signals), std::move(process)).run();
}

}  // namespace

bool supervise(const AttemptFile& file, TaskSurroundings& surroundings) {
  file.write_progress({.supervisor = ::getpid()});
  const Result<TaskOrder> order = file.read_order();
  const TaskCgroup cgroup(order ? order->cgroup : Cgroup{});
  const Result<Outcome> ran =
      order ? run_task(file, *order, cgroup, surroundings) : fail(order.error());
  // What fails before the task has a process is the node's fault.
  Outcome outcome = ran ? *ran : Outcome{.interrupted = true, .note = describe(ran.error())};
  if (!outcome.ended) outcome.ended = wall_time();
  file.write_progress({.supervisor = ::getpid(), .outcome = outcome});
  return surroundings.clear_away() && ran.has_value();
}

}  // namespace heddle
