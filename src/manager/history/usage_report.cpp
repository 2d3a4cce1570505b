#include "manager/history/usage_report.h"

#include <algorithm>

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

std::vector<std::pair<PastUseKey, PastUse>> UsageReport::recent(Time now) {
  std::vector<std::pair<PastUseKey, PastUse>> rows;
  manager_.view().usage().visit([&](const PastUseKey& key, const PastUse& past) {
    const auto& [queue, user] = key;
    if (past.is_blank() || !is_asked_for(queue, user)) return;
    if (user.empty() || may_see(queue, user)) rows.emplace_back(key, past.as_of(now));
  });
  std::ranges::stable_partition(rows, [](const auto& row) { return row.first.first == kRootPath; });
  return rows;
}

void UsageReport::add(const UsageKey& key, const UsageSum& sum) {
  if (!is_asked_for(key.queue, key.user) || !may_see(key.queue, key.user)) return;
  rows_[{.day = query_.by_day ? key.day : 0,
         .user = query_.by_user ? key.user : "",
         .queue = query_.by_queue ? key.queue : ""}] += sum;
}

bool UsageReport::is_asked_for(const std::string& queue, const std::string& user) const {
  return (query_.user.empty() || user == query_.user) &&
         (query_.queue.empty() || lies_within(queue, query_.queue));
}

bool UsageReport::may_see(const std::string& queue, const std::string& user) {
  return user == reader_.name || administers(queue);
}

bool UsageReport::administers(const std::string& queue) {
  if (sees_all_) return true;
  const auto [known, is_new] = administered_.try_emplace(queue);
  if (is_new) known->second = is_admin_of_path(manager_.view().cluster(), reader_, queue);
  return known->second;
}

}  // namespace heddle
