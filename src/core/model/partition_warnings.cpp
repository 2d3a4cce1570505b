#include "core/model/partition_warnings.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace heddle {
namespace {

// For each named resource, the partitions that have some. The default one has the label "".
using Whereabouts = ByName<std::set<std::string>>;

Whereabouts locate_resources(const ClusterSpec& cluster, const std::vector<NodeSpec>& nodes) {
  std::set<std::string> labels;
  for (const QueueSpec& queue : cluster.declared()) labels.merge(queue.guaranteed_labels());
  Whereabouts all;
  for (const NodeSpec& node : nodes) {
    const auto label = std::ranges::find_first_of(labels, node.labels);
    for (const auto& [name, count] : node.resources) {
      if (count > 0) all[name].insert(label == labels.end() ? "" : *label);
    }
  }
  return all;
}

bool names_resource(const Quota& quota, const std::string& name, bool even_as_zero) {
  const auto is_in = [&](const Amounts& amounts) {
    const auto found = amounts.find(name);
    return found != amounts.end() && (even_as_zero || found->second > 0);
  };
  return is_in(quota.amounts) || is_in(quota.fractions);
}

// The first key of the queue, or of its template, that names the resource in vain.
std::optional<std::string> find_vain_key(const QueueSpec& queue, const std::string& name,
                                         const std::set<std::string>& labels) {
  if (!labels.contains("") && names_resource(queue.min, name, /*even_as_zero=*/false)) return "min";
  if (!labels.contains("") && names_resource(queue.max, name, /*even_as_zero=*/true)) return "max";
  for (const auto& [label, quota] : queue.label_min) {
    if (!labels.contains(label) && names_resource(quota, name, /*even_as_zero=*/false)) {
      return "label_min." + label;
    }
  }
  return queue.child_template ? find_vain_key(*queue.child_template, name, labels) : std::nullopt;
}

}  // namespace

std::vector<std::string> warn_of_partitions(const ClusterSpec& cluster,
                                            const std::vector<NodeSpec>& nodes) {
  constexpr std::size_t kMostWarnings = 10;
  std::vector<std::string> warnings;
  for (const auto& [name, labels] : locate_resources(cluster, nodes)) {
    for (const QueueSpec& queue : cluster.declared()) {
      const std::optional<std::string> key = find_vain_key(queue, name, labels);
      if (!key || warnings.size() == kMostWarnings) continue;
      const std::string& label = *labels.begin();
      const std::string_view bound = key == "max" ? "max" : "min";
      warnings.push_back(compose(
          "queue {} names the resource {} in {}, which holds only on nodes that have none; the "
          "nodes that do have it go by {}",
          quote(queue.path), quote(name), *key,
          label.empty() ? std::string(bound) : compose("label_{}.{}", bound, label)));
    }
  }
  return warnings;
}

}  // namespace heddle
