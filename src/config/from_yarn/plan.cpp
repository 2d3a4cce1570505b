#include "config/from_yarn/plan.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/names.h"
#include "base/text.h"
#include "config/queue_reader.h"
#include "core/model/queue_tree.h"

namespace heddle::importer {
namespace {

constexpr std::size_t kLongestYarnPath = 1000;
constexpr std::size_t kKeptOfLongName = 40;

void add_to_index(const Queue& queue, QueueIndex& index) {
  index.emplace(queue.yarn_path, &queue);
  for (const Queue& child : queue.children) add_to_index(child, index);
}

}  // namespace

std::string queue_name_for(std::string_view name, bool is_first) {
  const bool is_plain = name.find('.') == std::string_view::npos && parse_queue_path(name);
  if (is_plain && name != kRootPath) return std::string(name);
  return to_queue_name(boost::replace_all_copy(std::string(name), "_dot_", "."), is_first);
}

Queue* add_child(Plan& plan, Queue& parent, std::string_view name, const Setting& declared) {
  if (plan.report.has_refused()) return nullptr;
  Queue child{.yarn_path = compose("{}.{}", parent.yarn_path, name),
              .declared = declared.without_value()};
  if (++plan.queue_count > kMostQueues || child.yarn_path.size() > kLongestYarnPath) {
    plan.report.refuse(declared,
                       compose("there are more than {} queues, or a path has more than {} bytes",
                               kMostQueues, kLongestYarnPath),
                       "make the tree smaller");
    return nullptr;
  }
  const bool is_first = parent.yarn_path == kRootPath;
  std::string ours = queue_name_for(name, is_first);
  if (!parse_queue_path(ours)) {
    ours = compose("{}-{}", ours.substr(0, kKeptOfLongName), parent.children.size() + 1);
  }
  child.path = is_first ? ours : compose("{}.{}", parent.path, ours);
  if (const Result<std::string> path = parse_queue_path(child.path); !path) {
    plan.report.refuse(declared, path.error().cause, "make the tree flatter, or its names shorter");
    return nullptr;
  }
  if (ours != name) {
    plan.report.differs(
        declared, compose("a queue cannot be named {} here, so jobs must ask for {}", quote(name),
                          quote(child.path)));
  }
  parent.is_parent = true;
  return &parent.children.emplace_back(std::move(child));
}

Queue& add_template(Queue& parent) {
  parent.made = std::make_unique<Queue>();
  parent.made->yarn_path = parent.yarn_path + ".*";
  parent.made->declared = parent.declared;
  return *parent.made;
}

QueueIndex index_queues(const Queue& root) {
  QueueIndex index;
  add_to_index(root, index);
  return index;
}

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
  if (rule.otherwise != Otherwise::kNext) table.imply("otherwise", toml(name_of(rule.otherwise)));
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
