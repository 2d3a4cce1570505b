#include "core/lifecycle/rules/job_rules.h"

#include <algorithm>

#include "base/text.h"
#include "core/sched/ledger/node_rules.h"

namespace heddle {
namespace {

tl::unexpected<Error> contradiction(const GroupSpec& group, const std::string& cause,
                                    std::string remedy) {
  return invalid(compose("group {} {}", quote(group.name), cause), std::move(remedy));
}

Result<> check_group(const JobSpec& spec, const GroupSpec& group) {
  const auto both = std::ranges::find_first_of(group.with, group.avoid);
  if (both != group.with.end()) {
    return contradiction(group, compose("is both to be with {} and to avoid it", quote(*both)),
                         "drop it from one of the two");
  }
  if (spec.gang && group.master) {
    return contradiction(group, "is a master, but a gang starts all at once",
                         "drop one of the two");
  }
  if (group.count <= 1) return {};
  if (spec.near && group.spread >= spec.near) {
    return contradiction(group,
                         compose("spreads {} tasks, one to a {}, but near keeps them in one {}",
                                 group.count, name_of(*group.spread), name_of(*spec.near)),
                         "spread over something smaller than near names");
  }
  if (group.spread && share_a_name(group.with, group.tags)) {
    return contradiction(group, "is to be with its own tag, but spread keeps its tasks apart",
                         "drop one of the two");
  }
  if (!spec.gang || spec.near != Scope::kNode) return {};
  if (group.max_per_node.value_or(group.count) < group.count) {
    return contradiction(group,
                         compose("has {} tasks on one node by near, but max_per_node = {}",
                                 group.count, *group.max_per_node),
                         "widen near, or raise max_per_node");
  }
  if (clash(group, group)) {
    return contradiction(group, "avoids its own tag, but near keeps it on one node",
                         "widen near, or drop avoid");
  }
  return {};
}

Result<> check_pair(const JobSpec& spec, const GroupSpec& one, const GroupSpec& other) {
  if (!clash(one, other)) return {};
  if (spec.gang && spec.near == Scope::kNode) {
    return contradiction(one,
                         compose("and group {} avoid each other, but near keeps them on one node",
                                 quote(other.name)),
                         "widen near, or drop avoid");
  }
  const auto only_other_has = [&](const std::string& tag) {
    return has_tag(other, tag) && std::ranges::count_if(spec.groups, [&](const GroupSpec& each) {
                                    return has_tag(each, tag);
                                  }) == 1;
  };
  if (std::ranges::none_of(one.with, only_other_has)) return {};
  return contradiction(
      one, compose("is to be with group {}, but they avoid each other", quote(other.name)),
      "drop the with or the avoid");
}

}  // namespace

Result<> check_rules(const JobSpec& spec) {
  for (const GroupSpec& group : spec.groups) {
    TRY(check_group(spec, group));
    if (group.with.empty() && (group.avoid.empty() || !spec.gang || spec.near != Scope::kNode)) {
      continue;
    }
    for (const GroupSpec& other : spec.groups) {
      if (&other != &group) TRY(check_pair(spec, group, other));
    }
  }
  return {};
}

}  // namespace heddle
