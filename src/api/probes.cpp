#include "api/probes.h"

#include "auth/origins.h"
#include "base/text.h"
#include "manager/metrics/monitor.h"
#include "manager/metrics/process_metrics.h"

namespace heddle {
namespace {

std::string leaders_metrics(const Api& api) {
  api.manager.flush();
  Exposition page;
  write_process(page, {.role = api.agents_address.empty() ? Role::kUp : Role::kLeader,
                       .started = api.started});
  write_store_health(page, !api.manager.store_failure());
  page.gauge("heddle_store_warning", "Whether the store needs an administrator, though it works.")
      .add(api.manager.store().warning().has_value());
  write_counters(page, api.monitor.counters());
  return page.take() + api.monitor.cluster_metrics();
}

}  // namespace

bool is_probe(const HttpRequest& request) {
  return (request.method == "GET" || request.method == "HEAD") &&
         (request.path == kHealthRoute || request.path == "/health" ||
          request.path == kMetricsRoute);
}

Result<Probe> read_probe(const HttpRequest& request) {
  TRY(check_browser_headers(request));
  if (request.path == kMetricsRoute) return Probe::kMetrics;
  const auto asked = request.query.find("probe");
  if (asked == request.query.end() || asked->second == "ready") return Probe::kReady;
  if (asked->second == "live") return Probe::kLive;
  if (asked->second == "leader") return Probe::kLeader;
  return fail({.place = "probe",
               .cause = "unknown probe " + quote(asked->second),
               .remedy = "write ready, live or leader"});
}

HttpResponse health_response(bool is_healthy) {
  return {.status = is_healthy ? 200U : 503U, .body = compose("{{\"healthy\":{}}}\n", is_healthy)};
}

HttpResponse metrics_response(std::string page) {
  return {.body = std::move(page), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

Result<HttpResponse> answer_probe(const Api& api, const HttpRequest& request) {
  const Probe probe = TRY(read_probe(request));
  if (probe == Probe::kMetrics) {
    if (request.over_tls) TRY(api.auth.identify(request, api.loop.now()));
    return metrics_response(leaders_metrics(api));
  }
  const Manager& manager = api.manager;
  return health_response(probe == Probe::kLive ||
                         (!manager.store_failure() && manager.store().is_held()));
}

}  // namespace heddle
