#include "config/from_yarn/placement_rule.h"

#include <algorithm>

#include "base/names.h"
#include "base/text.h"
#include "core/model/queue_path.h"

namespace heddle::importer {

void add_placement(Plan& plan, const QueueMapping& rule, const Setting& from) {
  Table& table = plan.placement.emplace_back(acl_table(rule.who));
  if (rule.job_name) table.imply("job_name", toml(*rule.job_name));
  if (!rule.queue) {
    table.set("reject", "true", from);
    return;
  }
  table.set("queue", toml(*rule.queue), from);
  if (rule.create) table.imply("create", "true");
  if (rule.create && rule.create_parent) table.imply("create_parent", "true");
  if (rule.otherwise != Otherwise::kNext) {
    table.imply("otherwise", toml(name_of(rule.otherwise)));
  }
}

std::optional<std::string> queue_pattern_for(std::string_view yarn_path, const QueueIndex& queues) {
  // The longest part in front that is a declared queue may have got another name.
  std::string_view known = yarn_path;
  while (!known.empty() && !queues.contains(known)) {
    const std::size_t dot = known.rfind('.');
    known = known.substr(0, dot == std::string_view::npos ? 0 : dot);
  }
  std::vector<std::string> names;
  if (!known.empty() && known != kRootPath) names.push_back(queues.find(known)->second->path);
  for (std::string_view name : split(yarn_path.substr(known.size()), '.')) {
    if (name == "%application") name = name_of(PathVariable::kJobName);
    const bool is_variable = from_name<PathVariable>(name).has_value();
    if (!is_variable && name.find('%') != std::string_view::npos) return std::nullopt;
    names.push_back(is_variable ? std::string(name) : queue_name_for(name, names.empty()));
  }
  std::string pattern = join(names, ".");
  std::string sample = pattern;
  std::ranges::replace(sample, '%', '_');
  if (!parse_queue_path(sample)) return std::nullopt;
  return pattern;
}

}  // namespace heddle::importer
