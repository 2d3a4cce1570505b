// `heddle task`.

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/job_document.h"
#include "cli/output.h"
#include "client/client.h"
#include "codec/fields.h"

namespace heddle {
namespace {

Result<Json> task_request(const Options& options) {
  if (options.action == "checkpointed" && !options.cost) return Json::object();
  if (options.action != "cost" || !options.cost) {
    const std::string written = options.action + (options.cost ? " " + *options.cost : "");
    return invalid(quote(written) + " is not something that a task can report",
                   "write `heddle task checkpointed`, or `heddle task cost N`");
  }
  const Json cost = TRY(flag_value(find_job_flag("preempt_cost"), *options.cost));
  return Json{{"cost", TRY(inside("cost", as_preempt_cost(cost)))}};
}

Result<std::string> own_attempt_path() {
  const char* const id = std::getenv("HEDDLE_ATTEMPT_ID");
  const auto parts = split(id == nullptr ? "" : id, '.');
  if (parts.size() == 2 && parse_number<std::uint64_t>(parts[0]) &&
      parse_number<std::uint64_t>(parts[1])) {
    return compose("/jobs/{}/attempts/{}", parts[0], parts[1]);
  }
  return invalid("HEDDLE_ATTEMPT_ID names no attempt, so this is not a task of heddle's",
                 "call `heddle task` from a job's command, with the environment that it was given");
}

}  // namespace

Result<int> task_command(const Options& options) {
  const Json request = TRY(task_request(options));
  const std::string path = TRY(own_attempt_path()) + "/" + options.action;
  const Json answer = TRY(TRY(Client::connect(options.dir)).send("POST", path, request));
  print_warnings(answer);
  return options.json ? print_json(answer) : 0;
}

}  // namespace heddle
