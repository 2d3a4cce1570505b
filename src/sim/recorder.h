#pragma once

#include <optional>
#include <string_view>

#include "sim/curves.h"
#include "sim/simulation.h"

namespace heddle::sim {

// Owns what a run leaves behind, its History and its curves, and tells the watchers of each event.
// `now` is the simulator's clock.
class Recorder {
 public:
  Recorder(const Time& now, const Watchers& watchers);

  [[nodiscard]] History& history() { return history_; }
  [[nodiscard]] JobHistory& job(JobId id) { return history_.of(id); }
  // Null unless the watchers asked for them.
  [[nodiscard]] CurveRecorder* curves() { return curves_ ? &*curves_ : nullptr; }

  template <class MakeFields>
  void tell(std::string_view event, const MakeFields& make_fields) const {
    if (watchers_.on_event) watchers_.on_event(now_, event, make_fields());
  }
  void warn(std::string_view subject, std::string_view text);

  // The run begins with the first of these, whether or not that job is admitted.
  void note_submission();
  void note_status(JobId id, const JobStatus& status);
  void note_node(const NodeSpec& node, bool is_up);
  // `tasks` is 1 for a start, and -1 for an end.
  void note_use(const Job& job, std::uint32_t group, int tasks);
  // A round that only finds nothing to do does not lengthen the run.
  void mark_activity();

 private:
  const Time& now_;
  const Watchers& watchers_;
  History history_;
  std::optional<CurveRecorder> curves_;
  Resources capacity_;  // Of the nodes that are up.
};

}  // namespace heddle::sim
