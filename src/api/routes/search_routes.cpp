#include <limits>
#include <nlohmann/json.hpp>

#include "api/routes/routes.h"
#include "api/views/views.h"
#include "base/text.h"
#include "core/model/queue_tree.h"
#include "manager/history/job_search.h"
#include "manager/job_reach.h"

namespace heddle {
namespace {

constexpr std::int64_t kUsualMatchesPerPage = 100;
constexpr std::int64_t kMostMatchesPerPage = 1000;

Result<std::vector<State>> parse_job_states(std::string_view written) {
  std::vector<State> states;
  for (const std::string_view name : split(written, ',')) {
    const std::optional<State> state = from_name<State>(name);
    if (!state) {
      return fail({.place = "state",
                   .cause = quote(name) + " is not a job's state",
                   .remedy = "choose from " + join(names_of(State{}), ", ")});
    }
    states.push_back(*state);
  }
  return states;
}

Result<JobFilter> read_job_filter(Query& query) {
  JobFilter filter{
      .text = query.decoded("q"),
      .user = query.decoded("user"),
      .offset = query.number("offset", 0, std::numeric_limits<std::int64_t>::max()).value_or(0),
      .limit = query.number("limit", 1, kMostMatchesPerPage).value_or(kUsualMatchesPerPage)};
  const std::string queue = query.decoded("queue");
  const std::string states = query.decoded("state");
  TRY(query.finish());
  if (queue != kRootPath) filter.queue = without_root(queue);
  filter.states = TRY(parse_job_states(states));
  return filter;
}

Result<Json> matches_view(const Api& api, const User& caller, JobFilter filter) {
  Manager& manager = api.manager;
  manager.flush();
  filter.reach = within_reach(manager.view().cluster(), caller);
  const JobMatches matches = api.search.index().find(filter);
  Json jobs = Json::array();
  for (const JobId id : matches.page) {
    if (const auto record = TRY(manager.store().find_job(id))) {
      jobs.push_back(job_view(manager, *record));
    }
  }
  return Json{{"total", matches.total}, {"jobs", std::move(jobs)}};
}

}  // namespace

Handled search_jobs(Call& call) {
  const JobFilter filter = TRY(read_job_filter(call.query));
  const auto view = [&api = call.api, caller = call.caller, filter](const Result<>& /*ready*/) {
    return matches_view(api, caller, filter);
  };
  return call.api.search.when_ready(call.answer_later(view));
}

}  // namespace heddle
