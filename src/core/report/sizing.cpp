#include "core/report/sizing.h"

#include <algorithm>
#include <cmath>

namespace heddle {
namespace {

constexpr std::int64_t kFineStepMib = 64;
constexpr std::int64_t kMibPerGib = 1024;
constexpr std::int64_t kCoarseFromMib = 4 * kMibPerGib;
constexpr std::int64_t kOneCore = 1000;
// A shorter run is mostly its start, and would seem to use any number of cores.
constexpr Duration kShortestTimedRun = std::chrono::seconds(1);

std::int64_t in_whole_steps(std::int64_t amount, std::int64_t step) {
  return std::max<std::int64_t>(1, (amount + step - 1) / step) * step;
}

bool mostly_succeeded(const GroupStatus& tasks) { return 2 * tasks.succeeded > tasks.count; }

template <class Amount>
std::optional<Amount> if_it_saves_half(Amount enough, Amount asked) {
  return 2 * enough <= asked ? std::optional(enough) : std::nullopt;
}

}  // namespace

void GroupUse::add(const Attempt& attempt) {
  const Outcome& outcome = attempt.outcome;
  if (!outcome.ended) return;
  const Duration span = *outcome.ended - attempt.started;
  ++attempts;
  peak_memory_mib = std::max(peak_memory_mib, to_mib_rounded_up(outcome.peak_memory_bytes));
  const double cores = to_seconds(outcome.cpu_time) / to_seconds(std::max(span, kShortestTimedRun));
  millicores = std::max<std::int64_t>(millicores, std::llround(cores * 1000));
  longest = std::max(longest, span);
  ran_out_of_memory = ran_out_of_memory || attempt.reason == EndReason::kOutOfMemory;
  ran_out_of_time = ran_out_of_time || attempt.reason == EndReason::kTimeLimit;
}

std::optional<std::int64_t> suggest_memory_mib(const JobRecord& record, std::uint32_t group,
                                               const GroupUse& use) {
  const std::int64_t asked = record.job->shape(group).memory_mib;
  if (use.ran_out_of_memory) return 2 * asked;
  if (use.peak_memory_mib == 0 || !mostly_succeeded(record.status.groups.at(group))) {
    return std::nullopt;
  }
  const std::int64_t with_margin = use.peak_memory_mib + (use.peak_memory_mib / 4);
  const std::int64_t step = with_margin > kCoarseFromMib ? kMibPerGib : kFineStepMib;
  return if_it_saves_half(in_whole_steps(with_margin, step), asked);
}

std::optional<std::int64_t> suggest_millicores(const JobRecord& record, std::uint32_t group,
                                               const GroupUse& use) {
  if (use.longest < kShortestTimedRun || !mostly_succeeded(record.status.groups.at(group))) {
    return std::nullopt;
  }
  // A task that keeps one core busy is measured at a little more.
  const std::int64_t enough = in_whole_steps(use.millicores - (kOneCore / 10), kOneCore);
  return if_it_saves_half(enough, record.job->shape(group).millicores);
}

std::optional<Duration> suggest_time_limit(const JobRecord& record,
                                           const std::vector<GroupUse>& groups) {
  const std::optional<Duration> asked = record.job->spec.time_limit;
  if (!asked) return std::nullopt;
  if (std::ranges::any_of(groups, &GroupUse::ran_out_of_time)) return 2 * *asked;
  if (!std::ranges::all_of(record.status.groups, mostly_succeeded)) return std::nullopt;
  Duration longest{1};
  for (const GroupUse& use : groups) longest = std::max(longest, use.longest);
  return if_it_saves_half<Duration>(std::chrono::ceil<std::chrono::minutes>(2 * longest), *asked);
}

}  // namespace heddle
