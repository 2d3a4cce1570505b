#include "sim/recorder.h"

#include "base/text.h"
#include "base/units.h"

namespace heddle::sim {

Recorder::Recorder(const Time& now, const Watchers& watchers) : now_(now), watchers_(watchers) {
  if (watchers.curves) curves_.emplace();
}

void Recorder::warn(std::string_view subject, std::string_view text) {
  history_.warnings.push_back(
      compose("at {}, {}: {}", format_duration(now_.time_since_epoch()), subject, text));
}

void Recorder::note_submission() {
  if (history_.jobs.empty()) {
    history_.begin = now_;
    history_.offered = {};
  }
  if (curves_) curves_->begin(now_);
}

void Recorder::note_status(JobId id, const JobStatus& status) {
  JobHistory& job = history_.of(id);
  job.state = status.state;
  job.priority = status.priority;
  job.started = status.started;
  if (curves_) {
    curves_->set_waiting(now_, id, job.queue, status.waiting_since ? status.total().left() : 0);
  }
  if (!is_over(status.state)) return;
  job.ended = now_;
  tell("done", [&] { return Json{{"job", job.name}, {"state", name_of(job.state)}}; });
}

void Recorder::note_node(const NodeSpec& node, bool is_up) {
  if (is_up) {
    capacity_ += node.capacity;
  } else {
    capacity_ -= node.capacity;
  }
  if (curves_) curves_->set_capacity(now_, capacity_);
}

void Recorder::note_use(const Job& job, std::uint32_t group, int tasks) {
  mark_activity();
  if (curves_) curves_->add_use(now_, job.spec.queue, job.shape(group), tasks);
}

void Recorder::mark_activity() {
  history_.offered.add(capacity_, now_ - history_.end);
  history_.end = now_;
}

}  // namespace heddle::sim
