#include "cli/named_job.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/yarn_ids.h"
#include "codec/display.h"

namespace heddle {

Result<NamedJob> find_job(Client& client, const std::string& written) {
  if (parse_number<std::uint64_t>(written)) return NamedJob{.path = "/jobs/" + written};
  if (!parse_yarn_id(written)) {
    return invalid(quote(written) + " is not a job id",
                   "give the number that `heddle jobs` shows, or an application's id");
  }
  const Json found = TRY(client.get("/jobs/lookup?id=" + written));
  NamedJob job{.path = "/jobs/" + cell(found.at("id"))};
  if (const Json& task = found.at("task"); !task.is_null()) {
    job.attempt = {
        .group = cell(task.at("group")), .index = task.at("index"), .number = task.at("attempt")};
  }
  return job;
}

Result<std::string> job_path(Client& client, const std::string& written) {
  if (const std::optional<YarnId> id = parse_yarn_id(written); id && id->container) {
    return invalid(written + " is a container, and this command acts on a whole job",
                   "give its application, " + id->application);
  }
  return TRY(find_job(client, written)).path;
}

Result<std::vector<std::string>> check_jobs(Client& client, const std::vector<std::string>& ids) {
  std::vector<std::string> paths;
  for (const std::string& id : ids) {
    paths.push_back(TRY(job_path(client, id)));
    if (ids.size() > 1) TRY(client.get(paths.back()));
  }
  return paths;
}

}  // namespace heddle
