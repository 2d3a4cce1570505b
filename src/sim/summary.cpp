#include "sim/summary.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "codec/json_values.h"
#include "core/lifecycle/rules/made_queues.h"
#include "core/market/market_view.h"
#include "sim/snapshot.h"

namespace heddle::sim {
namespace {

// Without a bound, the jobs that fail at once would make up most of the mean slowdown.
constexpr Duration kSlowdownBound = std::chrono::seconds(10);

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

class Tally {
 public:
  void add(const JobHistory& job) {
    ++jobs_;
    ++by_state_[job.state];
    work_.core_s += job.work.core_s;
    work_.mib_s += job.work.mib_s;
    losses_.preemptions += job.losses.preemptions;
    losses_.work_core_s += job.losses.work_core_s;
    if (!job.started) return;
    waits_.push_back(*job.started - job.submitted);
    if (!job.ended || job.state == State::kCancelled) return;
    const Duration run = std::max(*job.ended - *job.started, kSlowdownBound);
    slowdown_sum_ += std::max(to_seconds(*job.ended - job.submitted) / to_seconds(run), 1.0);
    ++slowdowns_;
  }

  void add_rejection() { ++rejected_; }

  Json figures(const Work& offered) {
    std::ranges::sort(waits_);
    double total_ms = 0;
    for (const Duration wait : waits_) total_ms += static_cast<double>(wait.count());
    const auto started = static_cast<double>(waits_.size());
    return {{"jobs", jobs_},
            {"succeeded", by_state_[State::kSucceeded]},
            {"failed", by_state_[State::kFailed]},
            {"cancelled", by_state_[State::kCancelled]},
            {"unfinished", by_state_[State::kPending] + by_state_[State::kRunning]},
            {"never_started", jobs_ - std::ssize(waits_)},
            {"rejected", rejected_},
            {"preemptions", losses_.preemptions},
            {"lost_work_core_s", plain_number(std::round(losses_.work_core_s * 1000) / 1000)},
            {"total_wait_s", plain_number(total_ms / 1000)},
            {"mean_wait_s", plain_number(ratio(total_ms / 1000, started))},
            {"median_wait_s", percentile(50)},
            {"p95_wait_s", percentile(95)},
            {"max_wait_s", percentile(100)},
            {"mean_bounded_slowdown", ratio(slowdown_sum_, slowdowns_)},
            {"utilization", ratio(work_.core_s, offered.core_s)},
            {"memory_utilization", ratio(work_.mib_s, offered.mib_s)}};
  }

 private:
  // By nearest rank.
  [[nodiscard]] Json percentile(std::size_t percent) const {
    if (waits_.empty()) return 0;
    return plain_number(to_seconds(waits_[(((waits_.size() * percent) + 99) / 100) - 1]));
  }

  std::int64_t jobs_ = 0;
  std::int64_t rejected_ = 0;
  std::map<State, std::int64_t> by_state_;
  std::vector<Duration> waits_;
  double slowdown_sum_ = 0;
  double slowdowns_ = 0;
  Work work_;
  Losses losses_;
};

Json credits_json(MoneySum amount) { return plain_number(to_credits(amount)); }

Json summarize_market(const std::vector<MarketSample>& samples) {
  Json market{{"queues", Json::object()}, {"timeline", Json::array()}};
  for (const MarketSample::Account& account : samples.back().accounts) {
    market["queues"][account.queue] = {
        {"opening", credits_json(account.opening)},
        {"added", credits_json(account.balance + account.spent - account.opening)},
        {"spent", credits_json(account.spent)},
        {"budget", credits_json(account.balance)}};
  }
  for (const MarketSample& sample : samples) {
    Json queues = Json::object();
    for (const MarketSample::Account& account : sample.accounts) {
      queues[account.queue] = {
          {"share_percent", plain_number(static_cast<double>(100 * account.share) / kWholeShare)},
          {"spent", credits_json(account.spent)},
          {"budget", credits_json(account.balance)}};
    }
    market["timeline"].push_back({{"t", plain_number(to_seconds(sample.at.time_since_epoch()))},
                                  {"price", credits_json(sample.price)},
                                  {"queues", std::move(queues)}});
  }
  return market;
}

}  // namespace

Json summarize(const History& history) {
  std::map<std::string_view, Tally> tallies;
  for (const QueueSpec& queue : history.cluster.queues) tallies[queue.path];
  // The tallies of the queue, of those above it and of the root, which is all that a path with no
  // queue has.
  std::map<std::string_view, std::vector<Tally*>> lineages;
  const auto lineage_of = [&](std::string_view path) -> const std::vector<Tally*>& {
    const auto [known, is_new] = lineages.try_emplace(path, 1, &tallies[kRootPath]);
    if (!is_new || path == kRootPath) return known->second;
    if (!tallies.contains(path) && !plan_queue_again(history.cluster, path)) return known->second;
    for (std::size_t end = path.size(); end != std::string_view::npos;
         end = path.rfind('.', end - 1)) {
      known->second.push_back(&tallies[path.substr(0, end)]);
    }
    return known->second;
  };
  for (const JobHistory& job : history.jobs) {
    for (Tally* const tally : lineage_of(job.queue)) tally->add(job);
  }
  for (const Remark& rejection : history.rejections) {
    for (Tally* const tally : lineage_of(rejection.queue)) tally->add_rejection();
  }

  Json summary = tallies[kRootPath].figures(history.offered);
  for (auto& [path, tally] : tallies) {
    if (path != kRootPath) summary["queues"][std::string(path)] = tally.figures(history.offered);
  }
  summary["tasks_started"] = history.tasks_started;
  summary["span_s"] = plain_number(to_seconds(history.end - history.begin));
  if (!history.market.empty()) summary["market"] = summarize_market(history.market);
  return summary;
}

}  // namespace heddle::sim
