#include "core/sched/ledger/node_rules.h"

#include <algorithm>

#include "core/sched/ledger/limits.h"
#include "core/sched/ledger/master_room.h"

namespace heddle {
namespace {

bool has_any(const Tally<std::string>& counts, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const std::string& name) { return counts.of(name) > 0; });
}

bool has_company(const Ledger& ledger, const JobAccount& job, const GroupSpec& wanted,
                 NodeId node) {
  return std::ranges::all_of(wanted.with, [&](const std::string& tag) {
    if (ledger.sites[raw(node)].tags.of(tag) > 0) return true;
    // A group that is to be with its own tag has to begin somewhere.
    if (has_tag(wanted, tag)) return ledger.tags.of(tag) == 0;
    return ledger.is_bare && !any_has_tag(job.job->spec, tag);
  });
}

bool is_too_far(const Ledger& ledger, const JobAccount& job, NodeId node) {
  const std::optional<Scope> near = job.job->spec.near;
  if (!near) return false;
  const Place place = ledger.places.of(node, *near);
  // Its tasks in another place may be on their way out, but they are there until then.
  if (!job.near_places.empty() && job.near_places.of(place) == 0) return true;
  if (job.pinned) return place != *job.pinned;
  if (!job.near_places.empty()) return false;
  return !job.possible_places.empty() && !job.possible_places[place];
}

std::optional<Objection> find_workers_objection(const Ledger& ledger, const JobAccount& job,
                                                std::uint32_t group, NodeId node) {
  const NodeIndex::Node& place = ledger.nodes[node];
  if (std::ranges::count(job.avoided_nodes, place.spec.name) > 0) return Objection::kBlacklisted;
  // Workers that reserve no cores would otherwise fill the memory with more than the CPU can serve.
  if (job.worker_millicores_on(node) + job.groups[group].load_millicores >
      place.capacity[kCoreKind]) {
    return Objection::kCoresAllNamed;
  }
  return std::nullopt;
}

// Whether some nodes may be closed to the job whatever its groups ask for.
bool meets_closed_nodes(const Ledger& ledger, const Job& job) {
  return !ledger.cluster.exclusive_labels.empty() || (ledger.has_node_managers && !job.spec.master);
}

}  // namespace

bool could_take(const Ledger& ledger, const JobAccount& job, std::uint32_t group, NodeId id) {
  return ledger.nodes[id].could_take(job.groups[group].need.shape) &&
         !find_lasting_objection(ledger, *job.job, group, id);
}

bool is_confined(const Ledger& ledger, const JobAccount& job, std::uint32_t group) {
  const auto is_shut_out_somewhere = [&](std::uint32_t each) {
    const Need& need = job.groups[each].need;
    return std::ranges::any_of(ledger.nodes.ids(), [&](NodeId id) {
      const NodeIndex::Node& node = ledger.nodes[id];
      return node.open && ledger.sites[raw(id)].is_exclusive == need.enters_exclusive &&
             ledger.partition_of(node.spec.labels) == need.partition &&
             !could_take(ledger, job, each, id);
    });
  };
  for (std::uint32_t each = 0; each < job.groups.size(); ++each) {
    if ((each == group || job.gang_size > 0) && is_shut_out_somewhere(each)) return true;
  }
  return false;
}

bool share_a_name(const std::vector<std::string>& some, const std::vector<std::string>& others) {
  return std::ranges::find_first_of(some, others) != some.end();
}

bool has_tag(const GroupSpec& group, const std::string& tag) {
  return std::ranges::count(group.tags, tag) > 0;
}

bool any_has_tag(const JobSpec& spec, const std::string& tag) {
  return std::ranges::any_of(spec.groups,
                             [&](const GroupSpec& group) { return has_tag(group, tag); });
}

bool clash(const GroupSpec& one, const GroupSpec& other) {
  return share_a_name(one.avoid, other.tags) || share_a_name(other.avoid, one.tags);
}

bool is_avoided(const Ledger& ledger, const GroupSpec& wanted, NodeId node) {
  if (wanted.avoid.empty() && wanted.tags.empty()) return false;
  const Site& site = ledger.sites[raw(node)];
  return has_any(site.tags, wanted.avoid) || has_any(site.avoided, wanted.tags);
}

bool clashes_with_hold(const Ledger& ledger, const GroupSpec& wanted, const Hold& hold) {
  const std::shared_ptr<const Job>& owner = ledger.jobs[hold.job].job;
  if ((wanted.avoid.empty() && wanted.tags.empty()) || !owner) return false;
  for (std::uint32_t group = 0; group < owner->spec.groups.size(); ++group) {
    if ((hold.groups & Hold::bit_of(group)) != 0 && clash(wanted, owner->spec.groups[group])) {
      return true;
    }
  }
  return false;
}

bool has_node_rules(const Ledger& ledger, const JobAccount& job, std::uint32_t group) {
  return job.groups[group].has_rules || job.yields_to || job.workers_node ||
         meets_closed_nodes(ledger, *job.job);
}

std::optional<Objection> find_lasting_objection(const Ledger& ledger, const Job& job,
                                                std::uint32_t group, NodeId node) {
  const std::vector<std::string>& wanted = job.spec.groups[group].labels;
  const std::vector<std::string>& labels = ledger.nodes[node].spec.labels;
  const auto is_there = [&](const std::string& label) {
    return std::ranges::count(labels, label) > 0;
  };
  if (!job.spec.master && ledger.nodes[node].spec.kind == NodeKind::kNodeManager) {
    return Objection::kRunsOnlyYarn;
  }
  if (const std::optional<std::string>& only = job.spec.groups[group].only_node) {
    if (*only != ledger.nodes[node].spec.name) return Objection::kOtherNode;
  }
  if (!std::ranges::all_of(wanted, is_there)) return Objection::kLacksLabel;
  if (!ledger.nodes[node].spec.offers(job.spec.groups[group].services)) {
    return Objection::kLacksService;
  }
  if (ledger.sites[raw(node)].is_exclusive && job.cpu != CpuClass::kIdle &&
      !share_a_name(wanted, ledger.cluster.exclusive_labels)) {
    return Objection::kExclusive;
  }
  return std::nullopt;
}

std::optional<Objection> find_objection(const Ledger& ledger, const JobAccount& job,
                                        std::uint32_t group, NodeId node) {
  if (!has_node_rules(ledger, job, group)) return std::nullopt;
  if (const auto lasting = find_lasting_objection(ledger, *job.job, group, node)) return lasting;
  const GroupSpec& wanted = job.job->spec.groups[group];
  const Request& request = job.groups[group];
  if (is_too_far(ledger, job, node)) return Objection::kTooFar;
  if (wanted.spread && request.spread_places.of(ledger.places.of(node, *wanted.spread)) > 0) {
    return Objection::kSpread;
  }
  if (wanted.max_per_node && request.on_nodes.of(node) >= *wanted.max_per_node) {
    return Objection::kMaxPerNode;
  }
  if (request.need.is_master && would_block_workers(ledger, job, {.group = group, .node = node})) {
    return Objection::kBlocksWorkers;
  }
  if (!has_company(ledger, job, wanted, node)) return Objection::kLacksCompany;
  if (job.job->is_worker(group)) {
    if (const auto objection = find_workers_objection(ledger, job, group, node)) return objection;
  }
  if (find_label_breach(ledger, {job, request.need}, ledger.nodes[node].spec.labels)) {
    return Objection::kLabelMax;
  }
  if (is_avoided(ledger, wanted, node)) return Objection::kAvoided;
  return std::nullopt;
}

std::int64_t count_allowed(const Ledger& ledger, const JobAccount& job, std::uint32_t group) {
  const Request& request = job.groups[group];
  if (!request.has_rules) return request.waiting;
  const JobSpec& spec = job.job->spec;
  const GroupSpec& wanted = spec.groups[group];
  for (const std::string& tag : wanted.with) {
    if (ledger.tags.of(tag) == 0 && !(spec.gang ? any_has_tag(spec, tag) : has_tag(wanted, tag))) {
      return 0;
    }
  }
  if (spec.gang) return request.waiting;
  std::int64_t places =
      wanted.max_per_node ? *wanted.max_per_node * ledger.nodes.size() : kUnlimited;
  if (wanted.spread) places = std::min(places, std::ssize(ledger.places.members(*wanted.spread)));
  return std::clamp<std::int64_t>(places - request.running, 0, request.waiting);
}

void find_possible_nodes(const Ledger& ledger, JobAccount& job) {
  const JobSpec& spec = job.job->spec;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    bool& fits = job.groups[group].fits_a_node;
    fits = ledger.nodes.any_large_enough(job.groups[group].need.shape) &&
           std::ranges::all_of(spec.groups[group].resources, [&](const auto& named) {
             return named.second == 0 || ledger.names.find(named.first);
           });
    const bool takes_any = spec.groups[group].labels.empty() && !spec.groups[group].only_node &&
                           spec.groups[group].services.empty();
    if (!fits || (takes_any && !meets_closed_nodes(ledger, *job.job))) continue;
    fits = false;
    for (std::uint32_t id = 0; id < ledger.nodes.size() && !fits; ++id) {
      fits = could_take(ledger, job, group, NodeId{id});
    }
  }

  job.workers_node = find_workers_node(ledger, job);
  job.possible_places.clear();
  if (!spec.near || spec.gang || job.groups.size() == 1) return;
  for (const std::vector<NodeId>& nodes : ledger.places.members(*spec.near)) {
    bool takes_all = true;
    for (std::uint32_t group = 0; group < job.groups.size() && takes_all; ++group) {
      takes_all =
          std::ranges::any_of(nodes, [&](NodeId id) { return could_take(ledger, job, group, id); });
    }
    job.possible_places.push_back(takes_all);
  }
  if (std::ranges::count(job.possible_places, true) > 0) return;
  for (Request& request : job.groups) request.fits_a_node = false;
}

}  // namespace heddle
