#include "core/lifecycle/state/job_counts.h"

#include <algorithm>

#include "base/text.h"

namespace heddle {

void JobCounts::add(const Ledger& ledger, QueueId leaf, const std::string& user,
                    std::int64_t more) {
  for (const QueueId id : ledger.queue(leaf).lineage) {
    const QueueSpec& queue = ledger.cluster.at(id);
    if (queue.max_jobs) in_all_.add(id, more);
    if (queue.user_max_jobs) by_user_.add({id, user}, more);
  }
}

Result<> JobCounts::check(const Ledger& ledger, QueueId leaf, const std::string& user,
                          std::optional<QueueId> from) const {
  const auto too_many = [](const std::string& who, const char* key, std::int64_t most,
                           std::int64_t held) {
    return fail({.code = ErrorCode::kConflict,
                 .place = "queue",
                 .cause = compose("{} may have {} ({}) and has {}", who,
                                  counted(most, "unfinished job"), key, held),
                 .remedy = "try again when one has ended, or choose another queue"});
  };
  for (const QueueId id : ledger.queue(leaf).lineage) {
    if (from && std::ranges::count(ledger.queue(*from).lineage, id) > 0) break;
    const QueueSpec& queue = ledger.cluster.at(id);
    if (queue.max_jobs && in_all_.of(id) >= *queue.max_jobs) {
      return too_many("queue " + quote(queue.path), "max_jobs", *queue.max_jobs, in_all_.of(id));
    }
    if (queue.user_max_jobs && by_user_.of({id, user}) >= *queue.user_max_jobs) {
      return too_many(compose("user {} in queue {}", quote(user), quote(queue.path)),
                      "user_max_jobs", *queue.user_max_jobs, by_user_.of({id, user}));
    }
  }
  return {};
}

}  // namespace heddle
