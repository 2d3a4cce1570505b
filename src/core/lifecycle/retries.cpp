#include "core/lifecycle/retries.h"

#include <algorithm>
#include <functional>

#include "core/lifecycle/rules/verdict.h"

namespace heddle {
namespace {

constexpr Duration kFirstRetryGap = std::chrono::seconds(1);
constexpr Duration kLongestRetryGap = std::chrono::minutes(1);
constexpr std::int64_t kMostDoublings = 16;
constexpr std::size_t kMostFailedNodes = 8;

// The gap is from one start to the next, so a task that ran for long is not kept waiting.
Time earliest_retry(const Attempt& failed) {
  const std::int64_t doublings = std::clamp<std::int64_t>(failed.failures - 1, 0, kMostDoublings);
  return failed.started + std::min(kFirstRetryGap * (1 << doublings), kLongestRetryGap);
}

void note_failed_node(std::vector<std::string>& nodes, const std::string& name) {
  std::erase(nodes, name);
  if (nodes.size() == kMostFailedNodes) nodes.erase(nodes.begin());
  nodes.push_back(name);
}

}  // namespace

void Retries::plan(Time now, LiveJob& live, const Attempt& attempt, bool is_nodes_fault) {
  const bool has_failed = is_failure(attempt.reason);
  if (has_failed || is_nodes_fault) note_failed_node(live.status.failed_nodes, attempt.node);
  std::optional<Time> until;
  if (has_failed && earliest_retry(attempt) > now) until = earliest_retry(attempt);
  live.status.retry_at = std::max(live.status.retry_at, until);
  queue(live, attempt, until);
}

void Retries::hold_gang(JobStatus& status) {
  const bool pauses = status.retry_at && status.total().started == 0;
  for (GroupStatus& group : status.groups) group.backing_off = pauses ? group.count : 0;
}

// Only the job's last pause is stored, so all its tasks that have failed wait for the end of that.
void Retries::restore(LiveJob& live, const Attempt& attempt) {
  const bool pauses = live.status.gang || is_failure(attempt.reason);
  queue(live, attempt, pauses ? live.status.retry_at : std::nullopt);
}

// A gang starts afresh, so its attempts are not kept.
void Retries::queue(LiveJob& live, const Attempt& attempt, std::optional<Time> until) {
  if (live.status.gang) {
    hold_gang(live.status);
  } else if (until) {
    live.backing_off.emplace(*until, attempt);
    ++live.status.groups[attempt.group].backing_off;
  } else {
    live.requeued[attempt.group].push_back(attempt);
  }
  if (until) ends_.add({*until, {.job = live.job->id}}, std::bind_front(&Retries::stands, this));
}

void Retries::end_pauses(Time now) {
  for (auto due = ends_.first(std::bind_front(&Retries::stands, this)); due && due->first <= now;
       due = ends_.first(std::bind_front(&Retries::stands, this))) {
    LiveJob& live = jobs_.at(due->second.job);
    while (!live.backing_off.empty() && live.backing_off.begin()->first <= now) {
      Attempt attempt = std::move(live.backing_off.extract(live.backing_off.begin()).mapped());
      --live.status.groups[attempt.group].backing_off;
      live.requeued[attempt.group].push_back(std::move(attempt));
    }
    if (live.status.retry_at <= now) live.status.retry_at.reset();
    if (live.status.gang) hold_gang(live.status);
    jobs_.touch(live);
  }
}

std::optional<Time> Retries::next_end() {
  const auto first = ends_.first(std::bind_front(&Retries::stands, this));
  return first ? std::optional(first->first) : std::nullopt;
}

bool Retries::stands(const Deadlines::Entry& entry) const {
  const LiveJob* const live = jobs_.all().find(entry.second.job);
  return live != nullptr &&
         (live->backing_off.contains(entry.first) || live->status.retry_at == entry.first);
}

}  // namespace heddle
