#include "sim/played.h"

#include "sim/scenario_reader.h"
#include "sim/simulation.h"
#include "sim/summary.h"
#include "support/scratch.h"

namespace heddle::testing {
namespace {

// A task starts only while it does not run, and all else happens to it only while it does.
void check_causal_order(const std::vector<Json>& events) {
  std::map<std::string, bool> is_warned;  // Of the tasks that run.
  for (const Json& each : events) {
    if (!each.contains("index")) continue;
    const std::string task = Json{each["job"], each["group"], each["index"]}.dump();
    const std::string event = each["event"];
    if (is_warned.contains(task) == (event == "start") ||
        (event == "preempt" && !is_warned[task])) {
      throw std::runtime_error("this event is out of order: " + each.dump());
    }
    is_warned[task] = event == "notice";
    if (event != "start" && event != "notice") is_warned.erase(task);
  }
}

}  // namespace

Played::Played(std::string_view toml) {
  const sim::Scenario scenario = must(sim::read_scenario(must(parse_toml(toml, "s.toml"))));
  const auto keep = [&](Time at, std::string_view event, const Json& fields) {
    events.push_back(fields);
    events.back().update({{"t", to_seconds(at.time_since_epoch())}, {"event", event}});
  };
  history = sim::simulate(scenario.workload, scenario.settings,
                          {.on_event = keep, .on_snapshot = keep, .audit = true});
  summary = sim::summarize(history);
  check_causal_order(events);
}

std::vector<double> Played::times(std::string_view event, std::string_view job) const {
  std::vector<double> found;
  for (const Json& each : events) {
    if (each.value("event", "") == event && each.value("job", "") == job) {
      found.push_back(each.at("t"));
    }
  }
  return found;
}

std::vector<std::string> Played::nodes(std::string_view event, std::string_view job) const {
  std::vector<std::string> found;
  for (const Json& each : all(event)) {
    if (each.value("job", "") == job) found.push_back(each.at("node"));
  }
  return found;
}

std::vector<Json> Played::all(std::string_view event) const {
  std::vector<Json> found;
  for (const Json& each : events) {
    if (each.value("event", "") == event) found.push_back(each);
  }
  return found;
}

std::vector<std::string> Played::story() const {
  std::vector<std::string> lines;
  lines.reserve(events.size());
  for (const Json& each : events) {
    lines.push_back(
        compose("{} {} {}", each.value("t", 0.0), each.value("event", ""), each.value("job", "-")));
  }
  return lines;
}

const Json& Played::queue(double t, const std::string& path) const {
  return snapshot(t).at("queues").at(path);
}

const Json& Played::job(double t, const std::string& name) const {
  return snapshot(t).at("jobs").at(name);
}

std::string Played::why(double t, const std::string& name) const {
  const Json& text = job(t, name).at("why");
  return text.is_null() ? "" : text.get<std::string>();
}

const Json& Played::snapshot(double t) const {
  for (const Json& each : events) {
    if (each.at("event") == "snapshot" && each.at("t") == t) return each;
  }
  throw std::runtime_error(compose("there is no snapshot at {}", t));
}

}  // namespace heddle::testing
