#include "api/routes/job_choice.h"

#include "base/dates.h"
#include "base/text.h"
#include "core/model/queue_tree.h"
#include "core/report/node_tenants.h"
#include "manager/history/job_search.h"
#include "manager/job_reach.h"

namespace heddle {
namespace {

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

}  // namespace

Result<JobChoice> read_job_choice(Query& query, Time now) {
  JobChoice choice;
  const auto read = [&](const char* key) {
    std::string value = query.decoded(key);
    if (!value.empty()) choice.given.emplace_back(key);
    return value;
  };
  JobFilter& filter = choice.filter;
  filter.user = read("user");
  const std::string queue = read("queue");
  const std::string states = read("state");
  filter.name = read("name");
  choice.node = read("node");
  const std::string since = read("since");
  TRY(query.finish());
  if (queue != kRootPath) filter.queue = without_root(queue);
  filter.states = TRY(parse_job_states(states));
  if (!since.empty()) {
    Result<Period> period = parse_period(since, now);
    if (!period) period.error().place = "since";
    filter.since = TRY(period).begin;
  }
  return choice;
}

Result<ChosenJobs> choose_jobs(const Api& api, const User& caller, JobChoice choice) {
  Manager& manager = api.manager;
  manager.flush();
  choice.filter.reach = within_reach(manager.view().cluster(), caller);
  if (!choice.node.empty()) choice.filter.among = TRY(jobs_on_node(manager.view(), choice.node));
  const JobMatches matches = api.search.index().find(choice.filter);
  ChosenJobs chosen{.total = matches.total};
  for (const JobId id : matches.page) {
    if (auto record = TRY(manager.store().find_job(id))) chosen.page.push_back(*std::move(record));
  }
  return chosen;
}

}  // namespace heddle
