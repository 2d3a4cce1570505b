#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/agents.h"
#include "sim/settings.h"

namespace heddle::sim {

// Stands in for users and administrators: applies each step of a workload when it is due. It owns
// the place in the workload, and the settings and nodes as the steps have left them.
class StepPlayer {
 public:
  // Brings every node up.
  StepPlayer(const Time& now, const Workload& workload, Settings settings, Control& control,
             Masters& masters, Agents& agents, Recorder& recorder);

  [[nodiscard]] std::optional<Time> next_step() const {
    return step_ ? std::optional(step_->at) : std::nullopt;
  }
  // Returns how many of them ask for a snapshot, which is taken once the instant is over.
  int apply_due_steps();

  [[nodiscard]] std::size_t steps_taken() const { return steps_taken_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }

 private:
  void fetch_step();
  void apply(Submit submit);
  void apply(const Cancel& cancel);
  void apply(const SetJob& set);
  void apply(const SetQueue& set);
  void apply(const SetNode& set);
  void apply(TakeSnapshot /*step*/) { ++snapshots_wanted_; }
  std::optional<JobId> find_unfinished(std::string_view event, const std::string& name);

  const Time& now_;
  const Workload& workload_;
  Settings settings_;
  Control& control_;
  Masters& masters_;
  Agents& agents_;
  Recorder& recorder_;
  std::optional<Step> step_;  // The next one.
  std::size_t steps_taken_ = 0;
  int snapshots_wanted_ = 0;
  std::vector<bool> is_up_;
  std::map<std::string, JobId> ids_;
};

}  // namespace heddle::sim
