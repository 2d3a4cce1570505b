#include "support/releases.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "os/files.h"
#include "support/scratch.h"

namespace heddle::testing {
namespace {

void add_changes(const Json& then, const Json& now, const std::string& place, Words& changes) {
  if (then.is_object() && now.is_object()) {
    for (const auto& [name, value] : then.items()) {
      const std::string member = compose("{}.{}", place, name);
      if (now.contains(name)) {
        add_changes(value, now[name], member, changes);
      } else {
        changes.push_back(member + " is gone");
      }
    }
  } else if (then.is_array() && now.is_array() && then.size() == now.size()) {
    for (std::size_t at = 0; at < then.size(); ++at) {
      add_changes(then[at], now[at], compose("{}[{}]", place, at), changes);
    }
  } else if (then != now) {
    changes.push_back(compose("{} was {}, and is {}", place, then.dump(), now.dump()));
  }
}

}  // namespace

std::string pinned(std::string_view release, std::string_view name) {
  return compose("{}/{}/{}", FIXTURES, release, name);
}

Json read_json(const std::string& path) { return must(parse_json(must(read_file(path)))); }

Words changes_between(const Json& then, const Json& now) {
  Words changes;
  add_changes(then, now, "", changes);
  return changes;
}

}  // namespace heddle::testing
