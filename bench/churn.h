#pragma once

// A full cluster on which tasks keep ending: Control with no store and no agent.

#include <algorithm>
#include <chrono>
#include <map>
#include <random>

#include "base/text.h"
#include "driving.h"

namespace heddle::bench {

struct Scale {
  int nodes = 0;
  std::uint32_t fan_out = 0;  // Of each of the three levels of queues.
  int jobs = 0;
  std::int64_t tasks_per_job = 0;
  bool has_everything = false;  // Gangs, placement rules and preemption.
};

struct Pace {
  double placements_per_s = 0;
  double slow_round_ms = 0;  // 99 % of rounds are within it.
  double kills_per_placement = 0;
};

class Churn {
 public:
  explicit Churn(const Scale& scale) : scale_(scale), control_(make_queues(), {}) {
    constexpr int kNodesPerRack = 40;
    for (int i = 0; i < scale.nodes; ++i) {
      NodeSpec node = node_of(compose("n{}", i), i % 3 == 0 ? 64 : 32);
      if (i % 10 == 0) node.resources["gpu"] = 8;
      if (i % 4 == 0) node.labels = {"ssd"};
      node.rack = compose("r{}", i / kNodesPerRack);
      control_.reconciler().observe_node(now_, {.spec = node});
    }
  }

  // Each round brings a hundredth of the jobs.
  Pace fill() {
    return time_rounds(100, [&] {
      for (int job = 0; job < scale_.jobs / 100; ++job) submit();
    });
  }

  // The cluster stays full: each job that ends is submitted again. With a random one in its place,
  // those that cannot run would pile up until no other was left.
  Pace churn(int ends_per_round, int rounds) {
    return time_rounds(rounds, [&] {
      elapsed_s_ += kMeanRunS * ends_per_round / static_cast<double>(count_running());
      now_ = Time(Duration(static_cast<std::int64_t>(1000 * elapsed_s_)));
      for (int i = 0; i < ends_per_round; ++i) {
        std::swap(started_[below(started_.size())], started_.back());
        control_.tasks().observe_end(now_, started_.back().first, started_.back().second,
                                     {.exit_code = 0});
        started_.pop_back();
      }
    });
  }

  [[nodiscard]] std::int64_t count_running() const {
    return control_.view().ledger().queue(kRootQueue).used()[kSlotKind];
  }
  void audit() const { control_.view().audit(); }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr double kMeanRunS = 30;

  Pace time_rounds(int rounds, const auto& bring_events) {
    std::int64_t placed = 0;
    kills_ = 0;
    std::vector<Clock::duration> times;
    const Clock::time_point start = Clock::now();
    for (int round = 0; round < rounds; ++round) {
      const Clock::time_point round_start = Clock::now();
      bring_events();
      placed += decide();
      times.push_back(Clock::now() - round_start);
    }
    const double seconds = to_seconds(Clock::now() - start);
    std::ranges::sort(times);
    return {.placements_per_s = static_cast<double>(placed) / seconds,
            .slow_round_ms = 1000 * to_seconds(times[times.size() * 99 / 100]),
            .kills_per_placement = static_cast<double>(kills_) / static_cast<double>(placed)};
  }

  std::size_t below(std::size_t end) { return random_() % end; }

  ClusterSpec make_queues() {
    const std::uint32_t fan_out = scale_.fan_out;
    ClusterSpec cluster;
    cluster.queues.resize(1);
    for (std::uint32_t parent = 0; parent <= fan_out + (fan_out * fan_out); ++parent) {
      for (std::uint32_t i = 0; i < fan_out; ++i) {
        QueueSpec queue{.path = compose("q{}", cluster.queues.size()),
                        .parent = QueueId{parent},
                        .is_leaf = parent > fan_out,
                        .weight = static_cast<double>(1 + below(4))};
        if (i == 0) queue.min.fraction_of_each = 0.1;
        if (i == 0 && scale_.has_everything) queue.rules.preempt_after = Duration(100);
        if (i == 1) queue.max.fraction_of_each = 0.05;
        if (i == 2) queue.rules.policy = Policy::kFifo;
        if (i == 3) queue.rules.demand_weight = DemandWeight::kSqrt;
        if (queue.is_leaf) leaves_.push_back(queue.path);
        cluster.queues.push_back(std::move(queue));
      }
    }
    return cluster;
  }

  // One job in five gets one of them.
  void add_rule(JobSpec& spec) {
    constexpr std::int64_t kGangSize = 8;
    GroupSpec& group = spec.groups[0];
    const std::size_t rule = below(20);
    spec.grace = Duration::zero();
    spec.gang = rule == 0;
    if (rule == 0) group.count = kGangSize;
    if (rule == 1) group.spread = Scope::kNode;
    if (rule == 2) group.labels = {"ssd"};
    if (rule == 3) group.tags = group.avoid = {compose("service{}", below(10))};
  }

  void submit() {
    JobSpec spec{
        .queue = leaves_[below(leaves_.size())],
        .priority = static_cast<std::int64_t>(below(3)),
        .groups = {{.count = scale_.tasks_per_job, .memory_mib = std::int64_t{512} << below(6)}}};
    const std::size_t sort = below(20);
    if (sort >= 4) spec.groups[0].millicores = std::int64_t{500} << below(5);
    if (sort == 3) spec.groups[0].millicores = 1000;
    if (sort <= 3) spec.cpu = CpuClass::kShared;
    if (sort == 4) spec.groups[0].resources["gpu"] = std::int64_t{1} << below(3);
    if (below(2) == 0) spec.time_limit = std::chrono::hours(1 + below(24));
    if (scale_.has_everything) add_rule(spec);
    // A few are larger than their queue's maximum.
    if (!control_.admission().submit(now_, {.name = compose("u{}", below(500))}, std::move(spec))) {
      submit();
    }
  }

  std::int64_t decide() {
    const Round round = control_.decide(now_);
    for (const Decision& decision : round.decisions) {
      if (const auto* const start = std::get_if<Start>(&decision)) {
        started_.emplace_back(start->node, start->launch.attempt);
      } else if (const auto* const stop = std::get_if<Stop>(&decision)) {
        control_.tasks().observe_end(now_, stop->node, stop->attempt, {.interrupted = true});
        ++kills_;
      }
    }
    for (const auto& job : round.writes.new_jobs) jobs_[job->id] = job;
    for (const auto& [id, status] : round.writes.statuses) {
      if (is_over(status.state)) must_submit(control_, now_, jobs_.extract(id).mapped()->spec);
    }
    return round.events.starts;
  }

  Scale scale_;
  std::mt19937 random_{1};
  std::vector<std::string> leaves_;
  Control control_;
  std::map<JobId, std::shared_ptr<const Job>> jobs_;
  double elapsed_s_ = 0;
  Time now_;
  std::int64_t kills_ = 0;
  std::vector<std::pair<NodeId, AttemptId>> started_;  // Those that were stopped stay here.
};

}  // namespace heddle::bench
