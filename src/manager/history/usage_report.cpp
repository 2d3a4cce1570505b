#include "manager/history/usage_report.h"

#include "base/text.h"
#include "core/lifecycle/access.h"

namespace heddle {
namespace {

bool lies_within(std::string_view queue, std::string_view top) {
  return queue == top || (queue.starts_with(top) && queue.substr(top.size()).starts_with('.'));
}

}  // namespace

UsageReport::UsageReport(Manager& manager, User reader, UsageQuery query)
    : manager_(manager), reader_(std::move(reader)), query_(std::move(query)) {
  const ClusterSpec& cluster = manager_.view().cluster();
  sees_all_ = is_admin_of(cluster, reader_, kRootQueue);
  // To look each up by its path would take quadratic time.
  for (std::uint32_t id = 0; !sees_all_ && id < cluster.queues.size(); ++id) {
    if (cluster.queues[id].is_vacant()) continue;
    administered_[cluster.queues[id].path] = is_admin_of(cluster, reader_, QueueId{id});
  }
}

Result<bool> UsageReport::step(Time now) {
  manager_.flush();  // An attempt that has ended is in neither place until its round.
  DayRange days = query_.days;
  days.end = TRY(manager_.store().usage_in(days, std::bind_front(&UsageReport::add, this)));

  UsageSums running;
  const auto cpu_time = [&](AttemptId id) { return manager_.links().usage(id).cpu_time; };
  for (const UsageSpan& span :
       manager_.view().open_usage_spans(now, start_of_day(days.end), cpu_time)) {
    add_usage_span(span, days, running);
  }
  for (const auto& [key, sum] : running) add(key, sum);

  if (std::ssize(rows_) > kMostUsageRows) {
    return too_large(compose("the report would have more than {} rows", kMostUsageRows),
                     "group by fewer keys, or ask for fewer days, one user or one queue");
  }
  query_.days.first = days.end;
  return query_.days.first >= query_.days.end;
}

void UsageReport::add(const UsageKey& key, const UsageSum& sum) {
  if (!query_.user.empty() && key.user != query_.user) return;
  if (!query_.queue.empty() && !lies_within(key.queue, query_.queue)) return;
  if (key.user != reader_.name && !administers(key.queue)) return;
  rows_[{.day = query_.by_day ? key.day : 0,
         .user = query_.by_user ? key.user : "",
         .queue = query_.by_queue ? key.queue : ""}] += sum;
}

bool UsageReport::administers(const std::string& queue) {
  if (sees_all_) return true;
  const auto [known, is_new] = administered_.try_emplace(queue);
  if (is_new) known->second = is_admin_of_path(manager_.view().cluster(), reader_, queue);
  return known->second;
}

}  // namespace heddle
