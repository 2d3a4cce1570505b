#include "core/report/lifetime.h"

#include "base/text.h"
#include "base/units.h"

namespace heddle {
namespace {

// The queue may have gone or changed since, and YARN's clients may give a time of their own.
std::string origin_of_lifetime(const ClusterView& view, const std::string& path,
                               Duration lifetime) {
  if (const std::optional<QueueId> queue = view.ledger().find_queue(path)) {
    const QueueRules& rules = view.cluster().at(*queue).rules;
    if (rules.max_lifetime == lifetime) return ", the max_lifetime of queue " + quote(path);
    if (rules.default_lifetime == lifetime) return ", the default_lifetime of queue " + quote(path);
  }
  return ", as set by its client or by a queue's max_lifetime or default_lifetime";
}

}  // namespace

std::optional<std::string> explain_end_of_lifetime(const ClusterView& view, const JobRecord& record,
                                                   Time now) {
  const JobStatus& status = record.status;
  const bool is_cancelled =
      is_over(status.state) ? status.state == State::kCancelled : status.cancelling.has_value();
  const bool was_asked_for = status.master && !status.master->cancel_note.empty();
  if (!is_cancelled || was_asked_for || !status.expiry ||
      *status.expiry > status.ended.value_or(now)) {
    return std::nullopt;
  }
  const Duration lifetime = *status.expiry - record.job->submitted;
  return compose("it reached its lifetime of {}{}", format_duration(lifetime),
                 origin_of_lifetime(view, record.job->spec.queue, lifetime));
}

}  // namespace heddle
