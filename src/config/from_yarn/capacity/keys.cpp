#include "config/from_yarn/capacity/keys.h"

#include <set>

#include "base/text.h"

namespace heddle::importer {

CapacityKeys::CapacityKeys(Properties& properties, const std::vector<std::string>& scopes)
    : properties_(&properties) {
  prefixes_.reserve(scopes.size());
  for (const std::string& scope : scopes) prefixes_.push_back(std::string(kCapacityPrefix) + scope);
}

Given CapacityKeys::take(std::string_view name) const {
  for (const std::string& prefix : prefixes_) {
    if (Given given = properties_->take(compose("{}{}", prefix, name))) return given;
  }
  return std::nullopt;
}

std::vector<std::string> CapacityKeys::names_between(std::string_view before,
                                                     std::string_view after) const {
  std::set<std::string> names;
  for (const std::string& prefix : prefixes_) {
    for (const std::string& rest : properties_->names_under(compose("{}{}", prefix, before))) {
      const bool fits = rest.size() > after.size() && rest.ends_with(after);
      if (fits) names.insert(rest.substr(0, rest.size() - after.size()));
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace heddle::importer
