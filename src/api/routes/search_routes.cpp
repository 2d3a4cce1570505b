// The routes that find jobs by filters: the search, and the cancel of all that match.

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "api/routes/job_choice.h"
#include "api/routes/routes.h"
#include "api/views/views.h"
#include "codec/json_values.h"
#include "core/lifecycle/access.h"
#include "manager/history/job_search.h"

namespace heddle {
namespace {

constexpr std::int64_t kUsualMatchesPerPage = 100;
constexpr std::int64_t kMostMatchesPerPage = 1000;
constexpr std::int64_t kHighestNumber = std::numeric_limits<std::int64_t>::max();

// An empty filter is most likely a variable that was not set, and here it would widen the cancel.
Result<> check_is_deliberate(const JobChoice& choice, const HttpRequest& request) {
  for (const auto& [key, value] : request.query) {
    if (value.empty() || (key == "state" && choice.filter.states.empty())) {
      return fail(
          {.place = key, .cause = "it is empty", .remedy = "give a value, or leave it out"});
    }
  }
  if (choice.given.empty()) {
    return invalid("no filter says which jobs to cancel",
                   "give user, queue, state, name, node or since");
  }
  if (std::ranges::any_of(choice.filter.states, is_over)) {
    return fail({.place = "state",
                 .cause = "a job that has finished cannot be cancelled",
                 .remedy = "choose from pending, running"});
  }
  return {};
}

// In one commit, so that none of them starts in the room of another.
Result<> cancel_page(const Api& api, const User& caller, const JobChoice& choice, Urgency urgency,
                     const Respond& respond) {
  Manager& manager = api.manager;
  const ChosenJobs chosen = TRY(choose_jobs(api, caller, choice));
  std::vector<JobId> ids;
  ids.reserve(chosen.page.size());
  for (const JobRecord& record : chosen.page) {
    TRY(check_may_change(manager.view().cluster(), caller, *record.job));
    ids.push_back(record.job->id);
  }
  const Json next =
      chosen.total > std::ssize(ids) && !ids.empty() ? Json(to_string(ids.back())) : Json();
  const auto view = [&manager, ids, next]() -> Result<Json> {
    Json jobs = Json::array();
    for (const JobId id : ids) {
      if (const auto record = TRY(manager.store().find_job(id))) {
        jobs.push_back(job_view(manager, *record));
      }
    }
    return Json{{"jobs", std::move(jobs)}, {"next", next}};
  };
  manager.change(
      [&](Control& /*control*/, Time /*now*/) -> Result<> {
        for (const JobId id : ids) manager.cancel_audited(caller, id, urgency);
        return {};
      },
      [respond, view](const Result<>& stored) {
        respond(stored ? json_or_error(view()) : error_response(stored.error()));
      });
  return {};
}

}  // namespace

Handled search_jobs(Call& call) {
  const std::string text = call.query.decoded("q");
  const auto offset = call.query.number("offset", 0, kHighestNumber);
  const auto limit = call.query.number("limit", 1, kMostMatchesPerPage);
  JobChoice choice = TRY(read_job_choice(call.query, call.api.loop.now()));
  choice.filter.text = text;
  choice.filter.offset = offset.value_or(0);
  choice.filter.limit = limit.value_or(kUsualMatchesPerPage);
  const auto view = [&api = call.api, caller = call.caller,
                     choice](const Result<>& /*ready*/) -> Result<Json> {
    const ChosenJobs chosen = TRY(choose_jobs(api, caller, choice));
    const auto in_full = [&](const JobRecord& record) { return job_view(api.manager, record); };
    return Json{{"total", chosen.total}, {"jobs", array_of(chosen.page, in_full)}};
  };
  return call.api.search.when_ready(call.answer_later(view));
}

Handled cancel_matching_jobs(Call& call) {
  const auto before = call.query.number("before", 1, kHighestNumber);
  JobChoice choice = TRY(read_job_choice(call.query, call.api.loop.now()));
  TRY(check_is_deliberate(choice, call.request));
  const Urgency urgency = TRY(read_urgency(call.request));
  JobFilter& filter = choice.filter;
  if (filter.states.empty()) filter.states = {State::kPending, State::kRunning};
  if (before) filter.before = static_cast<JobId>(*before);
  filter.limit = kMostMatchesPerPage;
  return call.api.search.when_ready([&api = call.api, caller = call.caller, choice, urgency,
                                     respond = call.respond](const Result<>& ready) {
    const Result<> begun = ready ? cancel_page(api, caller, choice, urgency, respond) : ready;
    if (!begun) respond(error_response(begun.error()));
  });
}

}  // namespace heddle
