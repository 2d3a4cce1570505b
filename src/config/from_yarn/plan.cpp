#include "config/from_yarn/plan.h"

#include "base/text.h"
#include "config/queue_reader.h"
#include "core/model/queue_path.h"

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
  constexpr std::string_view kDot = "_dot_";
  std::string meant(name);
  for (std::size_t at = meant.find(kDot); at != std::string::npos; at = meant.find(kDot, at)) {
    meant.replace(at, kDot.size(), ".");
  }
  return to_queue_name(meant, is_first);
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

}  // namespace heddle::importer
