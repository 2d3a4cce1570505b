#include "sim/market_clock.h"

namespace heddle::sim {
namespace {

constexpr std::int64_t kMostBarrenTicks = 10'000;
constexpr std::size_t kMostSamples = 16;

}  // namespace

std::optional<Time> MarketClock::next_tick(Time now, const Outlook& outlook) {
  const Market& market = control_.view().market();
  if (market.spec() == nullptr) return std::nullopt;
  const Time next = market.next_tick().value_or(now);
  if (closing_ && closing_->last_activity != outlook.last_activity) closing_.reset();
  if (outlook.has_end) {
    quiet_ticks_ = ticks_with_losses_ = 0;
    return next;
  }
  if (was_stopped()) return std::nullopt;
  if (market.last_tick() < outlook.last_activity) return next;
  if (!closing_) closing_ = {.last_activity = outlook.last_activity, .samples = samples_until(now)};
  if (!outlook.is_quiet) return next;
  const bool may_change = std::exchange(closing_->has_been_quiet, true)
                              ? has_charged_ || market.spec()->allowance
                              : may_preempt_later();
  return may_change && ++quiet_ticks_ <= kMostBarrenTicks ? std::optional(next) : std::nullopt;
}

bool MarketClock::may_preempt_later() const {
  const std::vector<QueueView> views = control_.view().queues();
  for (std::size_t id = 0; id < views.size(); ++id) {
    const QueueSpec& queue = control_.view().cluster().queues[id];
    if (queue.is_leaf && queue.rules.preempt_after && views[id].demand != views[id].used) {
      return true;
    }
  }
  return false;
}

bool MarketClock::tick_if_due(Time now) {
  const Market& market = control_.view().market();
  if (market.spec() == nullptr || market.next_tick() > now || was_stopped()) return false;
  control_.billing().tick(now);
  has_charged_ = false;
  if (std::exchange(has_lost_work_, false)) ++ticks_with_losses_;
  return true;
}

void MarketClock::take_in(const MarketWrites& writes) {
  totals_.resize(control_.view().market().record().accounts.size());
  for (const Posting& posting : writes.postings) {
    has_charged_ = has_charged_ || posting.kind == PostingKind::kCharge;
    for (const auto& [id, amount] : posting.amounts) totals_[raw(id)].add(posting.kind, amount);
  }
}

void MarketClock::note_end(bool is_progress) {
  has_lost_work_ = has_lost_work_ || !is_progress;
  if (is_progress && !was_stopped()) quiet_ticks_ = ticks_with_losses_ = 0;
}

bool MarketClock::was_stopped() const { return ticks_with_losses_ > kMostBarrenTicks; }

// The run's length is not known beforehand, so every other sample goes when there are too many.
void MarketClock::sample(Time now) {
  if (ticks_++ % ticks_per_sample_ != 0) return;
  samples_ = samples_until(now);
  if (samples_.size() <= kMostSamples) return;
  for (std::size_t kept = 1; 2 * kept < samples_.size(); ++kept) {
    samples_[kept] = std::move(samples_[2 * kept]);
  }
  samples_.resize((samples_.size() + 1) / 2);
  ticks_per_sample_ *= 2;
}

std::vector<MarketSample> MarketClock::report(Time now) const {
  std::vector<MarketSample> report;
  if (control_.view().market().spec() == nullptr) return report;
  const Samples samples = closing_ ? closing_->samples : samples_until(now);
  report.reserve(samples.size());
  for (const auto& sample : samples) report.push_back(*sample);
  return report;
}

MarketClock::Samples MarketClock::samples_until(Time now) const {
  Samples samples = samples_;
  if (!samples.empty() && samples.back()->at == now) samples.pop_back();
  samples.push_back(std::make_shared<const MarketSample>(figures_at(now)));
  return samples;
}

MarketSample MarketClock::figures_at(Time now) const {
  const MarketView market = control_.view().market().view();
  MarketSample sample{.at = now, .price = market.price};
  sample.accounts.reserve(market.accounts.size());
  for (const AccountView& account : market.accounts) {
    const MoneyAudit& totals = totals_.at(raw(account.id));
    sample.accounts.push_back({.queue = account.queue,
                               .share = account.share,
                               .balance = account.balance,
                               .opening = totals.opening,
                               .spent = totals.charges});
  }
  return sample;
}

std::optional<std::string> warn_of_files(const ClusterSpec& cluster) {
  if (!cluster.market) return std::nullopt;
  if (cluster.market->files.budgets.empty() && cluster.market->files.spend.empty()) {
    return std::nullopt;
  }
  return "the simulator reads no budget_file or spend_file; give each queue a budget and a rate";
}

}  // namespace heddle::sim
