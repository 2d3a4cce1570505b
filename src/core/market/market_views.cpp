// The half of Market that only reads.

#include <algorithm>

#include "base/text.h"
#include "core/market/market.h"
#include "core/market/publication.h"

namespace heddle {
namespace {

RateSource source_of(const AccountTerms& terms) {
  if (terms.file_rate) return RateSource::kFile;
  return terms.rate ? RateSource::kSet : RateSource::kDefault;
}

// The default rate shrinks with the balance, and so never uses it up.
std::optional<std::int64_t> count_ticks_left(const AccountView& account, ChargeMode charge) {
  if (account.balance == 0) return 0;
  if (charge == ChargeMode::kNone) return std::nullopt;
  const Money after_next = account.balance - account.bid;
  if (after_next <= 0) return 1;
  if (account.source == RateSource::kDefault || account.rate == 0) return std::nullopt;
  return 1 + ((after_next + account.rate - 1) / account.rate);
}

}  // namespace

std::vector<QueueWeight> Market::weights() const {
  std::vector<QueueWeight> all;
  all.reserve(members_.size());
  for (const AccountId id : members_) {
    all.push_back({.queue = *queue_of(id), .weight = to_credits(seats_[raw(id)].bid)});
  }
  return all;
}

std::string Market::excuse(QueueId leaf) const {
  const std::optional<AccountId> id = payer_of(leaf);
  if (!id) return "";
  const std::string& queue = terms_of(*id).queue;
  const Money bid = seats_[raw(*id)].bid;
  const Money balance = record_.balances[raw(*id)];
  std::string help = compose("`heddle budget rate {} X` bids more", queue);
  if (effective_rate_of(*id) > bid) {
    help = compose("it bids {} from the next tick", format_money(effective_rate_of(*id)));
  } else if (rate_of(*id) >= balance) {
    help = compose("an administrator can add credit with `heddle budget add {} X`", queue);
  }
  if (bid == 0) {
    return compose("queue {} {}, so it gets only what nobody else wants ({})", quote(queue),
                   balance == 0 ? "is out of credit" : "bids nothing", help);
  }
  const std::optional<AccountId> top = top_bidder();
  if (!top || seats_[raw(*top)].bid <= bid) return "";
  return compose("queue {} is outbid: it bids {}, queue {} bids {}, and all busy queues {} ({})",
                 quote(queue), format_money(bid), quote(terms_of(*top).queue),
                 format_money(seats_[raw(*top)].bid), format_money(meter_.price()), help);
}

std::optional<AccountId> Market::top_bidder() const {
  if (!top_bidder_) {
    std::optional<AccountId>& top = top_bidder_.emplace();
    for (const AccountId id : members_) {
      if (meter_.use_of(id).runs && (!top || seats_[raw(id)].bid > seats_[raw(*top)].bid)) top = id;
    }
  }
  return *top_bidder_;
}

Result<AccountId> Market::find(std::string_view queue) const {
  if (queue.starts_with("root.")) queue.remove_prefix(kRootPath.size() + 1);
  auto found = ids_.find(compose("{}.{}", path_, queue));
  if (found == ids_.end() || !queue_of(found->second)) found = ids_.find(queue);
  if (found != ids_.end()) return found->second;

  std::string remedy = "`heddle budget show` lists those that have one";
  std::vector<std::string_view> paths;
  paths.reserve(members_.size());
  for (const AccountId id : members_) paths.emplace_back(terms_of(id).queue);
  const auto above = std::ranges::find_if(paths, [&](std::string_view path) {
    return queue.starts_with(path) && queue.substr(path.size()).starts_with('.');
  });
  if (above != paths.end()) {
    remedy = compose("queue {} pays for all that is beneath it", quote(*above));
  } else if (const auto meant = nearest(queue, paths)) {
    remedy = compose("did you mean {}?", quote(*meant));
  }
  return not_found(compose("no queue {} has a budget", quote(queue)), remedy);
}

std::optional<AccountId> Market::payer_of(QueueId queue) const {
  return spec_ ? payers_[raw(queue)] : std::nullopt;
}

MarketView Market::view() const {
  const ChargeMode charge = spec_.value().charge;
  // With nobody busy, the shares are those that all would have if all were.
  const bool among_busy = charge == ChargeMode::kUsed && meter_.price() > 0;
  MarketView market{.queue = path_};
  std::vector<Money> counted_bids;
  market.accounts.reserve(members_.size());
  counted_bids.reserve(members_.size());
  for (const AccountId id : members_) {
    AccountView account{.id = id,
                        .queue = terms_of(id).queue,
                        .balance = record_.balances[raw(id)],
                        .rate = rate_of(id),
                        .source = source_of(terms_of(id)),
                        .bid = seats_[raw(id)].bid,
                        .is_busy = meter_.use_of(id).is_busy,
                        .last_charge = seats_[raw(id)].last_charge};
    account.ticks_left = count_ticks_left(account, charge);
    counted_bids.push_back(among_busy && !account.is_busy ? 0 : account.bid);
    if (account.is_busy || charge != ChargeMode::kUsed) market.price += account.bid;
    market.accounts.push_back(std::move(account));
  }
  const std::vector<std::int64_t> shares = apportion(counted_bids);
  for (std::size_t i = 0; i < shares.size(); ++i) market.accounts[i].share = shares[i];
  return market;
}

// A copy plays the tick, so its charges, its allowance and others' new rates all count.
RatePreview Market::preview(Time now, AccountId id, std::optional<Money> rate) const {
  const Time starts = std::max(now, next_tick_.value_or(now));
  Market later = *this;
  later.set_rate(id, rate);
  later.tick(starts);
  const auto position =
      static_cast<std::size_t>(std::ranges::find(members_, id) - members_.begin());
  const MarketView after = later.view();
  RatePreview preview{
      .starts = starts, .account = after.accounts.at(position), .price = after.price};
  if (const std::optional<std::int64_t> ticks = preview.account.ticks_left) {
    preview.runs_out_s = to_seconds(starts.time_since_epoch()) +
                         (static_cast<double>(*ticks) * to_seconds(later.interval_));
  }
  later.observe(starts, id, {.is_busy = true});
  preview.share_if_busy = later.view().accounts.at(position).share;
  return preview;
}

void Market::audit() const {
  const Result<> sound = totals_.check(record_.balances);
  ensure(sound.has_value(), sound ? "" : "money is conserved: " + sound.error().cause);
}

}  // namespace heddle
