#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/lifecycle/control.h"
#include "sim/workload.h"

namespace heddle::sim {

// Stands in for the masters of YARN applications. Each asks for workers as its script says, asks
// again for what a stopped worker left undone, and ends once its own time is up and all have run.
// One that is itself stopped starts its script over.
class Masters {
 public:
  struct Turn {
    bool has_acted = false;
    std::vector<std::pair<AttemptId, bool>> ending;  // Masters, and whether each has failed.
    std::vector<std::pair<JobId, Error>> refusals;
  };

  explicit Masters(Control& control) : control_(control) {}

  // For the spec of a job with a script: its master is never given up for silence.
  static MasterSpec patient_master();
  // Whether a round's wish to be woken is only for such a master's silence.
  [[nodiscard]] bool is_only_for_silence(Time wake_at) const;

  void add(JobId id, std::shared_ptr<const MasterScript> script);
  void remove(JobId id);

  // Of a round's attempts, launches the workers that got room. If any did, the next round must
  // follow at once, and starts them.
  bool launch_granted(const std::vector<Attempt>& attempts);
  // Returns what a worker does. A master has no end of its own: a Turn gives it.
  std::optional<Run> note_start(Time now, const Launch& launch);
  void note_end(Time now, AttemptId id, bool is_done);

  [[nodiscard]] std::optional<Time> next_turn() const;
  Turn take_turn(Time now);

 private:
  struct Worker {
    std::size_t group = 0;  // In the script.
    Run run;
    Time started;
  };

  // One attempt of a master.
  struct Life {
    Time started;
    std::size_t workers_asked = 0;
    std::map<std::size_t, std::deque<Run>> wanted;  // By group. None is empty.
    std::set<std::size_t> to_ask;                   // Groups of which more are wanted now.
    std::map<std::uint64_t, Worker> running;        // By serial.
  };

  struct Application {
    std::shared_ptr<const MasterScript> script;
    Life life;
    std::optional<Time> turn_at;
  };

  void plan_turn(JobId id, std::optional<Time> when);
  void ask(Time now, JobId id, Turn& turn);
  void end_or_wait(Time now, AttemptId master, Turn& turn);

  Control& control_;
  std::map<JobId, Application> applications_;
  std::set<std::pair<Time, JobId>> turns_;
};

}  // namespace heddle::sim
