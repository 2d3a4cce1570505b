#include "cli/commands/commands.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <new>

#include "api/wire/what_if.h"
#include "base/units.h"
#include "cli/history_reader.h"
#include "cli/output.h"
#include "os/files.h"
#include "sim/report/text_report.h"
#include "sim/simulation.h"

namespace heddle {
namespace {

constexpr std::int64_t kMostWhatIfRecords = 1'000'000;
constexpr rlim_t kWhatIfMemoryBytes = 2 * kGiB;
constexpr int kWhatIfNiceness = 10;

struct WhatIf {
  sim::Settings edited;
  Duration since = kUsualHistorySpan;
};

// It gives way to the daemon, for CPU and for memory, and does not outlive it.
void limit_this_process() {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::setpriority(PRIO_PROCESS, 0, kWhatIfNiceness);
  const rlimit memory{.rlim_cur = kWhatIfMemoryBytes, .rlim_max = kWhatIfMemoryBytes};
  ::setrlimit(RLIMIT_DATA, &memory);
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  if (const Result<Fd> score = open_file("/proc/self/oom_score_adj", O_WRONLY)) {
    std::ignore = write_all(score->get(), "1000", "");
  }
}

// The config is read as TOML alone, and only into Settings, which open no file that it names.
Result<WhatIf> read_what_if() {
  const Json body = TRY(parse_json(TRY(read_rest(Fd(STDIN_FILENO), "the request"))));
  WhatIf what_if;
  std::optional<std::string> toml;
  Fields fields(body);
  fields.read("config", toml, as_bytes);
  fields.read("since", what_if.since, as_duration(Duration(1)));
  TRY(fields.finish());
  if (!toml) {
    return invalid("there is no config to try",
                   R"(send {"config": TEXT}, with the text of GET /config as you have edited it)");
  }
  what_if.edited = TRY(sim::Settings::load(TRY(parse_toml(*toml, "config", kMaxConfigBytes))));
  return what_if;
}

// Where no job started there is no wait, which is not a wait of 0.
Json waits_in(const SimResult& result, const std::string& path) {
  const Json queue = result.summary.at("queues").value(path, Json::object());
  Json waits;
  for (const char* const key : {"jobs", "never_started", "preemptions"}) {
    waits[key] = queue.value(key, Json(0));
  }
  const bool has_waits = waits.at("jobs") != waits.at("never_started");
  for (const char* const key : {"mean_wait_s", "p95_wait_s", "max_wait_s"}) {
    waits[key] = has_waits ? queue.at(key) : Json();
  }
  return waits;
}

Json compare_queues(const std::vector<SimResult>& results) {
  Json rows = Json::array();
  for (const std::string& path : queues_with_jobs(results)) {
    const Json before = waits_in(results[0], path);
    const Json after = waits_in(results[1], path);
    rows.push_back({{"queue", path},
                    {"jobs", std::max(before.at("jobs"), after.at("jobs"))},
                    {"before", before},
                    {"after", after}});
  }
  return rows;
}

Result<std::string> answer_what_if(const std::string& folder) try {
  const WhatIf what_if = TRY(read_what_if());
  Client client = TRY(Client::connect_here(folder));
  const ReplayInput past = TRY(fetch_history(client, what_if.since, kMostWhatIfRecords));
  TRY(inside("config", past.replay.check(what_if.edited.cluster())));

  Warnings warnings;
  std::vector<SimResult> results;
  const auto play = [&](const std::string& label, const sim::Settings& settings) {
    const SimResult& result = results.emplace_back(
        result_of(label, sim::simulate(past.replay.workload(settings.cluster()), settings)));
    for (const Warnings& some : {warn_of_unplayed(result), result.warnings}) {
      for (const std::string& text : some) warnings.push_back(compose("under {}, {}", label, text));
    }
  };
  play("the config in force", past.in_force);
  play("the edited config", what_if.edited);
  std::ranges::move(past.replay.assumptions(), std::back_inserter(warnings));

  Json answer = past.replay.summary();
  answer["queues"] = compare_queues(results);
  answer["before"] = std::move(results[0].summary);
  answer["after"] = std::move(results[1].summary);
  answer["warnings"] = warnings;
  std::string text = write_json(answer) + "\n";
  if (text.size() <= kMostWhatIfAnswerBytes) return text;
  return too_large("with so many queues, the answer would be over the limit of " +
                       format_size(kMostWhatIfAnswerBytes),
                   "use `heddle sim --history`");
} catch (const std::bad_alloc&) {
  return too_large("the replay needs more than its limit of " + format_size(kWhatIfMemoryBytes),
                   "try a shorter span, or use `heddle sim --history`");
}

}  // namespace

int run_what_if_helper(const std::string& folder) {
  limit_this_process();
  const Result<std::string> answer = answer_what_if(folder);
  if (!print(answer ? *answer : write_json(error_to_json(answer.error())))) return 1;
  return answer ? 0 : kWhatIfRefusedStatus;
}

}  // namespace heddle
