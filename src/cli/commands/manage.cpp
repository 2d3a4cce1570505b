// `heddle wait` and `set`.

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/args/job_flags.h"
#include "cli/commands/commands.h"
#include "cli/job_document.h"
#include "cli/job_text.h"
#include "cli/named_job.h"
#include "cli/output.h"
#include "cli/summary_text.h"
#include "client/client.h"

namespace heddle {

Result<int> wait_command(const Options& options) {
  Client client = TRY(Client::connect(options.dir));
  Json jobs = Json::array();
  int status = 0;
  for (const std::string& path : TRY(check_jobs(client, options.jobs))) {
    Json job = TRY(client.await(path + "?wait=true"));
    if (job.at("state") != "succeeded") {
      tell_of_failure(client, job);
      status = kJobFailedStatus;
    }
    if (options.json) jobs.push_back(std::move(job));
  }
  if (options.json) TRY(print_json(jobs));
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
