#include "core/report/failure_causes.h"

#include <algorithm>
#include <functional>

#include "core/lifecycle/rules/verdict.h"

namespace heddle {
namespace {

// An attempt's own message has its peak of memory, which would make each a cause of its own.
std::string common_message(const Job& job, const Attempt& attempt) {
  if (attempt.reason != EndReason::kOutOfMemory) return attempt.message.str();
  return "was killed for lack of memory: its limit is " +
         format_mib(job.shape(attempt.sized_as()).memory_mib);
}

}  // namespace

void FailureCauses::add(const Job& job, const Attempt& attempt) {
  if (attempt.state != State::kFailed) return;
  ++count_;
  const std::string message = common_message(job, attempt);
  if (by_message_.size() == kMostCauses && !by_message_.contains(message)) return;
  FailureCause& cause = by_message_[message];
  if (cause.count == 0) {
    cause = {.reason = attempt.reason,
             .exit_status = failure_of(job, attempt).exit_status,
             .message = message,
             .node = attempt.node};
  }
  ++cause.count;
  if (cause.node != attempt.node) cause.node.clear();
  cause.tasks.emplace(attempt.group, attempt.index);
  if (cause.tasks.size() > kMostTasksNamed) cause.tasks.erase(std::prev(cause.tasks.end()));
}

std::vector<FailureCause> FailureCauses::commonest_first() const {
  std::vector<FailureCause> causes;
  causes.reserve(by_message_.size());
  for (const auto& [message, cause] : by_message_) causes.push_back(cause);
  std::ranges::stable_sort(causes, std::greater(), &FailureCause::count);
  return causes;
}

}  // namespace heddle
