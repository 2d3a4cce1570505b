#include "client/kerberos_errands.h"

#include <nlohmann/json.hpp>

#include "os/programs.h"

namespace heddle {

Result<Json> run_kerberos_errand(std::string_view flag, const std::string& argument) {
  Json answer = TRY(parse_json(TRY(output_of_daemon_program({std::string(flag), argument}))));
  if (answer.contains("error")) return fail(error_from_json(answer.at("error")));
  return answer;
}

}  // namespace heddle
