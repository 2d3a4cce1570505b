#include "sched/node_rules.h"

#include <algorithm>

namespace heddle {

bool has_node_rules(const JobAccount& job, std::uint32_t group) {
  return job.job->is_worker(group);
}

std::optional<Objection> find_objection(const Books& books, const JobAccount& job,
                                        std::uint32_t group, NodeId node) {
  if (!job.job->is_worker(group)) return std::nullopt;
  const NodeIndex::Node& place = books.nodes[node];
  if (std::ranges::count(job.avoided_nodes, place.spec.name) > 0) return Objection::kBlacklisted;
  // Workers that reserve no cores would otherwise fill the memory with more than the CPU can serve.
  const auto named = job.worker_millicores.find(node);
  const std::int64_t with_it = (named == job.worker_millicores.end() ? 0 : named->second) +
                               job.groups[group].load_millicores;
  if (with_it > place.capacity[kCoreKind]) return Objection::kCoresAllNamed;
  return std::nullopt;
}

}  // namespace heddle
