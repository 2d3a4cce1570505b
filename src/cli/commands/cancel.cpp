// `heddle cancel`.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/filters.h"
#include "cli/job_text.h"
#include "cli/named_job.h"
#include "cli/output.h"
#include "client/client.h"

namespace heddle {
namespace {

// Such as "node n1" or "nodes n1, n2". Empty if there is none.
std::string unreachable_nodes_of(const Json& job) {
  const Json nodes = job.value("unreachable_nodes", Json::array());
  if (nodes.empty()) return "";
  return (nodes.size() == 1 ? "node " : "nodes ") + names_text(nodes);
}

Result<Json> cancel_named(Client& client, const Options& options) {
  const std::vector<std::string> paths = TRY(check_jobs(client, options.jobs));
  // Latest first: cancelling an earlier job frees room, in which a later one would start.
  Json jobs(paths.size(), nullptr);
  for (std::size_t i = paths.size(); i-- > 0;) {
    jobs[i] = TRY(client.send("POST", paths[i] + "/cancel", {{"now", options.now}}));
  }
  return jobs;
}

// Whoever wrote no id must be told which job it was.
std::string matched_job_text(const Json& job) {
  return printable(compose("{} ({}, of {} in queue {})", outcome_text(job), cell(job.at("name")),
                           cell(job.at("user")), cell(job.at("queue"))));
}

Result<Json> cancel_matching(Client& client, const Options& options) {
  const std::string route = "/jobs/cancel?" + TRY(job_filter_query(options));
  Json::array_t jobs;
  for (std::string cursor;;) {
    Result<Json> page = client.send("POST", route + cursor, {{"now", options.now}});
    if (!page) {
      for (const Json& job : jobs) print_note(matched_job_text(job));
      return fail(blame_filter(page.error(), options));
    }
    for (Json& job : page->at("jobs")) jobs.push_back(std::move(job));
    if (page->at("next").is_null()) break;
    cursor = "before=" + cell(page->at("next"));
  }
  if (jobs.empty()) {
    print_note(compose("nothing was cancelled: no unfinished job that you may cancel matches {}",
                       filter_flags_text(options)));
  }
  std::ranges::reverse(jobs);
  return Json(std::move(jobs));
}

// Brings `job` up to date, and returns whether none of its processes can be left.
Result<bool> await_cancel(Client& client, const Options& options, const std::string& id,
                          Json& job) {
  if (job.at("cancelling") == true && !options.no_wait) {
    if (const std::string nodes = unreachable_nodes_of(job); !nodes.empty()) {
      print_note(compose("job {} has tasks on the silent {}; this may take until node_timeout", id,
                         nodes));
    }
    job = TRY(client.await(compose("/jobs/{}?wait=true", cell(job.at("id")))));
  }
  const std::string nodes = unreachable_nodes_of(job);
  if (nodes.empty()) return true;
  print_note(
      compose("job {} will not run again, but processes of it may be left on {}, which cannot be "
              "reached; they are killed when it returns, or see `heddle node remove`",
              id, nodes));
  return false;
}

std::string named_job_text(const std::string& id, const Json& job) {
  const Json& state = job.at("state");
  if (state != "succeeded" && state != "failed") return outcome_text(job);
  return compose("job {} had already {}", id, cell(state));
}

}  // namespace

Result<int> cancel_command(const Options& options) {
  const bool by_filters = !options.filters.empty();
  if (by_filters && !options.jobs.empty()) {
    return invalid("ids cannot go with filters", "give one or the other");
  }
  if (!by_filters && options.jobs.empty()) {
    return invalid("no job is named",
                   "give ids, or any of --user, --queue, --state, --name, --node and --since");
  }
  Client client = TRY(Client::connect(options.dir));
  Json jobs = TRY(by_filters ? cancel_matching(client, options) : cancel_named(client, options));
  int status = 0;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    Json& job = jobs[i];
    const std::string id = by_filters ? cell(job.at("id")) : options.jobs[i];
    if (!TRY(await_cancel(client, options, id, job))) {
      status = kJobFailedStatus;
    } else if (!options.json) {
      TRY(print((by_filters ? matched_job_text(job) : named_job_text(id, job)) + "\n"));
    }
  }
  if (options.json) TRY(print_json(jobs));
  return status;
}

}  // namespace heddle
