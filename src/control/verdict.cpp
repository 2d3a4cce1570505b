#include "control/verdict.h"

#include "model/signals.h"
#include "model/text.h"
#include "model/units.h"

namespace heddle {
namespace {

// A loss uses no retry, but a task that is lost whenever it starts must not run for ever.
constexpr Duration kFalseStartWithin = std::chrono::seconds(10);
constexpr std::int64_t kMostFalseStarts = 100;

constexpr int kGivenUpStatus = 125;
constexpr int kTimeLimitStatus = 124;  // As timeout(1).
constexpr int kSignalStatusBase = 128;
constexpr int kOutOfMemoryStatus = 137;

// A task that ended by itself keeps its true result, even with an order to stop on its way.
EndReason find_reason(const Attempt& attempt) {
  if (attempt.outcome.out_of_memory) return EndReason::kOutOfMemory;
  if (attempt.outcome.interrupted) return attempt.reason.value_or(EndReason::kNodeLost);
  return EndReason::kExited;
}

std::string tell(const Job& job, EndReason reason, const Attempt& attempt) {
  const Outcome& outcome = attempt.outcome;
  switch (reason) {
    case EndReason::kOutOfMemory:
      return compose(
          "was killed for lack of memory: its limit is {} and its peak was {}; "
          "ask for more with --memory or the group's memory key",
          format_mib(job.shape(attempt.group).memory_mib), format_size(outcome.peak_memory_bytes));
    case EndReason::kTimeLimit:
      return compose("was stopped at its time limit of {}; raise time_limit to give it longer",
                     format_duration(job.spec.time_limit.value_or(Duration::zero())));
    case EndReason::kPreempted: return "was preempted";
    case EndReason::kCancelled: return "was cancelled";
    case EndReason::kNodeLost: return "was interrupted on its node, which uses no retry";
    case EndReason::kExited: break;
  }
  if (outcome.signal) {
    return compose("was killed by signal {} ({})", *outcome.signal, signal_name(*outcome.signal));
  }
  return compose("exited with status {}", outcome.exit_code.value_or(0));
}

}  // namespace

void judge(const Job& job, bool job_cancelled, Attempt& attempt) {
  const Outcome& outcome = attempt.outcome;
  const EndReason reason = find_reason(attempt);
  attempt.reason = reason;
  attempt.message = tell(job, reason, attempt);
  if (!outcome.note.empty()) attempt.message += ": " + outcome.note;

  const bool false_start =
      reason == EndReason::kNodeLost && outcome.ended < attempt.started + kFalseStartWithin;
  attempt.false_starts = false_start ? attempt.false_starts + 1 : 0;

  const bool own_fault = reason == EndReason::kExited || reason == EndReason::kOutOfMemory ||
                         reason == EndReason::kTimeLimit;
  if (reason == EndReason::kExited && outcome.exit_code == 0) {
    attempt.state = State::kSucceeded;
  } else if (own_fault) {
    ++attempt.failures;
    const bool again = !job_cancelled && attempt.failures <= job.spec.retries;
    attempt.state = again ? State::kPending : State::kFailed;
  } else if (attempt.false_starts == kMostFalseStarts) {
    attempt.state = State::kFailed;
    attempt.message += compose("; after {} such starts in a row it was given up", kMostFalseStarts);
  } else {
    attempt.state = job_cancelled ? State::kCancelled : State::kPending;
  }
}

Failure failure_of(const Job& job, const Attempt& attempt) {
  const Outcome& outcome = attempt.outcome;
  int status = outcome.exit_code.value_or(kSignalStatusBase + outcome.signal.value_or(0));
  if (attempt.reason == EndReason::kOutOfMemory) status = kOutOfMemoryStatus;
  if (attempt.reason == EndReason::kTimeLimit) status = kTimeLimitStatus;
  if (attempt.reason == EndReason::kNodeLost) status = kGivenUpStatus;
  return {.exit_status = status,
          .message = compose("task {}.{} {}", job.spec.groups.at(attempt.group).name, attempt.index,
                             attempt.message)};
}

}  // namespace heddle
