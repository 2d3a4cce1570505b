// The routes that give figures over time.

#include <cmath>

#include "api/routes/routes.h"
#include "codec/json_values.h"
#include "manager/metrics/monitor.h"

namespace heddle {
namespace {

Result<Duration> read_span(Call& call) {
  const std::int64_t most_s = std::chrono::duration_cast<std::chrono::seconds>(kSeriesSpan).count();
  const std::int64_t span_s = call.query.number("span", 1, most_s).value_or(3600);
  TRY(call.query.finish());
  return Duration(std::chrono::seconds(span_s));
}

Json rounded_to(double steps, double number) {
  return plain_number(std::round(number * steps) / steps);
}
Json series_figure(double number) { return rounded_to(1000, number); }
Json series_credits(double credits) { return rounded_to(kOneCredit, credits); }

Json cluster_point_view(const ClusterSeries::Point& point) {
  Json view{{"at", unix_seconds(point.at)}};
  for (std::size_t column = 0; column < kClusterColumns.size(); ++column) {
    view[std::string(kClusterColumns[column])] = series_figure(point.values[column]);
  }
  return view;
}

Json reasons_view(const Reasons& reasons) {
  Json view = Json::array();
  for (const auto& [kind, jobs, tasks] : reasons.counts) {
    view.push_back(
        {{"reason", name_of(kind)}, {"label", label_of(kind)}, {"jobs", jobs}, {"tasks", tasks}});
  }
  return view;
}

}  // namespace

Handled get_overview(Call& call) {
  const Duration span = TRY(read_span(call));
  Monitor& monitor = call.api.monitor;
  Json series = array_of(monitor.cluster_history(span), cluster_point_view);
  const Json now = series.back();
  const Reasons& reasons = monitor.reasons();
  return call.answer({{"now", now},
                      {"series", std::move(series)},
                      {"reasons", reasons_view(reasons)},
                      {"reasons_sampled", reasons.examined_jobs < reasons.waiting_jobs},
                      {"waiting_jobs", reasons.waiting_jobs},
                      {"examined_jobs", reasons.examined_jobs}});
}

Handled get_samples(Call& call) {
  TRY(call.api.manager.get_job(call.caller, call.job));
  Json samples = Json::array();
  for (const JobSample& sample : call.api.monitor.samples_of(call.job)) {
    samples.push_back({{"at", unix_seconds(sample.at)},
                       {"cores", series_figure(sample.cores)},
                       {"memory_mib", series_figure(sample.memory_mib)},
                       {"asked_cores", series_figure(sample.asked_cores)},
                       {"asked_memory_mib", series_figure(sample.asked_memory_mib)}});
  }
  return call.answer({{"samples", std::move(samples)}});
}

Handled get_budget_history(Call& call) {
  const Duration span = TRY(read_span(call));
  TRY(check_market(call.api.manager.view().market()));
  Json series = Json::array();
  for (const MarketHistory::Point& point : call.api.monitor.market_history(span)) {
    Json shares = Json::object();
    Json balances = Json::object();
    for (const auto& [queue, account] : point.accounts) {
      shares[queue] = series_figure(account.share_percent);
      balances[queue] = series_credits(account.balance);
    }
    series.push_back({{"at", unix_seconds(point.at)},
                      {"price", series_credits(point.price)},
                      {"shares", std::move(shares)},
                      {"balances", std::move(balances)}});
  }
  return call.answer({{"series", std::move(series)}});
}

}  // namespace heddle
