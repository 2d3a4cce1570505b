// The half of Market that moves money and sets weights.

#include "core/market/market.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"

namespace heddle {
namespace {

constexpr Money kDefaultRateDivisor = 1000;
constexpr Duration kChargesListedFor = std::chrono::days(1);

Money part_of_bid(Money bid, double part) {
  return part >= 1 ? bid : std::llround(static_cast<long double>(bid) * part);
}

}  // namespace

Market::Market(const ClusterSpec& cluster, MarketRecord record)
    : record_(std::move(record)), seats_(record_.accounts.size()) {
  for (std::uint32_t id = 0; id < record_.accounts.size(); ++id) {
    ids_.emplace(record_.accounts[id].queue, AccountId{id});
  }
  totals_.opening = std::accumulate(record_.balances.begin(), record_.balances.end(), MoneySum{0});
  configure(cluster);
}

void Market::configure(const ClusterSpec& cluster) {
  spec_ = cluster.market;
  std::vector<AccountId> before = std::exchange(members_, {});
  payers_.clear();
  for (Seat& seat : seats_) seat.queue.reset();
  if (spec_) {
    seat_members(cluster);
  } else {
    last_tick_.reset();
  }
  std::vector<AccountId> after = members_;
  std::ranges::sort(before);
  std::ranges::sort(after);
  if (!last_tick_ || before != after || spec_->interval != interval_ ||
      spec_->charge != charged_as_) {
    next_tick_.reset();
  }
  // Until that tick, a round must not take a newcomer for a queue without credit.
  for (const AccountId id : after) {
    if (!std::ranges::binary_search(before, id)) seats_[raw(id)].bid = effective_rate_of(id);
  }
  for (const AccountId id : before) {
    if (!queue_of(id)) meter_.observe(id, {});
  }
  top_bidder_.reset();
}

void Market::note_child(QueueId parent, QueueId child) {
  if (!spec_) return;
  if (raw(child) >= payers_.size()) payers_.resize(raw(child) + 1);
  payers_[raw(child)] = payers_[raw(parent)];
}

void Market::seat_members(const ClusterSpec& cluster) {
  path_ = cluster.at(spec_->queue).path;
  const bool reads_rates = !spec_->files.spend.empty() || spec_->follows_budget_file();
  Posting opening{.kind = PostingKind::kOpening};
  payers_.resize(cluster.queues.size());
  for (std::uint32_t position = 1; position < cluster.queues.size(); ++position) {
    const QueueSpec& queue = cluster.queues[position];
    payers_[position] = payers_[raw(queue.parent)];
    if (queue.parent != spec_->queue) continue;
    const auto known = ids_.find(queue.path);
    const AccountId id = known == ids_.end() ? open_account(queue, opening) : known->second;
    payers_[position] = id;
    seats_[raw(id)].queue = QueueId{position};
    members_.push_back(id);
    if (!reads_rates) set_file_rate(id, std::nullopt);
  }
  post(std::move(opening));
}

AccountId Market::open_account(const QueueSpec& queue, Posting& opening) {
  const Opening values = spec_->opening_of(queue.path, queue.opening);
  const auto id = static_cast<AccountId>(seats_.size());
  ids_.emplace(queue.path, id);
  seats_.emplace_back();
  record_.balances.push_back(0);
  record_.accounts.push_back({.queue = queue.path, .rate = values.rate});
  writes_.accounts[id] = terms_of(id);
  if (values.budget > 0) opening.amounts.emplace_back(id, *values.budget);
  return id;
}

void Market::set_rate(AccountId id, std::optional<Money> rate) {
  record_.accounts[raw(id)].rate = rate;
  writes_.accounts[id] = terms_of(id);
}

void Market::set_file_rate(AccountId id, std::optional<Money> rate) {
  if (std::exchange(record_.accounts[raw(id)].file_rate, rate) == rate) return;
  writes_.accounts[id] = terms_of(id);
}

Result<> Market::credit(AccountId id, Money amount, std::string author) {
  if (const Money room = kMostMoney - record_.balances[raw(id)]; amount > room) {
    return invalid(compose("queue {} would have more than the limit of {} credits",
                           quote(terms_of(id).queue), format_money(kMostMoney)),
                   "add at most " + format_money(room));
  }
  if (amount > 0) {
    post({.kind = PostingKind::kCredit, .author = std::move(author), .amounts = {{id, amount}}});
  }
  return {};
}

void Market::set_balances(const std::map<std::string, Money>& balances) {
  Posting posting{.kind = PostingKind::kAdjustment};
  for (const auto& [queue, balance] : balances) {
    const auto known = ids_.find(queue);
    if (known == ids_.end()) continue;
    const Money change = balance - record_.balances[raw(known->second)];
    if (change != 0) posting.amounts.emplace_back(known->second, change);
  }
  post(std::move(posting));
}

void Market::post(Posting posting) {
  if (posting.amounts.empty()) return;
  for (const auto& [id, amount] : posting.amounts) record_.balances[raw(id)] += amount;
  totals_.add(posting);
  writes_.postings.push_back(std::move(posting));
}

void Market::observe(Time now, AccountId id, const Use& use) {
  const Use before = meter_.use_of(id);
  if (use == before) return;
  if (use.runs != before.runs) top_bidder_.reset();
  meter_.advance(now);
  meter_.observe(id, use);
}

void Market::tick(Time now, const FileFigures& files) {
  if (!spec_) return;
  meter_.advance(now);
  if (last_tick_) charge();
  grant_allowance(now);
  set_balances(files.balances);
  for (const auto& [queue, rate] : files.rates) {
    if (const auto known = ids_.find(queue); known != ids_.end()) {
      set_file_rate(known->second, rate);
    }
  }
  publish();

  // Ticks keep to their beat, unless the daemon stood still or the clock was set.
  const bool on_beat = next_tick_ && std::chrono::abs(now - *next_tick_) < interval_ / 2;
  next_tick_ = (on_beat ? *next_tick_ : now) + interval_;
  last_tick_ = now;
  writes_.sum_before = now - kChargesListedFor;
}

void Market::charge() {
  const auto elapsed_ms = static_cast<double>(meter_.elapsed().count());
  // A tick that was due ends a whole interval, even if it is a little early.
  const double whole_ms =
      next_tick_ ? elapsed_ms : std::max(elapsed_ms, static_cast<double>(interval_.count()));
  Posting posting{.kind = PostingKind::kCharge};
  for (std::uint32_t number = 0; number < seats_.size(); ++number) {
    const AccountId id{number};
    Money& charged = seats_[number].last_charge;
    charged = 0;
    if (charged_as_ == ChargeMode::kNone || whole_ms == 0) continue;
    const double owed_ms = charged_as_ == ChargeMode::kFlat ? elapsed_ms : meter_.owed_ms(id);
    charged =
        std::min(part_of_bid(meter_.bid_of(id), owed_ms / whole_ms), record_.balances[number]);
    if (charged > 0) posting.amounts.emplace_back(id, -charged);
  }
  post(std::move(posting));
}

// Periods go by the clock, so those that passed while the daemon was down are made up for.
void Market::grant_allowance(Time now) {
  std::optional<Time>& began = record_.allowance_at;
  if (began.has_value() != spec_->allowance.has_value()) {
    began = spec_->allowance ? std::optional(now) : std::nullopt;
    writes_.allowance_at.emplace(began);
  }
  if (!began) return;
  const Allowance& allowance = *spec_->allowance;
  const std::int64_t periods = (now - *began) / allowance.every;
  if (periods <= 0) return;
  *began += periods * allowance.every;
  writes_.allowance_at.emplace(began);
  Posting posting{.kind = PostingKind::kAllowance};
  for (const AccountId id : members_) {
    const auto amount = static_cast<Money>(std::min<MoneySum>(
        MoneySum{allowance.amount} * periods, allowance.ceiling - record_.balances[raw(id)]));
    if (amount > 0) posting.amounts.emplace_back(id, amount);
  }
  post(std::move(posting));
}

void Market::publish() {
  std::vector<Money> bids(seats_.size());
  for (const AccountId id : members_) bids[raw(id)] = seats_[raw(id)].bid = effective_rate_of(id);
  meter_.restart(bids);
  charged_as_ = spec_->charge;
  interval_ = spec_->interval;
  top_bidder_.reset();
}

MarketWrites Market::take_writes(Time now) {
  for (Posting& posting : writes_.postings) posting.at = now;
  return std::exchange(writes_, {});
}

Money Market::rate_of(AccountId id) const {
  const AccountTerms& terms = terms_of(id);
  return terms.file_rate.value_or(
      terms.rate.value_or(record_.balances[raw(id)] / kDefaultRateDivisor));
}

Money Market::effective_rate_of(AccountId id) const {
  return std::min(rate_of(id), record_.balances[raw(id)]);
}

}  // namespace heddle
