// `heddle submit` and `heddle run`.

#include <csignal>

#include "agent/task_process.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/job_document.h"
#include "cli/job_text.h"
#include "cli/log_printer.h"
#include "cli/output.h"
#include "model/text.h"
#include "os/process.h"

namespace heddle {
namespace {

constexpr int kSignalStatusBase = 128;

Result<Json> submit(Client& client, const JobDocument& job) {
  Result<Json> admitted = client.send("POST", "/jobs", job.json());
  if (!admitted && admitted.error().code == ErrorCode::kInvalid) {
    return fail(job.locate(admitted.error()));
  }
  if (admitted) print_warnings(*admitted);
  return admitted;
}

// Follows the job to its end. A first signal cancels it, and a second one skips the grace.
Result<int> follow(Client& client, const std::string& path, LogPrinter printer, const Fd& signals) {
  int signal = 0;
  while (true) {
    const Result<Json> job = printer.print_all(client, signals);
    if (!job && job.error().place.starts_with("standard ")) {
      // Nobody reads the output any more, as in `heddle run -- yes | head`.
      TRY(client.send("POST", path + "/cancel", Json::object()));
      return job.error().code == ErrorCode::kNoSpace ? Result<int>(fail(job.error()))
                                                     : kSignalStatusBase + SIGPIPE;
    }
    if (!job) return fail(job.error());
    if (!job->is_null()) {
      if (job->at("state") == "succeeded") return 0;
      print_note(outcome_text(*job));
      if (job->at("state") == "failed") return job->at("failure").at("exit_status").get<int>();
      return kSignalStatusBase + (signal == 0 ? SIGTERM : signal);
    }
    const bool again = std::exchange(signal, take_signal(signals)) != 0;
    TRY(client.send("POST", path + "/cancel", {{"now", again}}));
    if (!again) print_note("cancelling; press Ctrl-C again to skip the grace");
  }
}

}  // namespace

Result<int> submit_command(const Options& options) {
  const JobDocument job = TRY(JobDocument::build(options));
  if (!options.no_check) TRY(job.check_paths());
  Client client = TRY(Client::connect(options));
  const Json admitted = TRY(submit(client, job));
  return options.json ? print_json(admitted) : print(cell(admitted.at("id")) + "\n");
}

Result<int> run_command(const Options& options) {
  const JobDocument job = TRY(JobDocument::build(options));
  if (const Result<> found = options.no_check ? Result<>() : job.check_paths(); !found) {
    if (found.error().code == ErrorCode::kInvalid) return fail(found.error());
    print_error(found.error());
    return found.error().code == ErrorCode::kNotFound ? kNotFoundStatus : kCannotStartStatus;
  }
  Client client = TRY(Client::connect(options));

  // From here on a signal waits for us, so that no job is left behind by an early Ctrl-C.
  const Fd signals = catch_signals({SIGINT, SIGTERM});
  std::signal(SIGPIPE, SIG_IGN);
  const std::string path = "/jobs/" + cell(TRY(submit(client, job)).at("id"));
  std::int64_t tasks = 0;
  for (const GroupSpec& group : job.spec().groups) tasks += group.count;
  return follow(client, path, LogPrinter(path + "/logs?follow=true", tasks, options.prefix),
                signals);
}

}  // namespace heddle
