#pragma once

#include "api/api.h"
#include "net/http/query.h"

namespace heddle {

// Of a task. Over its life, a master may ask for more than kMaxTasksPerJob.
constexpr std::int64_t kHighestIndex = 1'000'000'000'000;

// One request to a route, from a caller who is known.
struct Call {
  const Api& api;
  User caller;
  std::optional<TokenRecord> token;  // The user's token that the caller showed.
  JobId job{};                       // These two come from the path, where it has them.
  std::uint64_t serial = 0;
  Query query;
  const Respond& respond;
  const HttpRequest& request;

  [[nodiscard]] Handled answer(const Json& body, unsigned status = 200) const {
    respond(json_response(body, status));
    return nullptr;
  }

  // A callback for a result that comes later. `view` makes the body, unless that is an error.
  [[nodiscard]] auto answer_later(auto view, unsigned status = 200) const {
    return [respond = respond, view = std::move(view), status](const auto& result) {
      respond(result ? json_or_error(view(result), status) : error_response(result.error()));
    };
  }
};

Handled get_status(Call& call);
Handled get_nodes(Call& call);
Handled get_node_tasks(Call& call);
Handled drain_node(Call& call);
Handled resume_node(Call& call);
Handled remove_node(Call& call);
Handled get_queues(Call& call);
Handled get_budget(Call& call);
Handled get_budget_shares(Call& call);
Handled get_budget_ledger(Call& call);
Handled get_budget_preview(Call& call);
Handled set_budget_rate(Call& call);
Handled add_to_budget(Call& call);
Handled get_audit(Call& call);
Handled get_usage(Call& call);
Handled get_recent_use(Call& call);
Handled reload_config(Call& call);

Handled get_config(Call& call);
Handled get_history(Call& call);
Handled get_history_jobs(Call& call);
Handled run_what_if(Call& call);

Handled get_overview(Call& call);
Handled get_samples(Call& call);
Handled get_budget_history(Call& call);

// Refused under `heddle up`, which has none.
Result<Keyring*> keyring_for(const Call& call);
Handled get_authority(Call& call);
Handled rotate_authority(Call& call);
Handled retire_authorities(Call& call);

Handled get_caller(Call& call);
Handled list_tokens(Call& call);
Handled create_token(Call& call);
Handled log_in(Call& call);
Handled revoke_token(Call& call);

Handled submit_job(Call& call);
Handled list_jobs(Call& call);
Handled list_jobs_briefly(Call& call);
Handled search_jobs(Call& call);
Handled get_job(Call& call);
Handled change_job(Call& call);
// From the body of a cancel.
Result<Urgency> read_urgency(const HttpRequest& request);
Handled cancel_job(Call& call);
Handled cancel_matching_jobs(Call& call);
Handled get_why(Call& call);
Handled get_summary(Call& call);
Handled get_tasks(Call& call);
Handled get_logs(Call& call);
Handled list_log_files(Call& call);
Handled look_up_yarn_id(Call& call);
Handled note_checkpoint(Call& call);
Handled set_preempt_cost(Call& call);

Result<> check_may_attach(const User& caller, const Job& job);
Handled stay_attached(Call& call);
Handled send_input(Call& call);

// As Authenticator::identify(), and it knows browsers' sessions too.
Result<Caller> identify_api_caller(const Api& api, const HttpRequest& request);
// Keeps a session from getting a credential that would outlast it. `route` is a path of the table.
Result<> check_session_may(const HttpRequest& request, std::string_view route);

Handled create_session(Call& call);
// Its caller has no token yet.
Handled redeem_session(const Api& api, const HttpRequest& request, const Respond& respond);
Handled end_session(Call& call);

}  // namespace heddle
