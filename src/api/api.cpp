#include "api/api.h"

#include <array>

#include "api/probes.h"
#include "api/routes/routes.h"
#include "auth/origins.h"
#include "auth/sign_ins.h"
#include "base/text.h"
#include "core/lifecycle/access.h"
#include "net/http/router.h"

namespace heddle {
namespace {

// A route that takes parameters checks the query itself, once it has read them.
constexpr bool kTakesParameters = true;

struct Route {
  std::string_view method;
  std::string_view path;
  Handled (*handle)(Call&);
  bool takes_parameters = false;
};

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/api/v1/status", get_status},
    {"GET", "/api/v1/caller", get_caller},
    {"GET", "/api/v1/authority", get_authority},
    {"POST", "/api/v1/authority/rotate", rotate_authority},
    {"POST", "/api/v1/authority/retire", retire_authorities},
    {"GET", "/api/v1/tokens", list_tokens},
    {"POST", "/api/v1/tokens", create_token},
    {"POST", "/api/v1/tokens/revoke", revoke_token},
    {"POST", "/api/v1/login", log_in},
    {"POST", "/api/v1/sessions", create_session},
    {"POST", "/api/v1/sessions/end", end_session},
    {"GET", "/api/v1/nodes", get_nodes},
    {"GET", "/api/v1/nodes/tasks", get_node_tasks, kTakesParameters},
    {"POST", "/api/v1/nodes/drain", drain_node},
    {"POST", "/api/v1/nodes/resume", resume_node},
    {"POST", "/api/v1/nodes/remove", remove_node},
    {"GET", "/api/v1/overview", get_overview, kTakesParameters},
    {"GET", "/api/v1/queues", get_queues},
    {"GET", "/api/v1/budget", get_budget, kTakesParameters},
    {"GET", "/api/v1/budget/shares", get_budget_shares, kTakesParameters},
    {"GET", "/api/v1/budget/history", get_budget_history, kTakesParameters},
    {"GET", "/api/v1/budget/ledger", get_budget_ledger, kTakesParameters},
    {"GET", "/api/v1/budget/preview", get_budget_preview, kTakesParameters},
    {"POST", "/api/v1/budget/rate", set_budget_rate},
    {"POST", "/api/v1/budget/add", add_to_budget},
    {"GET", "/api/v1/audit", get_audit, kTakesParameters},
    {"GET", "/api/v1/usage", get_usage, kTakesParameters},
    {"GET", "/api/v1/usage/recent", get_recent_use, kTakesParameters},
    {"POST", "/api/v1/reload", reload_config},
    {"GET", "/api/v1/config", get_config},
    {"GET", "/api/v1/history", get_history, kTakesParameters},
    {"GET", "/api/v1/history/jobs", get_history_jobs, kTakesParameters},
    {"POST", "/api/v1/what-if", run_what_if},
    {"GET", "/api/v1/jobs", list_jobs, kTakesParameters},
    {"POST", "/api/v1/jobs", submit_job, kTakesParameters},
    {"GET", "/api/v1/jobs/brief", list_jobs_briefly, kTakesParameters},
    {"GET", "/api/v1/jobs/search", search_jobs, kTakesParameters},
    {"POST", "/api/v1/jobs/cancel", cancel_matching_jobs, kTakesParameters},
    {"GET", "/api/v1/jobs/lookup", look_up_yarn_id, kTakesParameters},
    {"GET", "/api/v1/jobs/{id}", get_job, kTakesParameters},
    {"PATCH", "/api/v1/jobs/{id}", change_job},
    {"POST", "/api/v1/jobs/{id}/cancel", cancel_job},
    {"GET", "/api/v1/jobs/{id}/why", get_why},
    {"GET", "/api/v1/jobs/{id}/summary", get_summary},
    {"GET", "/api/v1/jobs/{id}/samples", get_samples},
    {"GET", "/api/v1/jobs/{id}/tasks", get_tasks, kTakesParameters},
    {"GET", "/api/v1/jobs/{id}/logs", get_logs, kTakesParameters},
    {"GET", "/api/v1/jobs/{id}/logs/files", list_log_files, kTakesParameters},
    {"GET", "/api/v1/jobs/{id}/attachment", stay_attached},
    {"POST", "/api/v1/jobs/{id}/input", send_input},
    {"POST", "/api/v1/jobs/{id}/attempts/{serial}/checkpointed", note_checkpoint},
    {"POST", "/api/v1/jobs/{id}/attempts/{serial}/cost", set_preempt_cost},
});

// The job's id is a path's first number, and an attempt's serial its second. 0 if it has none.
std::uint64_t number_in(const FoundRoute<Route>& found, std::size_t position) {
  if (position >= found.arguments.size()) return 0;
  return parse_number<std::uint64_t>(found.arguments[position]).value();
}

// A browser names the page's origin with each change, and only ours gets by.
Way way_of(const HttpRequest& request) {
  if (!request.origin.empty() || is_session_token(bearer_token(request.authorization))) {
    return Way::kDashboard;
  }
  return request.user_agent.starts_with("heddle/") ? Way::kCli : Way::kApi;
}

}  // namespace

Handled handle_request(const Api& api, const HttpRequest& request, const Respond& respond) {
  TRY(check_browser_headers(request));
  if (is_probe(request)) {
    respond(TRY(answer_probe(api, request)));
    return nullptr;
  }
  if (request.method == "POST" && request.path == kRedeemPath) {
    return redeem_session(api, request, respond);
  }
  Caller caller = TRY(identify_api_caller(api, request));
  TRY(check_served(api.manager.view().cluster(), caller.user));
  caller.user.way = way_of(request);

  const auto found = find_route(kRoutes, split(request.path, '/'),
                                [&](const Route& route) { return route.method == request.method; });
  // Other guards know this API by how its paths start, so "//api" must not pass for it.
  if (!found || !request.path.starts_with("/api/")) {
    return fail(no_route(request.method + " " + request.path, "docs/api.md"));
  }
  TRY(check_session_may(request, found->route.path));
  // A view joins the store's facts with the scheduler's, which agree only between rounds.
  if (request.method == "GET") api.manager.flush();
  Call call{.api = api,
            .caller = std::move(caller.user),
            .token = std::move(caller.token),
            .job = JobId{number_in(*found, 0)},
            .serial = number_in(*found, 1),
            .query = Query(request.query),
            .respond = respond,
            .request = request};
  if (!found->route.takes_parameters) TRY(call.query.finish());
  return found->route.handle(call);
}

}  // namespace heddle
