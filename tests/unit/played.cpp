#include "played.h"

#include "sim/scenario_reader.h"
#include "sim/simulation.h"
#include "sim/summary.h"
#include "support/scratch.h"

namespace heddle::testing {

Played::Played(std::string_view toml) {
  const sim::Scenario scenario = must(sim::read_scenario(must(parse_toml(toml, "s.toml"))));
  const auto keep = [&](Time at, std::string_view event, const Json& fields) {
    events.push_back(fields);
    events.back().update({{"t", to_seconds(at.time_since_epoch())}, {"event", event}});
  };
  history = sim::simulate(scenario.workload, scenario.settings,
                          {.on_event = keep, .on_snapshot = keep, .audit = true});
  summary = sim::summarize(history);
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

const Json& Played::snapshot(double t) const {
  for (const Json& each : events) {
    if (each.at("event") == "snapshot" && each.at("t") == t) return each;
  }
  throw std::runtime_error(compose("there is no snapshot at {}", t));
}

}  // namespace heddle::testing
