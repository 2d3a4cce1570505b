#include <unistd.h>

#include <algorithm>

#include <chrono>
#include <string>

#include "base/text.h"
#include "base/time.h"
#include "cli/commands/commands.h"
#include "cli/history_reader.h"
#include "cli/output.h"
#include "codec/json_values.h"
#include "config/cluster_config.h"
#include "config/from_yarn/files/xml.h"
#include "config/from_yarn/importer.h"
#include "os/files.h"
#include "sim/report/html_report.h"
#include "sim/report/text_report.h"
#include "sim/scenario_reader.h"
#include "sim/simulation.h"
#include "sim/traces/replay.h"
#include "sim/traces/trace_format.h"

namespace heddle {
namespace {

// A progress bar on standard error. It appears only once a run has lasted, and erases itself.
class SimProgress {
 public:
  explicit SimProgress(std::string label);
  SimProgress(const SimProgress&) = delete;
  ~SimProgress();

  // `done` is from 0 to 1.
  void show(double done);

 private:
  std::string label_;
  std::chrono::steady_clock::time_point began_;
  std::chrono::steady_clock::time_point next_draw_;
  bool is_drawn_ = false;
};

constexpr Duration kBarAppearsAfter{500};
constexpr Duration kBarRedrawnEvery{100};
constexpr std::size_t kBarWidth = 30;

void replace_line(std::string_view text) {
  std::ignore = write_all(STDERR_FILENO, compose("\r{}\x1b[K", text), "");
}

SimProgress::SimProgress(std::string label)
    : label_(std::move(label)),
      began_(std::chrono::steady_clock::now()),
      next_draw_(began_ + kBarAppearsAfter) {}

SimProgress::~SimProgress() {
  if (is_drawn_) replace_line("");
}

void SimProgress::show(double done) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_ || done <= 0) return;
  next_draw_ = now + kBarRedrawnEvery;
  is_drawn_ = true;
  const std::string filled(static_cast<std::size_t>(done * kBarWidth), '#');
  replace_line(compose("{} [{:<{}}] {:3.0f}%, about {} left", label_, filled, kBarWidth, done * 100,
                       brief_duration(to_seconds(now - began_) * (1 - done) / done)));
}

constexpr std::size_t kSimOutputChunk = std::size_t{64} * 1024;
constexpr std::int64_t kMostReplayedRecords = 10'000'000;

Result<> check_sim_flags(const Options& options) {
  if (options.history && (options.scenario || options.trace)) {
    return invalid(compose("--history cannot go with a {}", options.trace ? "trace" : "scenario"),
                   "to try a config on the history, give it as --compare or --config");
  }
  if (options.since && !options.history) {
    return invalid("--since is for the cluster's history", "add --history");
  }
  if (!options.history && options.scenario.has_value() == options.trace.has_value()) {
    return invalid(
        options.trace ? "there is both a scenario and a trace" : "there is nothing to play",
        "give one of SCENARIO.toml, --history, or --trace FILE with its queues in --config");
  }
  if (options.events && (options.json || options.compare)) {
    return invalid(compose("--events cannot go with {}", options.json ? "--json" : "--compare"),
                   options.json ? "choose the events or the summary"
                                : "for the events under the other file, give it as --config");
  }
  if (options.cores && !options.trace) {
    return invalid("--cores is for a trace",
                   options.history ? "the history is replayed on the present nodes"
                                   : "size a scenario's cluster with its [[node]] tables");
  }
  return {};
}

Result<std::optional<std::int64_t>> read_cores_flag(const Options& options) {
  if (!options.cores) return std::nullopt;
  const auto cores = parse_number<std::int64_t>(*options.cores);
  if (cores > 0 && cores <= sim::kMostTraceCores) return cores;
  return fail({.place = "--cores",
               .cause = quote(*options.cores) + " is not a number of cores",
               .remedy = compose("write a whole number from 1 to {}", sim::kMostTraceCores)});
}

Result<ReplayInput> load_history(const Options& options) {
  const Duration since =
      options.since
          ? TRY(inside("--since", as_duration(Duration(1))(bytes_to_json(*options.since))))
          : kUsualHistorySpan;
  Client client = TRY(Client::connect(options.dir));
  return fetch_history(client, since, kMostReplayedRecords);
}

Result<sim::Scenario> load_scenario(const std::string& path) {
  Result<TomlFile> file = load_toml(path, kMaxConfigBytes);
  if (file) return sim::read_scenario(*file);
  if (path.ends_with(".swf") || path.ends_with(".gz")) {
    file.error().remedy = "if it is a log of jobs, put --trace in front of it";
  }
  return fail(file.error());
}

Result<sim::Settings> load_sim_settings(const std::string& path) {
  std::string content = TRY(read_file(path, kMaxConfigBytes + 1));
  if (importer::looks_like_xml(content)) {
    importer::Imported imported = TRY(importer::import_texts({{path, std::move(content)}}));
    for (const std::string& line : importer::report_lines(imported.notes)) print_note(line);
    content = std::move(imported.toml);
  }
  return sim::Settings::load(TRY(parse_toml(content, path, kMaxConfigBytes)));
}

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

class SimCommand {
 public:
  explicit SimCommand(const Options& options) : options_(options) {}

  Result<int> run() {
    TRY(read_inputs());
    const Fd page =
        options_.html ? TRY(open_file(*options_.html, O_WRONLY | O_CREAT | O_TRUNC, 0666)) : Fd();
    const bool for_people = !options_.events && !options_.json;
    if (!scenario_ && for_people) {
      write(describe_source() + "\n");
    } else if (trace_ && trace_->cores_are_peak) {
      print_note(compose("the machine is taken to have {}, the recorded peak; --cores sets it",
                         counted(trace_->cores, "core")));
    }
    std::vector<SimResult> results;
    results.reserve(configs_.size());
    for (const Config& config : configs_) results.push_back(play(config));
    if (for_people) write(render_results(results));
    if (options_.json) {
      Json summary = results[0].summary;
      if (trace_) summary["trace"] = sim::summarize_trace(*trace_);
      if (replayed_) summary["history"] = replayed_->replay.summary();
      if (options_.compare) summary["compare"] = results[1].summary;
      write(write_json(summary, 2) + "\n");
    }
    flush();
    if (options_.html) {
      const SimHeading heading{.title = title(), .source = describe_source(), .notes = notes_};
      TRY(write_all(page.get(), render_html(heading, results), *options_.html));
    }
    return status_;
  }

 private:
  struct Config {
    std::string label;
    sim::Settings settings;
  };

  // All of them, so that no mistake is found only after a long run.
  Result<> read_inputs() {
    Config first;
    if (options_.scenario) {
      scenario_ = TRY(load_scenario(*options_.scenario));
      notes_ = scenario_->warnings;
      first = {.label = base_name(*options_.scenario), .settings = scenario_->settings};
    } else if (options_.history) {
      replayed_ = TRY(load_history(options_));
      notes_ = replayed_->replay.assumptions();
      first = {.label = "current", .settings = replayed_->in_force};
    } else {
      first = {.label = "easy", .settings = TRY(sim::Settings::read(Json::object()))};
      first.settings = TRY(first.settings.with_policy(sim::Preset::kEasy));
    }
    for (const std::string& note : notes_) print_note("warning: " + note);
    if (options_.config) first = TRY(load_config(*options_.config));
    if (options_.policy) {
      const sim::Preset preset =
          TRY(inside("--policy", as_choice<sim::Preset>(bytes_to_json(*options_.policy))));
      first = {.label = *options_.policy, .settings = TRY(first.settings.with_policy(preset))};
    }
    configs_.push_back(std::move(first));
    if (options_.compare) {
      configs_.push_back(TRY(load_config(*options_.compare)));
      if (configs_[0].label == configs_[1].label) configs_[1].label = *options_.compare;
    }
    if (options_.trace) {
      trace_ = TRY(sim::read_trace(*options_.trace, TRY(read_cores_flag(options_))));
    }
    return {};
  }

  [[nodiscard]] std::string title() const {
    if (replayed_) return "The cluster's history";
    return base_name(options_.scenario.value_or(options_.trace.value_or("")));
  }

  [[nodiscard]] std::string describe_source() const {
    if (replayed_) return render_history(replayed_->replay.summary());
    return trace_ ? render_trace(options_.trace.value_or(""), sim::summarize_trace(*trace_)) : "";
  }

  [[nodiscard]] Result<Config> load_config(const std::string& path) const {
    Config config{.label = base_name(path), .settings = TRY(load_sim_settings(path))};
    const ClusterSpec& cluster = config.settings.cluster();
    if (replayed_) TRY(inside(path, replayed_->replay.check(cluster)));
    if (scenario_) TRY(inside(path, check_resource_count(cluster, scenario_->workload.nodes)));
    return config;
  }

  SimResult play(const Config& config) {
    SimResult result = result_of(config.label, simulate_with_progress(config));
    Warnings warnings = result.warnings;
    // The report for people lists these. A scenario may well be meant to end with jobs waiting.
    if (options_.json && (replayed_ || !result.rejections.empty())) {
      Warnings unplayed = warn_of_unplayed(result);
      if (!replayed_) unplayed.resize(1);
      std::ranges::move(unplayed, std::back_inserter(warnings));
    }
    const std::string under = options_.compare ? compose("under {}, ", config.label) : "";
    for (const std::string& text : warnings) print_note(compose("warning: {}{}", under, text));
    if (trace_) {  // A replay leaves memory out.
      result.summary.erase("memory_utilization");
      for (Json& queue : result.summary.at("queues")) queue.erase("memory_utilization");
      result.curves.gauges.erase(sim::Gauge::kMemoryMib);
    }
    return result;
  }

  sim::History simulate_with_progress(const Config& config) {
    sim::Watchers watchers{.curves = options_.html.has_value()};
    if (options_.events) {
      watchers.on_event = watchers.on_snapshot = [&](Time at, auto event, const Json& fields) {
        write(compose("{{\"t\":{},\"event\":\"{}\",{}\n",
                      write_json(plain_number(to_seconds(at.time_since_epoch()))), event,
                      write_json(fields).substr(1)));
      };
    } else if (!options_.json && !options_.compare) {
      watchers.on_snapshot = [&](Time at, auto /*event*/, const Json& snapshot) {
        pending_ += render_snapshot(at, snapshot) + "\n";
      };
    }
    SimProgress progress(printable(config.label));
    const bool events_on_screen = options_.events && ::isatty(STDOUT_FILENO) != 0;
    if (::isatty(STDERR_FILENO) != 0 && !events_on_screen) {
      watchers.on_progress = [&](double done) { progress.show(done); };
    }
    if (scenario_) return sim::simulate(scenario_->workload, config.settings, watchers);
    if (replayed_) {
      return sim::simulate(replayed_->replay.workload(config.settings.cluster()), config.settings,
                           watchers);
    }
    return sim::simulate(sim::replay_of(*trace_, config.settings.cluster()), config.settings,
                         watchers);
  }

  void write(std::string_view text) {
    pending_ += text;
    if (pending_.size() >= kSimOutputChunk) flush();
  }

  void flush() {
    if (status_) status_ = print(pending_);
    pending_.clear();
  }

  const Options& options_;
  std::optional<sim::Scenario> scenario_;
  std::optional<sim::Trace> trace_;
  std::optional<ReplayInput> replayed_;
  Warnings notes_;  // Of the input.
  std::vector<Config> configs_;
  std::string pending_;
  Result<int> status_ = 0;  // The first failure to write.
};

}  // namespace

Result<int> sim_command(const Options& options) {
  TRY(check_sim_flags(options));
  return SimCommand(options).run();
}

}  // namespace heddle
