#include "manager/metrics/reasons.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

namespace heddle {
namespace {

// One job may have most of the waiting tasks, so the largest are never left to chance.
constexpr std::size_t kLargestExamined = 8;
constexpr std::size_t kLeastSampled = 16;
constexpr std::size_t kMostSampled = 400;
constexpr Duration kSamplingWork{20};

struct KindOf {
  WaitKind operator()(const NoNodes& /*reason*/) const { return WaitKind::kNoNodes; }
  WaitKind operator()(const ClosedNodes& /*reason*/) const { return WaitKind::kNodesClosed; }
  WaitKind operator()(const FitsNoNode& /*reason*/) const { return WaitKind::kFitsNoNode; }
  WaitKind operator()(const TooManyJobs& /*reason*/) const { return WaitKind::kJobLimit; }
  WaitKind operator()(const MastersAtLimit& /*reason*/) const { return WaitKind::kMasterLimit; }
  WaitKind operator()(const Behind& /*reason*/) const { return WaitKind::kBehind; }
  WaitKind operator()(const AwaitingPreferred& /*reason*/) const {
    return WaitKind::kPreferredNode;
  }
  WaitKind operator()(const Preempting& /*reason*/) const { return WaitKind::kPreempting; }
  WaitKind operator()(const Regrouping& /*reason*/) const { return WaitKind::kGang; }
  WaitKind operator()(const BackingOff& /*reason*/) const { return WaitKind::kBackoff; }

  WaitKind operator()(const OverLimit& reason) const {
    return reason.user ? WaitKind::kUserLimit : WaitKind::kQueueLimit;
  }

  WaitKind operator()(const CoresHeldToShare& reason) const {
    return reason.little_weight.empty() ? WaitKind::kShare : WaitKind::kOutbid;
  }

  // What rules out the most nodes, of those that its rules allow.
  WaitKind operator()(const NoRoom& reason) const {
    if (reason.gang) return reason.gang->even_if_empty ? WaitKind::kFitsNoNode : WaitKind::kGang;
    if (!reason.little_weight.empty()) return WaitKind::kOutbid;
    std::map<WaitKind, std::int64_t> nodes{{WaitKind::kMaxTasks, reason.at_max_tasks},
                                           {WaitKind::kHeld, reason.held.nodes}};
    for (const auto& [resource, lack] : reason.lacks) {
      const WaitKind basic = resource == kCores ? WaitKind::kLacksCores : WaitKind::kLacksMemory;
      nodes[resource == kCores || resource == kMemory ? basic : WaitKind::kLacksResource] +=
          lack.nodes;
    }
    const auto most =
        std::ranges::max_element(nodes, {}, [](const auto& one) { return one.second; });
    return most->second > 0 ? most->first : WaitKind::kPlacementRule;
  }
};

struct WaitingJob {
  JobId id{};
  std::int64_t tasks = 0;
};

// SplitMix64's last step: any start of this order is a fair sample, and the same one each time.
std::uint64_t scrambled(const WaitingJob& job) {
  std::uint64_t bits = raw(job.id);
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

double sum_tasks(std::span<const WaitingJob> jobs) {
  double tasks = 0;
  for (const WaitingJob& job : jobs) tasks += static_cast<double>(job.tasks);
  return tasks;
}

// Puts the largest first, and then a sample of the rest, which it returns.
std::span<const WaitingJob> arrange(std::span<WaitingJob> jobs) {
  const auto sort_start = [](std::span<WaitingJob> all, std::size_t count, const auto& key) {
    const auto end = all.begin() + static_cast<std::ptrdiff_t>(std::min(count, all.size()));
    std::ranges::partial_sort(all, end, std::greater(), key);
    return std::span(end, all.end());
  };
  const std::span<WaitingJob> rest = sort_start(jobs, kLargestExamined, &WaitingJob::tasks);
  sort_start(rest, kMostSampled, scrambled);
  return rest;
}

}  // namespace

Census take_census(const ClusterView& view) {
  const Ledger& ledger = view.ledger();
  return {.nodes = view.count_nodes(),
          .capacity = ledger.nodes.total(),
          .allocated = ledger.queue(kRootQueue).used(),
          .work = view.headcount()};
}

std::string_view label_of(WaitKind kind) {
  constexpr auto kLabels = std::to_array<std::string_view>({
      "The cluster has no nodes",
      "The nodes that suit it take no tasks",
      "No node is large enough, or suits it",
      "Its queue is at its limit",
      "Its user is at a limit",
      "Too many jobs are running",
      "Too many application masters are running",
      "Its queue has its share of cores",
      "Its queue is outbid, or out of credit",
      "An earlier job goes first",
      "Waiting briefly for a preferred node",
      "Other tasks are giving way to it",
      "Its gang cannot all start at once",
      "It has just failed, and pauses before a retry",
      "Not enough free memory",
      "Not enough free cores",
      "No GPU or other named resource is free",
      "The nodes run as many tasks as they may",
      "The free room is held for another job",
      "Its placement rules leave it no node",
      "The store cannot be written",
      "The scheduler sees nothing in its way",
  });
  static_assert(kLabels.size() == names_of(WaitKind{}).size());
  return kLabels.at(static_cast<std::size_t>(kind));
}

Reasons count_reasons(const ClusterView& view, Time now, bool store_fails) {
  std::vector<WaitingJob> waiting;
  view.visit_jobs([&](const Job& job, const JobStatus& status, QueueId /*queue*/) {
    const std::int64_t tasks = status.waiting_tasks();
    if (tasks > 0) waiting.push_back({.id = job.id, .tasks = tasks});
  });
  const std::span<const WaitingJob> rest = arrange(waiting);
  const std::size_t largest = waiting.size() - rest.size();

  std::vector<WaitKind> kinds;
  const WorkClock work;
  for (const WaitingJob& job :
       std::span(waiting).first(std::min(waiting.size(), largest + kMostSampled))) {
    if (kinds.size() >= largest + kLeastSampled && work.spent() > kSamplingWork) break;
    if (store_fails) {
      kinds.push_back(WaitKind::kStore);
      continue;
    }
    const std::optional<WaitReason> reason = view.why_waiting(job.id, now);
    kinds.push_back(reason ? std::visit(KindOf(), *reason) : WaitKind::kOther);
  }

  struct Estimate {
    double jobs = 0;
    double tasks = 0;
  };
  const std::span<const WaitingJob> sample = rest.first(kinds.size() - largest);
  const Estimate exact{.jobs = 1, .tasks = 1};
  const Estimate scaled =
      sample.empty()
          ? exact
          : Estimate{.jobs = static_cast<double>(rest.size()) / static_cast<double>(sample.size()),
                     .tasks = sum_tasks(rest) / sum_tasks(sample)};
  std::map<WaitKind, Estimate> estimates;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    const Estimate& weight = i < largest ? exact : scaled;
    estimates[kinds[i]].jobs += weight.jobs;
    estimates[kinds[i]].tasks += weight.tasks * static_cast<double>(waiting[i].tasks);
  }

  Reasons reasons{.waiting_jobs = std::ssize(waiting), .examined_jobs = std::ssize(kinds)};
  reasons.counts.reserve(estimates.size());
  for (const auto& [kind, sum] : estimates) {
    reasons.counts.push_back(
        {.kind = kind, .jobs = std::llround(sum.jobs), .tasks = std::llround(sum.tasks)});
  }
  std::ranges::stable_sort(reasons.counts, std::greater(), [](const Reasons::Count& count) {
    return std::pair(count.jobs, count.tasks);
  });
  return reasons;
}

}  // namespace heddle
