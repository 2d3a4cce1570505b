// `heddle top`.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/text.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/output.h"
#include "client/client.h"
#include "codec/fields.h"

namespace heddle {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kClearScreen = "\x1b[H\x1b[J";

struct Sample {
  Json jobs;
  Clock::time_point at;
};

Result<Sample> take_sample(Client& client) {
  Json jobs = Json::array();
  TRY(client.each_job("/jobs", /*all=*/false,
                      [&](JsonCursor& json) { jobs.push_back(Json::parse(json.value())); }));
  return Sample{.jobs = std::move(jobs), .at = Clock::now()};
}

// The running jobs, busiest first, each with the cores that it used between the two samples.
Json measure(const Sample& before, const Sample& after) {
  std::map<std::string, double> spent;
  for (const Json& job : before.jobs) spent[cell(job.at("id"))] = job.at("cpu_seconds");
  Json running = Json::array();
  for (Json job : after.jobs) {
    if (job.at("state") != "running") continue;
    const double seconds =
        std::max(0.0, job.at("cpu_seconds").get<double>() - spent[cell(job.at("id"))]);
    job["used_cores"] = std::round(seconds / to_seconds(after.at - before.at) * 1000) / 1000;
    running.push_back(std::move(job));
  }
  std::ranges::sort(running.get_ref<Json::array_t&>(), {}, [](const Json& job) {
    return std::pair(-job.at("used_cores").get<double>(), job.at("submitted_at").get<double>());
  });
  return running;
}

std::string render(const Json& running) {
  double total = 0;
  for (const Json& job : running) total += job.at("used_cores").get<double>();
  Table table{"ID>",    "NAME",   "USER",   "CLASS",   "SHARES>",
              "TASKS>", "CORES>", "SPLIT>", "MEMORY>", "CPU TIME>"};
  for (const Json& job : running) {
    const double cores = job.at("used_cores");
    table.add({cell(job.at("id")), cell(job.at("name")), cell(job.at("user")), cell(job.at("cpu")),
               job.at("cpu") == "reserved" ? "-" : cell(job.at("cpu_shares")),
               cell(job.at("task_counts").at("running")), compose("{:.2f}", cores),
               compose("{:.1f}%", total > 0 ? 100 * cores / total : 0),
               format_mib(job.at("used_memory_mib")), brief_duration(job.at("cpu_seconds"))});
  }
  return table.render();
}

}  // namespace

Result<int> top_command(const Options& options) {
  const Result<Duration> interval = as_duration(Duration(10))(bytes_to_json(options.interval));
  if (!interval) return fail(inside("--interval", interval.error()));
  const bool live = !options.once && !options.json && ::isatty(STDOUT_FILENO) == 1;
  Client client = TRY(Client::connect(options.dir));
  Sample before = TRY(take_sample(client));
  while (true) {
    if (live || !before.jobs.empty()) std::this_thread::sleep_for(*interval);
    Sample after = TRY(take_sample(client));
    const Json running = measure(before, after);
    if (options.json) return print_json(running);
    if (!live) return print(render(running));
    TRY(print(compose("{}{} running, {} pending. Ctrl-C quits.\n\n{}", kClearScreen,
                      counted(std::ssize(running), "job"), after.jobs.size() - running.size(),
                      render(running))));
    before = std::move(after);
  }
}

}  // namespace heddle
