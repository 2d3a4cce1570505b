#include "cli/output.h"

#include <nlohmann/json.hpp>

namespace heddle {

Result<int> print_json(const Json& value) { return print(write_json(value, 2) + "\n"); }

void print_warnings(const Json& response) {
  for (const Json& warning : response.at("warnings")) print_note("warning: " + cell(warning));
}

}  // namespace heddle
