#include "yarn/translate/placement.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/text.h"

namespace heddle::yarn {
namespace {

constexpr std::size_t kLongestLabel = 256;
constexpr std::size_t kLongestTag = 128;
constexpr std::size_t kMostNames = 32;
constexpr std::int32_t kNoMaximum = std::numeric_limits<std::int32_t>::max();
constexpr std::string_view kPartitionKey = "yarn_node_partition/";
constexpr std::string_view kApplicationNamespace = "app-id/";

tl::unexpected<Error> too_many(std::string_view things) {
  return invalid(compose("a container may have {} {}", kMostNames, things), "name fewer");
}

bool is_word(std::string_view name, std::size_t longest, std::string_view barred) {
  return !name.empty() && name.size() <= longest && printable(name) == name &&
         name.find_first_of(barred) == std::string_view::npos;
}

std::string_view without_spaces_around(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

// What goes before a tag of the namespace. Empty for `all`.
Result<std::string> prefix_of(std::string_view space, std::string_view application) {
  if (space.empty() || space == "self") return private_tag(application, "");
  if (space == "all") return "";
  if (space.starts_with(kApplicationNamespace)) {
    const std::string_view other = space.substr(kApplicationNamespace.size());
    if (other.starts_with("application_") && is_word(other, kLongestTag, " ,/")) {
      return private_tag(other, "");
    }
  }
  return invalid("heddle has no namespace of tags " + quote(space),
                 "use self, all, or app-id/ and an application's id");
}

// Those for whom a constraint is read.
struct Subject {
  std::string_view application;
  const Names& tags;
};

// YARN compares the bounds with the containers that are there already, the new one left out.
Result<Rules> rules_for_tag(const pb::SimplePlacementConstraintProto& bounds,
                            const std::string& tag, const std::string& prefix,
                            const Subject& subject) {
  const bool is_own = prefix == private_tag(subject.application, "") && subject.tags.contains(tag);
  Rules rules;
  if (bounds.scope() == "rack") {
    if (!is_own || bounds.least() > 0 || bounds.most() > 0) {
      return invalid(
          "in a rack, heddle can only keep containers from others with their own tag, not bound "
          "those with " +
              quote(prefix + tag),
          "use the scope node");
    }
    return Rules{.one_per_rack = true, .counted = {tag}};
  }
  if (bounds.least() > 1) {
    return invalid(compose("heddle cannot require {} containers with the tag {} on a node",
                           bounds.least(), quote(tag)),
                   "use a minimum of 0 or 1");
  }
  if (bounds.least() == 1) rules.with = {prefix + tag};
  if (bounds.most() == 0) rules.avoid = {prefix + tag};
  if (bounds.most() == 0 || bounds.most() == kNoMaximum) return rules;
  if (!is_own) {
    return invalid(compose("heddle cannot allow up to {} containers with the tag {} on a node",
                           bounds.most(), quote(prefix + tag)),
                   "use a maximum of 0, or one of the request's own tags in the namespace self");
  }
  rules.max_per_node = std::int64_t{bounds.most()} + 1;
  rules.counted = {tag};
  return rules;
}

Result<> add_tag_target(Rules& rules, const pb::SimplePlacementConstraintProto& bounds,
                        const pb::PlacementConstraintTargetProto& target, const Subject& subject) {
  const std::string prefix = TRY(prefix_of(target.key(), subject.application));
  if (target.values().empty()) return invalid("a constraint's target has no tag", "name one");
  for (const std::string& tag : TRY(parse_tags(target.values()))) {
    TRY(add_rules(rules, TRY(rules_for_tag(bounds, tag, prefix, subject))));
  }
  return {};
}

// Beside tags, a partition says where to look, and the bounds are for the tags alone.
Result<> add_node_target(Rules& rules, const pb::SimplePlacementConstraintProto& bounds,
                         const pb::PlacementConstraintTargetProto& target) {
  if (target.key() != kPartitionKey) {
    return invalid("nodes have no attribute " + quote(target.key()),
                   "give them a label, and ask for it as a node partition");
  }
  const bool has_tags =
      std::ranges::any_of(bounds.targets(), [](const pb::PlacementConstraintTargetProto& each) {
        return each.kind() == pb::PlacementConstraintTargetProto::ALLOCATION_TAG;
      });
  if (target.values_size() > 1 || bounds.comparison() == pb::NE ||
      (bounds.most() == 0 && !has_tags)) {
    return invalid("heddle can neither choose among node partitions nor rule one out",
                   "name the one that the containers are to be in");
  }
  return add_rules(rules,
                   {.labels = TRY(parse_labels(target.values().empty() ? "" : target.values(0)))});
}

Result<> add_simple(Rules& rules, const pb::SimplePlacementConstraintProto& simple,
                    const Subject& subject) {
  if (simple.scope() != "node" && simple.scope() != "rack") {
    return invalid("a constraint has the scope " + quote(simple.scope()), "use node or rack");
  }
  if (simple.most() < std::max(simple.least(), 0)) {
    return invalid(compose("no count is at least {} and at most {}", simple.least(), simple.most()),
                   "correct the constraint's cardinality");
  }
  for (const pb::PlacementConstraintTargetProto& target : simple.targets()) {
    if (target.kind() == pb::PlacementConstraintTargetProto::SELF) {
      return invalid("heddle has no target of the type SELF", "name the allocation tags");
    }
    TRY(target.kind() == pb::PlacementConstraintTargetProto::ALLOCATION_TAG
            ? add_tag_target(rules, simple, target, subject)
            : add_node_target(rules, simple, target));
  }
  return {};
}

// The parser has bounded the depth.
Result<> add_constraint(Rules& rules, const pb::PlacementConstraintProto& constraint,
                        const Subject& subject) {
  if (constraint.has_simple()) return add_simple(rules, constraint.simple(), subject);
  const pb::CompositePlacementConstraintProto& composite = constraint.composite();
  if (composite.kind() == pb::CompositePlacementConstraintProto::DELAYED_OR ||
      (composite.kind() == pb::CompositePlacementConstraintProto::OR &&
       composite.parts_size() != 1)) {
    return invalid("heddle cannot choose among constraints, as OR and DELAYED_OR ask",
                   "send one of them, or several joined by AND");
  }
  for (const pb::PlacementConstraintProto& part : composite.parts()) {
    TRY(add_constraint(rules, part, subject));
  }
  return {};
}

}  // namespace

Result<Names> parse_labels(std::string_view expression) {
  Names labels;
  if (without_spaces_around(expression).empty()) return labels;
  for (std::size_t start = 0, count = 0; start <= expression.size(); ++count) {
    if (count == kMostNames) return too_many("labels");
    const std::size_t end = std::min(expression.find("&&", start), expression.size());
    const std::string_view label = without_spaces_around(expression.substr(start, end - start));
    if (!is_word(label, kLongestLabel, " ,&|!()")) {
      return invalid("heddle cannot read the node label expression " + quote(expression),
                     "write one label, or several that must all hold as a&&b");
    }
    labels.emplace(label);
    start = end + 2;
  }
  return labels;
}

Result<Names> parse_tags(const WireNames& tags) {
  if (std::cmp_greater(tags.size(), kMostNames)) return too_many("allocation tags");
  for (const std::string& tag : tags) {
    if (is_word(tag, kLongestTag, ",/")) continue;
    return invalid(quote(tag) + " cannot be an allocation tag",
                   compose("use 1 to {} bytes of text, with no comma or slash", kLongestTag));
  }
  return Names(tags.begin(), tags.end());
}

std::string private_tag(std::string_view application, std::string_view tag) {
  return compose("{}/{}", application, tag);
}

Result<Rules> to_rules(const pb::PlacementConstraintProto& constraint, std::string_view application,
                       const Names& tags) {
  Rules rules;
  TRY(add_constraint(rules, constraint, {.application = application, .tags = tags}));
  return rules;
}

Result<> add_rules(Rules& rules, const Rules& more) {
  if (more.labels) {
    if (!rules.labels) rules.labels.emplace();
    rules.labels->insert(more.labels->begin(), more.labels->end());
    if (rules.labels->size() > kMostNames) return too_many("labels");
  }
  rules.avoid.insert(more.avoid.begin(), more.avoid.end());
  rules.with.insert(more.with.begin(), more.with.end());
  if (rules.avoid.size() + rules.with.size() > kMostNames) {
    return too_many("tags in its constraints");
  }
  rules.one_per_rack = rules.one_per_rack || more.one_per_rack;
  if (more.max_per_node) {
    rules.max_per_node = std::min(*more.max_per_node, rules.max_per_node.value_or(kMaxTasksPerJob));
  }
  rules.counted.insert(more.counted.begin(), more.counted.end());
  return {};
}

}  // namespace heddle::yarn
