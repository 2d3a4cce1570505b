#include "api/views/accounting_views.h"

#include "base/dates.h"
#include "base/names.h"
#include "base/text.h"
#include "codec/json_values.h"
#include "core/market/publication.h"
#include "manager/history/usage_report.h"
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

Json usage_sum_view(const UsageSum& sum) {
  return {{"core_hours", plain_hours(sum.core_s)},
          {"cpu_hours", plain_hours(sum.cpu_s)},
          {"memory_gib_hours", plain_hours(sum.mib_s / 1024)},
          {"resource_hours", object_of(sum.named_s, plain_hours)}};
}

Json utc_date_view(std::int64_t day) { return format_utc_date(start_of_day(day)); }

}  // namespace

Json audit_entry_view(const AuditEntry& entry) {
  return {{"id", std::to_string(entry.serial)},
          {"at", unix_seconds(entry.at)},
          {"user", bytes_to_json(entry.user)},
          {"uid", entry.uid},
          {"proxy", entry.proxy.empty() ? Json() : bytes_to_json(entry.proxy)},
          {"via", name_of(entry.way)},
          {"action", entry.change.action},
          {"target", bytes_to_json(entry.change.target)},
          {"old", object_of(entry.change.before, bytes_to_json)},
          {"new", object_of(entry.change.after, bytes_to_json)}};
}

Json usage_report_view(const UsageQuery& query, const UsageSums& rows) {
  Json by = Json::array();
  if (query.by_day) by.push_back("day");
  if (query.by_user) by.push_back("user");
  if (query.by_queue) by.push_back("queue");
  Json listed = Json::array();
  UsageSum total;
  for (const auto& [key, sum] : rows) {
    total += sum;
    Json& row = listed.emplace_back(usage_sum_view(sum));
    if (query.by_day) row["day"] = utc_date_view(key.day);
    if (query.by_user) row["user"] = bytes_to_json(key.user);
    if (query.by_queue) row["queue"] = bytes_to_json(key.queue);
  }
  const DayRange all;
  return {{"by", std::move(by)},
          {"first_day", query.days.first == all.first ? Json() : utc_date_view(query.days.first)},
          {"last_day", query.days.end == all.end ? Json() : utc_date_view(query.days.end - 1)},
          {"rows", std::move(listed)},
          {"total", usage_sum_view(total)}};
}

Json past_use_view(const PastUse& past) {
  return {{"used_cluster_hours", plain_hours(past.used)},
          {"due_cluster_hours", plain_hours(past.due)}};
}

Json recent_use_view(const std::vector<std::pair<PastUseKey, PastUse>>& rows) {
  const auto row_view = [](const std::pair<PastUseKey, PastUse>& row) {
    const auto& [queue, user] = row.first;
    Json view = past_use_view(row.second);
    view.update({{"queue", queue},
                 {"user", user.empty() ? Json() : bytes_to_json(user)},
                 {"half_life_seconds", plain_seconds(row.second.half_life)}});
    return view;
  };
  return {{"rows", array_of(rows, row_view)}};
}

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
