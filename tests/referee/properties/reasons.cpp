#include "referee/properties/reasons.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "base/units.h"
#include "referee/properties/kills.h"

namespace heddle::referee {
namespace {

std::optional<Millis> advised_time_limit(std::string_view why) {
  constexpr std::string_view kOpening = "a time_limit of at most ";
  const std::size_t from = why.find(kOpening);
  if (from == std::string_view::npos) return std::nullopt;
  why.remove_prefix(from + kOpening.size());
  const auto limit = parse_duration(why.substr(0, why.find(' ')));
  return limit ? std::optional(limit->count()) : std::nullopt;
}

std::span<const Entry> entries_up_to(const Log& log, Millis time) {
  return {log.entries.begin(), std::ranges::upper_bound(log.entries, time, {}, &Entry::at)};
}

// Whether a task that was then under notice for the job has outlived its grace, or has passed to
// another taker.
bool is_called_off(const Log& log, const Sighting& made) {
  const std::span<const Entry> before = entries_up_to(log, made.at);
  return std::ranges::any_of(before, [&](const Entry& notice) {
    if (notice.kind != Entry::Kind::kNotice || notice.taker != made.job ||
        notice.kill_at < made.at) {
      return false;
    }
    const std::span<const Entry> span = entries_up_to(log, notice.kill_at);
    const Entry* const end = span.data() + span.size();
    const Entry* const next = std::find_if(&notice + 1, end, [&](const Entry& entry) {
      return entry.job == notice.job && entry.group == notice.group && entry.index == notice.index;
    });
    return next == end || next->kind == Entry::Kind::kNotice;
  });
}

}  // namespace

void TrueReasons::see(const Sighting& sighting) {
  if (!state.waits(sighting.job)) return;
  if (sighting.why.empty()) {
    verdict.add(kTrueReasons, sighting.at, name_of_job(sighting.job) + " waits with no reason");
  }
  if (sighting.why.find("ended or used up the grace") != std::string::npos) {
    promises_.push_back({.made = &sighting, .due = state.end_of_graces()});
  }
  // A time limit holds from submission, so it would change the past of a job that has run.
  if (verdict.advice || state.jobs[sighting.job].has_started) return;
  if (const std::optional<Millis> limit = advised_time_limit(sighting.why)) {
    verdict.advice = {.at = sighting.at, .job = sighting.job, .time_limit = *limit};
  }
}

void TrueReasons::after_instant(Millis next) {
  for (const auto& [made, due] : promises_) {
    if (due >= next || takes_its_room(state, log, made->job, made->at + 1, due) ||
        is_called_off(log, *made)) {
      continue;
    }
    verdict.add(kTrueReasons, made->at,
                compose("{} has not started by {}, but was told: {}", name_of_job(made->job),
                        in_seconds(due), made->why));
  }
  std::erase_if(promises_, [&](const Promise& promise) { return promise.due < next; });
}

void check_advice(const Advice& advice, const Log& original, const Log& replay, Verdict& verdict) {
  // The job's start would be a difference too.
  if (!std::ranges::equal(entries_up_to(original, advice.at), entries_up_to(replay, advice.at))) {
    return;
  }
  verdict.add(kTrueReasons, advice.at,
              compose("{} is told that a time_limit of {} would let it go first, and it does not",
                      name_of_job(advice.job), in_seconds(advice.time_limit)));
}

}  // namespace heddle::referee
