// `heddle submit` and `heddle run`.

#include <poll.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "agent/supervisor/task_process.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/job_document.h"
#include "cli/job_text.h"
#include "cli/log_printer.h"
#include "cli/output.h"
#include "client/client.h"
#include "os/process.h"

namespace heddle {
namespace {

constexpr int kExplainWaitAfterMs = 1000;

std::atomic<int> cancelled_by = SIGTERM;

// With a login, what is missing on this machine may well be on the nodes.
Result<> check_submitted_paths(const Options& options, const JobDocument& job) {
  if (options.no_check) return {};
  Result<> found = job.check_paths();
  if (found || !find_login(options.dir).value_or(std::nullopt)) return found;
  print_note(
      compose("on this machine, {}; the nodes cannot be checked from here", found.error().cause));
  return {};
}

Result<Json> submit(Client& client, const JobDocument& job) {
  Result<Json> admitted = client.send("POST", "/jobs", job.json());
  if (!admitted && admitted.error().code == ErrorCode::kInvalid) {
    return fail(job.locate(admitted.error()));
  }
  if (!admitted) return admitted;
  print_warnings(*admitted);
  if (admitted->value("placed_by_rule", false)) {
    print_note(compose("a placement rule put job {} in queue {}", cell(admitted->at("id")),
                       quote(cell(admitted->at("queue")))));
  }
  return admitted;
}

// Runs beside the thread that prints, which a slow reader can block for any length of time. It says
// why the job is slow to start. A first signal cancels the job, a second skips the grace, and a
// third stops waiting.
void attend(const Options& options, const std::string& id, const Fd& signals) {
  const auto call = [&](std::string_view method, const std::string& route,
                        const Json& body) -> Result<Json> {
    return TRY(Client::connect(options.dir)).send(method, "/jobs/" + id + route, body);
  };
  pollfd watched{.fd = signals.get(), .events = POLLIN};
  if (::poll(&watched, 1, kExplainWaitAfterMs) == 0) {
    const Result<Json> job = call("GET", "", Json::object());
    if (job && job->at("state") == "pending" && !job->at("why").is_null()) {
      print_note(compose("job {} is waiting: {}", id, cell(job->at("why"))));
    }
  }
  for (int count = 0;;) {
    ::poll(&watched, 1, -1);
    const int signal = take_signal(signals);
    if (signal == 0) continue;
    cancelled_by = signal;
    if (++count == 3) ::_exit(kSignalStatusBase + signal);
    if (count == 1) print_note("cancelling; press Ctrl-C again to skip the grace");
    if (const Result<Json> sent = call("POST", "/cancel", {{"now", count > 1}}); !sent) {
      print_error(sent.error());
      print_note(compose("job {0} was not cancelled; run `heddle cancel {0}`", id));
      ::_exit(kErrorStatus);
    }
  }
}

Result<int> follow(Client& client, const std::string& path, LogPrinter printer) {
  const Result<Json> job = printer.print_all(client);
  if (!job && job.error().place.starts_with("standard ")) {
    // Nobody reads the output any more, as in `heddle run -- yes | head`.
    TRY(client.send("POST", path + "/cancel", Json::object()));
    if (job.error().code != ErrorCode::kNoSpace) return kSignalStatusBase + SIGPIPE;
  }
  if (!job) return fail(job.error());
  if (job->at("state") == "succeeded") return 0;
  print_note(outcome_text(*job));
  if (job->at("state") == "failed") return job->at("failure").at("exit_status").get<int>();
  return kSignalStatusBase + cancelled_by;
}

}  // namespace

Result<int> submit_command(const Options& options) {
  const JobDocument job = TRY(JobDocument::build(options));
  TRY(check_submitted_paths(options, job));
  Client client = TRY(Client::connect(options.dir));
  const Json admitted = TRY(submit(client, job));
  return options.json ? print_json(admitted) : print(cell(admitted.at("id")) + "\n");
}

Result<int> run_command(const Options& options) {
  const JobDocument job = TRY(JobDocument::build(options));
  if (const Result<> found = check_submitted_paths(options, job); !found) {
    if (found.error().code == ErrorCode::kInvalid) return fail(found.error());
    print_error(found.error());
    return found.error().code == ErrorCode::kNotFound ? kNotFoundStatus : kCannotStartStatus;
  }
  Client client = TRY(Client::connect(options.dir));

  // From here on a signal waits for us, so that no job is left behind by an early Ctrl-C.
  Fd signals = catch_signals({SIGINT, SIGTERM});
  std::signal(SIGPIPE, SIG_IGN);
  const std::string id = cell(TRY(submit(client, job)).at("id"));
  std::thread(attend, options, id, std::move(signals)).detach();
  const std::string path = "/jobs/" + id;
  std::int64_t tasks = 0;
  for (const GroupSpec& group : job.spec().groups) tasks += group.count;
  return follow(client, path, LogPrinter(path + "/logs?follow=true", tasks, options.prefix));
}

}  // namespace heddle
