#include "api/views/budget_views.h"

#include "api/wire/json_values.h"
#include "base/names.h"
#include "base/text.h"
#include "core/market/publication.h"
#include "manager/market_driver.h"

namespace heddle {
namespace {

Json share_percent(std::int64_t share) {
  return plain_number(static_cast<double>(100 * share) / kWholeShare);
}

Json account_view(const AccountView& account, const Market& market) {
  const Time now = wall_time();
  const double next_s = unix_seconds(market.next_tick().value_or(now));
  const auto runs_out_at = [&](std::int64_t ticks) {
    const double interval_s = to_seconds(market.spec()->interval);
    return ticks == 0 ? unix_seconds(now) : next_s + (static_cast<double>(ticks - 1) * interval_s);
  };
  return {{"queue", account.queue},
          {"balance", money_view(account.balance)},
          {"rate", money_view(account.rate)},
          {"rate_source", name_of(account.source)},
          {"effective_rate", money_view(account.bid)},
          {"share_percent", share_percent(account.share)},
          {"busy", account.is_busy},
          {"last_charge", money_view(account.last_charge)},
          {"runs_out_at", or_null(account.ticks_left, runs_out_at)}};
}

}  // namespace

Json budget_view(const Market& market, const MarketDriver& driver, std::optional<AccountId> only) {
  const MarketSpec& spec = *market.spec();
  const MarketView view = market.view();
  Json queues = Json::array();
  Warnings warnings = driver.warnings_of();
  for (const AccountView& account : view.accounts) {
    if (only && account.id != *only) continue;
    const Warnings own = driver.warnings_of(account.queue);
    queues.emplace_back(account_view(account, market))["warning"] =
        own.empty() ? Json() : Json(own[0]);
    warnings.insert(warnings.end(), own.begin(), own.end());
  }
  const auto allowance_view = [&](const Allowance& allowance) {
    const std::optional<Time> began = market.record().allowance_at;
    return Json{
        {"amount", money_view(allowance.amount)},
        {"every_seconds", plain_seconds(allowance.every)},
        {"ceiling", allowance.ceiling < kMostMoney ? money_view(allowance.ceiling) : Json()},
        {"next_at", began ? Json(unix_seconds(*began + allowance.every)) : Json()}};
  };
  return {{"queue", view.queue},
          {"charge", name_of(spec.charge)},
          {"interval_seconds", plain_seconds(spec.interval)},
          {"last_tick_at", or_null(market.last_tick(), unix_seconds)},
          {"next_tick_at", unix_seconds(market.next_tick().value_or(wall_time()))},
          {"allowance", or_null(spec.allowance, allowance_view)},
          {"price", money_view(view.price)},
          {"shares", shares_string(view)},
          {"queues", std::move(queues)},
          {"warnings", warnings}};
}

Json preview_view(const RatePreview& preview) {
  const AccountView& account = preview.account;
  return {{"queue", account.queue},
          {"rate", money_view(account.rate)},
          {"rate_source", name_of(account.source)},
          {"effective_rate", money_view(account.bid)},
          {"share_percent", share_percent(account.share)},
          {"share_percent_if_busy", share_percent(preview.share_if_busy)},
          {"busy", account.is_busy},
          {"price", money_view(preview.price)},
          {"starts_at", unix_seconds(preview.starts)},
          {"runs_out_at", or_null(preview.runs_out_s)}};
}

Json ledger_view(const std::string& queue, const std::vector<LedgerEntry>& entries) {
  Json listed = Json::array();
  for (const LedgerEntry& entry : entries) {
    listed.push_back({{"at", unix_seconds(entry.at)},
                      {"kind", name_of(entry.kind)},
                      {"by", entry.author.empty() ? Json() : Json(printable(entry.author))},
                      {"amount", money_view(entry.amount)},
                      {"balance", money_view(entry.balance)},
                      {"amount_millionths", entry.amount},
                      {"balance_millionths", entry.balance}});
  }
  return {{"queue", queue}, {"entries", std::move(listed)}};
}

}  // namespace heddle
