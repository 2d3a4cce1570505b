#include "os/child_run.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/text.h"
#include "base/units.h"
#include "os/files.h"
#include "os/process.h"

namespace heddle {
namespace {

// A child takes a moment to die, and one that hangs in the kernel must not hang us.
void reap_later(pid_t pid) try {
  std::thread([pid] { ::waitpid(pid, nullptr, 0); }).detach();
} catch (const std::exception&) {
  ::waitpid(pid, nullptr, WNOHANG);
}

struct ChildRun {
  ~ChildRun() {
    if (pid == 0) return;
    ::kill(-pid, SIGKILL);
    reap_later(pid);
  }

  void finish() {
    ::kill(-pid, SIGKILL);
    int status = 0;
    ::waitpid(std::exchange(pid, 0), &status, 0);
    ended.reset();
    deadline.reset();
    const auto call = std::exchange(done, nullptr);
    if (!call) return;  // It has been reported as late.
    const auto written = static_cast<std::size_t>(::lseek(output.get(), 0, SEEK_END));
    call(ChildResult{.status = shell_status(status),
                     .output = read_at(output, 0, std::min(written, most_output))});
  }

  pid_t pid = 0;
  Fd process;
  Fd output;
  std::size_t most_output = 0;
  std::function<void(Result<ChildResult>)> done;
  Subscription ended;
  Subscription deadline;
};

}  // namespace

Subscription own_child(pid_t pid) {
  const auto run = std::make_shared<ChildRun>();
  run->pid = pid;
  return run;
}

Subscription run_child(EventLoop& loop, const std::vector<std::string>& command, Duration timeout,
                       std::function<void(Result<ChildResult>)> done, const ChildStreams& streams) {
  const auto run = std::make_shared<ChildRun>();
  const auto start = [&]() -> Result<> {
    run->output = TRY(memory_file(""));
    run->most_output = streams.most_output;
    const Fd input = TRY(memory_file(streams.input));
    run->pid = TRY(spawn(command, {.input = input.get(), .output = run->output.get()}));
    run->process = open_process(run->pid);
    if (!run->process) return fail(system_error(command[0], "watch it"));
    return {};
  };
  if (const Result<> started = start(); !started) {
    return loop.after(Duration::zero(), [done, started] { done(fail(started.error())); });
  }
  run->done = std::move(done);
  run->ended = loop.on_readable(run->process.get(), [child = run.get()] { child->finish(); });
  run->deadline = loop.after(timeout, [child = run.get(), program = command[0], timeout] {
    ::kill(-child->pid, SIGKILL);

    std::exchange(child->done,
                  nullptr)(fail({.code = ErrorCode::kSystem,
                                 .place = printable(program),
                                 .cause = "it did not end within " + format_duration(timeout)}));
  });
  return run;
}

}  // namespace heddle
