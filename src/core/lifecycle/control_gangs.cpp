// The part of Control that starts a gang whole, and stops it whole.

#include "core/lifecycle/control.h"

namespace heddle {

// `placements` begins with the gang's. Returns how many those are.
std::size_t Control::start_gang(Time now, std::span<const Placement> placements) {
  LiveJob& live = jobs_.at(placements[0].attempt.job);
  placements = placements.first(static_cast<std::size_t>(live.status.total().count));
  ++live.status.gang->number;
  const auto nodes = std::make_shared<std::vector<std::string>>();
  for (const Placement& placement : placements) {
    nodes->push_back(scheduler_.ledger().nodes[placement.node].spec.name);
  }
  GangPlace place{.nodes = nodes, .first_address = spec_of_node(placements[0].node).address};
  for (const Placement& placement : placements) {
    start(now, placement);
    std::get<Start>(round_.decisions.back()).launch.gang = place;
    ++place.rank;
  }
  return placements.size();
}

// The first member that does not succeed decides what becomes of all, so a gang uses one retry
// however many of its members then fail.
void Control::judge_in_gang(LiveJob& live, Attempt& attempt) {
  GangStatus& gang = *live.status.gang;
  if (attempt.state == State::kSucceeded || live.status.cancelling) return;
  if (gang.fate) {
    const bool failed_too =
        attempt.failures > gang.failures || attempt.reason == EndReason::kExited;
    attempt.failures = gang.failures;
    if (gang.fate == State::kPending) {
      attempt.state = State::kPending;
    } else {
      attempt.state = failed_too ? State::kFailed : State::kCancelled;
    }
    return;
  }
  gang.fate = attempt.state;
  gang.failures = attempt.failures;
  gang.false_starts = attempt.false_starts;
  for (const std::uint64_t serial : live.running.sorted_ids()) {
    RunningAttempt& running = live.running.at(serial);
    const std::optional<Notice>& notice = running.particulars().notice;
    if (running.reason) continue;
    if (!notice || (notice->called_off && attempt.reason != EndReason::kPreempted)) {
      stop(live, running, EndReason::kCancelled);
      continue;
    }
    // It has had its signal, and keeps the rest of its grace.
    running.change_particulars().notice->called_off = false;
    plan_kill(running);
    scheduler_.note_leaving(running.node, running.id);
    save(running);
  }
}

void Control::regroup(JobStatus& status) {
  if (status.gang->fate != State::kPending || status.cancelling || status.total().running > 0) {
    return;
  }
  status.gang->fate.reset();
  for (GroupStatus& group : status.groups) group = {.count = group.count};
}

}  // namespace heddle
