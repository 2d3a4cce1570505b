// `heddle submit` and `heddle run`.

#include <poll.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "agent/supervisor/task_process.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/attached/input_feeder.h"
#include "cli/attached/latest_output.h"
#include "cli/commands/commands.h"
#include "cli/job_document.h"
#include "cli/log_printer.h"
#include "cli/output.h"
#include "cli/summary_text.h"
#include "client/client.h"
#include "os/process.h"

namespace heddle {
namespace {

constexpr int kExplainWaitAfterMs = 1000;
constexpr Duration kAttachAgainAfter{1000};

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

Result<Json> submit(Client& client, const JobDocument& job, const std::string& query = "") {
  Result<Json> admitted = client.send("POST", "/jobs" + query, job.json());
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

// Keeps a request open, by which the daemon knows that we are here while nobody reads our output.
void stay_attached(const Options& options, const std::string& id) {
  while (true) {
    Result<Client> client = Client::connect(options.dir);
    if (client && client->get("/jobs/" + id + "/attachment")) return;
    std::this_thread::sleep_for(kAttachAgainAfter);
  }
}

// The reader of a pipe may write to the terminal at any moment.
bool is_output_piped() {
  struct stat facts{};
  return ::fstat(STDOUT_FILENO, &facts) == 0 &&
         (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode));
}

// Runs beside the thread that prints, which a slow reader can block for any length of time. It says
// why the job is slow to start, and starts the progress line. A first signal cancels the job, a
// second skips the grace, and a third stops waiting.
void attend(const Options& options, const std::string& id, const Fd& signals,
            const std::shared_ptr<ProgressLine>& progress, bool is_typed_into) {
  const auto call = [&](std::string_view method, const std::string& route,
                        const Json& body) -> Result<Json> {
    return TRY(Client::connect(options.dir)).send(method, "/jobs/" + id + route, body);
  };
  pollfd watched{.fd = signals.get(), .events = POLLIN};
  const bool is_undisturbed = ::poll(&watched, 1, kExplainWaitAfterMs) == 0;
  std::thread(stay_attached, options, id).detach();
  if (is_undisturbed) {
    const Result<Json> job = call("GET", "", Json::object());
    if (job && job->at("state") == "pending" && !job->at("why").is_null()) {
      print_note(compose("job {} is waiting: {}", id, cell(job->at("why"))));
    }
    if (!is_output_piped()) {
      progress->follow({.path = "/jobs/" + id, .only_while_pending = is_typed_into});
    }
  }
  for (int count = 0;;) {
    ::poll(&watched, 1, -1);
    const int signal = take_signal(signals);
    if (signal == 0) continue;
    cancelled_by = signal;
    if (++count == 3) ::_exit(kSignalStatusBase + signal);
    progress->end();
    if (count == 1) print_note("cancelling; press Ctrl-C again to skip the grace");
    if (const Result<Json> sent = call("POST", "/cancel", {{"now", count > 1}}); !sent) {
      print_error(sent.error());
      print_note(compose("job {0} was not cancelled; run `heddle cancel {0}`", id));
      ::_exit(kErrorStatus);
    }
  }
}

// `feeder` is null if the job has no input.
Result<int> follow(Client& client, const std::string& path, LogPrinter printer, bool is_gang,
                   InputFeeder* feeder) {
  LatestOutput latest(is_gang);
  printer.attach(latest, [feeder](const Json& attempt) {
    if (feeder == nullptr) return;
    const Json& read = attempt.at("input_bytes");
    feeder->note_attempt_end(
        read.is_null() ? std::nullopt : std::optional(read.get<std::int64_t>()),
        /*runs_again=*/attempt.at("state") == "pending");
  });
  const Result<Json> job = printer.print_all(client);
  if (!job && job.error().place.starts_with("standard ")) {
    // Nobody reads the output any more, as in `heddle run -- yes | head`.
    TRY(client.send("POST", path + "/cancel", Json::object()));
    if (job.error().code != ErrorCode::kNoSpace) return kSignalStatusBase + SIGPIPE;
  }
  if (!job) return fail(job.error());
  const bool has_succeeded = job->at("state") == "succeeded";
  if (feeder != nullptr) TRY(feeder->finish(has_succeeded));
  if (has_succeeded) {
    if (const std::optional<Error> flaw = latest.find_flaw()) return fail(*flaw);
    return 0;
  }
  tell_of_failure(client, *job);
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
  std::int64_t tasks = 0;
  for (const GroupSpec& group : job.spec().groups) tasks += group.count;
  std::optional<InputSource> input = tasks == 1 ? InputSource::find() : std::nullopt;
  Client client = TRY(Client::connect(options.dir));

  // From here on a signal waits for us, so that no job is left behind by an early Ctrl-C.
  Fd signals = catch_signals({SIGINT, SIGTERM});
  std::signal(SIGPIPE, SIG_IGN);
  const std::string id = cell(
      TRY(submit(client, job, compose("?attached=true&input={}", input.has_value()))).at("id"));
  const auto progress = std::make_shared<ProgressLine>(options.dir);
  const bool is_typed_into = input && ::isatty(STDIN_FILENO) == 1;
  std::thread(attend, options, id, std::move(signals), progress, is_typed_into).detach();
  const std::string path = "/jobs/" + id;
  std::shared_ptr<InputFeeder> feeder;
  if (input) {
    feeder = std::make_shared<InputFeeder>(*std::move(input), options.dir, path);
    feeder->start();
  }
  LogPrinter printer(path + "/logs?follow=true&attached=true", tasks, options.prefix);
  printer.make_way_for(*progress);
  return follow(client, path, std::move(printer), job.spec().gang, feeder.get());
}

}  // namespace heddle
