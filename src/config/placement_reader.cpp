#include "config/placement_reader.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "codec/fields.h"
#include "config/acl_reader.h"
#include "core/model/queue_tree.h"

namespace heddle {
namespace {

// Each submission may try them all.
constexpr std::size_t kMostMappings = 10'000;

Result<std::string> as_queue_pattern(const Json& value) {
  constexpr auto kNames = names_of(PathVariable{});
  const std::vector<std::string_view> known(kNames.begin(), kNames.end());
  std::string written = TRY(as_name(value));
  std::string sample = written;  // With a plain name of the same length for each variable.
  for (const std::string_view name : split(written, '.')) {
    if (name.find('%') == std::string_view::npos) continue;
    if (std::ranges::count(known, name) == 0) {
      const auto meant = nearest(name, known);
      return invalid(
          quote(name) + " is no variable",
          compose("between two dots, write a plain name or one of {}{}", join(known, ", "),
                  meant ? compose("; did you mean '{}'?", *meant) : ""));
    }
    sample[static_cast<std::size_t>(name.data() - written.data())] = '_';
  }
  if (std::ranges::count(split(written, '.'), name_of(PathVariable::kSpecified)) > 1) {
    return invalid(quote(written) + " has %specified more than once", "keep one");
  }
  Result<std::string> path = parse_queue_path(sample);
  if (path) return written;
  return invalid(quote(written) + " cannot be a queue's path", std::move(path.error().remedy));
}

Result<QueueMapping> as_queue_mapping(const Json& table) {
  QueueMapping rule;
  bool rejects = false;
  Fields fields(table);
  read_accounts(fields, rule.who);
  fields.read("job_name", rule.job_name, as_name);
  fields.read("queue", rule.queue, as_queue_pattern);
  fields.read("create", rule.create, as_bool);
  fields.read("create_parent", rule.create_parent, as_bool);
  fields.read("otherwise", rule.otherwise, as_choice<Otherwise>);
  fields.read("reject", rejects, as_bool);
  TRY(fields.finish());
  if (!table.contains("users") && !table.contains("groups")) rule.who.users = {"*"};
  if (rule.who.users.empty() && rule.who.groups.empty()) {
    return invalid("the rule names nobody", "add users or groups, or leave both out for everybody");
  }
  if (!rejects && !rule.queue) {
    return invalid("the rule has no queue",
                   R"(add one, such as queue = "%user", or reject = true)");
  }
  for (const char* const key : {"queue", "create", "create_parent", "otherwise"}) {
    if (!rejects || !table.contains(key)) continue;
    return fail({.place = key,
                 .cause = compose("a rule that rejects has no use for {}", key),
                 .remedy = "remove it, or remove reject"});
  }
  if (rule.create_parent && !rule.create) {
    return fail({.place = "create_parent",
                 .cause = "a parent is made only together with its leaf",
                 .remedy = "add create = true"});
  }
  return rule;
}

}  // namespace

Result<std::vector<QueueMapping>> as_queue_mappings(const Json& tables) {
  if (!tables.is_array()) {
    return mismatch(tables, "a list of rules",
                    "head each one with [[placement]], in double brackets");
  }
  if (tables.size() > kMostMappings) {
    return invalid(compose("there are {} rules, and the limit is {}", tables.size(), kMostMappings),
                   "list several users or groups in one rule, or use %user");
  }
  return parse_each(tables, as_queue_mapping);
}

}  // namespace heddle
