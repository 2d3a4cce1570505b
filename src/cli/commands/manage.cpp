// `heddle wait` and `set`.

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/args/job_flags.h"
#include "cli/commands/commands.h"
#include "cli/job_document.h"
#include "cli/named_job.h"
#include "cli/output.h"
#include "cli/progress_line.h"
#include "cli/summary_text.h"
#include "client/client.h"

namespace heddle {
namespace {

Result<int> wait_for_each(const Options& options, ProgressLine& progress) {
  Client client = TRY(Client::connect(options.dir));
  const std::vector<std::string> paths = TRY(check_jobs(client, options.jobs));
  Json jobs = Json::array();
  int status = 0;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    progress.follow(
        {.path = paths[i],
         .suffix = paths.size() == 1 ? "" : compose(" (job {} of {})", i + 1, paths.size())});
    Json job = TRY(client.await(paths[i] + "?wait=true"));
    if (job.at("state") != "succeeded") {
      const ProgressLine::Hidden hidden = progress.hide();
      tell_of_failure(client, job);
      status = kJobFailedStatus;
    }
    if (options.json) jobs.push_back(std::move(job));
  }
  progress.end();
  if (options.json) TRY(print_json(jobs));
  return status;
}

}  // namespace

Result<int> wait_command(const Options& options) {
  const auto progress = std::make_shared<ProgressLine>(options.dir);
  Result<int> status = wait_for_each(options, *progress);
  progress->end();
  return status;
}

Result<int> set_command(const Options& options) {
  if (options.job_flags.empty()) {
    return invalid("there is nothing to change",
                   "give --priority N, --queue NAME or --cpu-shares N");
  }
  Json changes;
  for (const auto& [key, value] : options.job_flags) {
    changes[key] = TRY(flag_value(find_job_flag(key), value));
  }
  Client client = TRY(Client::connect(options.dir));
  const std::string path = TRY(job_path(client, options.jobs.at(0)));
  Result<Json> changed = client.send("PATCH", path, changes);
  if (!changed) {
    std::string& place = changed.error().place;
    if (changes.contains(place)) place = find_job_flag(place).flag();
    return fail(changed.error());
  }
  print_warnings(*changed);
  if (options.json) return print_json(*changed);
  std::vector<std::string> facts;
  if (changes.contains("queue")) facts.push_back("is now in queue " + cell(changed->at("queue")));
  if (changes.contains("priority")) {
    facts.push_back("now has priority " + cell(changed->at("priority")));
  }
  if (changes.contains("cpu_shares")) {
    facts.push_back("now has " + counted(changed->at("cpu_shares"), "CPU share"));
  }
  return print(compose("job {} {}\n", options.jobs[0], join(facts, " and ")));
}

}  // namespace heddle
