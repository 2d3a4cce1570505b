#include "core/lifecycle/rules/priority.h"

#include "base/text.h"
#include "core/lifecycle/access.h"

namespace heddle {

Result<std::int64_t> grant_priority(const QueueSpec& queue, const User& caller,
                                    std::optional<std::int64_t> asked, Warnings& warnings) {
  const QueueRules& rules = queue.rules;
  const PriorityGrant* grant = nullptr;
  for (const PriorityGrant& entry : rules.priority_acl) {
    if (is_named_in(entry.who, caller) && (grant == nullptr || entry.max > grant->max)) {
      grant = &entry;
    }
  }
  const std::int64_t usual = grant == nullptr
                                 ? rules.default_priority
                                 : grant->default_priority.value_or(rules.default_priority);
  const std::int64_t priority = std::min(asked.value_or(usual), rules.max_priority);
  if (asked > priority) {
    warnings.push_back(compose("priority {} is lowered to {}, the max_priority of queue {}", *asked,
                               priority, quote(queue.path)));
  }
  // Whom the list leaves out may still have the queue's default.
  const std::int64_t allowed = grant == nullptr ? rules.default_priority : grant->max;
  if (rules.priority_acl.empty() || priority <= allowed) return priority;
  return fail(
      {.code = ErrorCode::kForbidden,
       .place = "priority",
       .cause = compose("the priority_acl of queue {} allows {} at most {}, not {}",
                        quote(queue.path), quote(caller.name), allowed, priority),
       .remedy = compose("ask for {} or less, or have an administrator allow more", allowed)});
}

}  // namespace heddle
