#pragma once

// Jobs as users name them: by number, or by the id of a YARN application or container.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "client/client.h"

namespace heddle {

struct NamedAttempt {
  std::string group;
  std::int64_t index = 0;
  std::int64_t number = 0;
};

struct NamedJob {
  std::string path;                     // "/jobs/7".
  std::optional<NamedAttempt> attempt;  // If a container was named.
};

Result<NamedJob> find_job(Client& client, const std::string& written);
// For a command that acts on a whole job, which whoever names a container may not expect.
Result<std::string> job_path(Client& client, const std::string& written);
// Their paths. Every id is checked before anything is done, so that one typo changes nothing.
Result<std::vector<std::string>> check_jobs(Client& client, const std::vector<std::string>& ids);

}  // namespace heddle
