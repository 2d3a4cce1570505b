#include "yarn/rm/masters/container_writer.h"

#include "yarn/records/ids.h"
#include "yarn/tracker/tracker_protocol.h"
#include "yarn/translate/nodes.h"

namespace heddle::yarn {

ContainerWriter::ContainerWriter(const Cluster& cluster, const TrackerProtocol& tracker,
                                 const Job& job)
    : cluster_(cluster),
      tracker_(tracker),
      job_(job),
      application_(key_in(job.spec.master->external_id)),
      tokens_(job) {}

void ContainerWriter::write(const RunningAttempt& attempt, pb::ContainerProto& container) {
  const Site& site = cluster_.site;
  const NodeRecord& node = cluster_.manager.view().node_lives()[raw(attempt.node)].record;
  const pb::ResourceRequestProto& ask = ask_for(attempt.group);
  container.Clear();
  write_container_id(application_, attempt.master_number, attempt.id.serial,
                     *container.mutable_id());
  *container.mutable_node() = node_id(site, node.spec);
  container.set_node_http_address(web_address(site, node.spec));
  *container.mutable_size() = ask.size();
  *container.mutable_priority() = ask.priority();
  container.set_request_id(ask.request_id());

  if (node.spec.kind == NodeKind::kAgent) {
    tokens_.give(site, attempt.started, container);
  } else if (const NodeSeal* const seal = tracker_.find_seal(node.spec.name)) {
    tokens_.give(*seal, ContainerTokens::kWorker, attempt.started, container);
  } else {  // It has fallen silent and will register again, which voids the token whatever it says.
    tokens_.give({.keys = keys_of(site, node)}, ContainerTokens::kWorker, attempt.started,
                 container);
  }
}

void ContainerWriter::write(const Attempt& attempt, pb::ContainerStatusProto& status) {
  write_container_id(application_, attempt.master_number, attempt.id.serial, *status.mutable_id());
  *status.mutable_size() = ask_for(attempt.group).size();
  write_condition(attempt, status);
}

const pb::ResourceRequestProto& ContainerWriter::ask_for(std::uint32_t group) {
  const auto [known, is_new] = asks_.try_emplace(group);
  if (is_new) {
    known->second = ask_of(job_.spec.groups.at(group));
    *known->second.mutable_size() = size_of(job_.spec.groups.at(group));
  }
  return known->second;
}

}  // namespace heddle::yarn
