#include "yarn/tracker/tracker_protocol.h"

#include "os/identity.h"
#include "os/log.h"
#include "yarn/records/ids.h"
#include "yarn/records/parse_message.h"
#include "yarn/translate/nodes.h"

namespace heddle::yarn {
namespace {

// Masters know a node by its host and port, whatever its name.
Result<> check_no_agent_is(const Cluster& cluster, const std::string& name) {
  const ClusterView& view = cluster.manager.view();
  const NodeLife* const known = view.find_node(name);
  if (known != nullptr && is_node_managers_key(known->record.key)) return {};
  bool is_taken = known != nullptr;
  for (const NodeLife& node : view.node_lives()) {
    const NodeSpec& spec = node.record.spec;
    is_taken = is_taken || (spec.kind == NodeKind::kAgent && !node.is_removed &&
                            !node.record.is_lost && to_text(node_id(cluster.site, spec)) == name);
  }
  if (!is_taken) return {};
  return invalid(quote(name) + " is the name or the address of one of heddle's agents",
                 "give yarn.nodemanager.address another port or, if that agent is gone for good, "
                 "use `heddle node remove`");
}

Result<> enroll_node_manager(Control& control, Time now, const NodeReport& report) {
  const std::string& name = report.spec.name;
  const bool is_new = control.view().find_node(name) == nullptr;
  if (!control.nodes().enroll(name, report.key)) {
    return unavailable(compose("{} is taken by the {}, which is connected or has containers",
                               quote(name), control.view().find_node(name)->record.key),
                       "wait until that one is lost, or use `heddle node remove`");
  }
  Result<> checked = control.view().check_node(report);
  if (checked) return {};
  if (is_new) TRY(control.reconciler().remove_node(now, name));
  checked.error().remedy = "take some out of its node-resources.xml";
  return checked;
}

pb::RegisterNodeManagerResponseProto welcome_for(const NodeSeal& seal, const std::string& version) {
  pb::RegisterNodeManagerResponseProto welcome;
  welcome.set_action(pb::NORMAL);
  welcome.mutable_container_key()->set_id(seal.keys.id);
  welcome.mutable_container_key()->set_secret(seal.keys.for_containers);
  welcome.mutable_login_key()->set_id(seal.keys.id);
  welcome.mutable_login_key()->set_secret(seal.keys.for_logins);
  welcome.set_manager_id(seal.registration);
  welcome.set_version(version);  // It may be set to refuse any that is older than its own.
  welcome.set_labels_accepted(true);
  return welcome;
}

}  // namespace

Result<> TrackerProtocol::handle(const Peer& peer, const RpcCall& call, const RpcReply& reply) {
  if (call.method == "nodeHeartbeat") {
    const auto heartbeat = TRY(parse_message<pb::NodeHeartbeatRequestProto>(call.request));
    reply(TRY(answer_heartbeat(peer, heartbeat)));
    return {};
  }
  if (call.method == "registerNodeManager") {
    const auto registration = TRY(parse_message<pb::RegisterNodeManagerRequestProto>(call.request));
    const Result<> begun = register_node(peer, registration, reply);
    if (!begun) refuse(peer, begun.error(), reply);
    return {};
  }
  if (call.method != "unRegisterNodeManager") return reply_no_such_method(call, reply);
  const pb::NodeIdProto id =
      TRY(parse_message<pb::UnRegisterNodeManagerRequestProto>(call.request)).node();
  if (NodeManager* const node = find(peer, id)) node->hear_goodbye();
  reply(std::string());
  return {};
}

Result<> TrackerProtocol::register_node(const Peer& peer,
                                        const pb::RegisterNodeManagerRequestProto& registration,
                                        const RpcReply& reply) {
  const NodeReport report = TRY(report_of(registration, peer));
  const std::string& name = report.spec.name;
  TRY(check_no_agent_is(cluster_, name));
  std::erase_if(nodes_, [](const auto& entry) { return !entry.second->has_joined(); });
  const auto node = std::make_shared<NodeManager>(loop_, cluster_, report);
  cluster_.manager.change(
      [&](Control& control, Time now) -> Result<> {
        TRY(enroll_node_manager(control, now, report));
        if (const auto older = nodes_.find(name); older != nodes_.end()) older->second->leave();
        nodes_[name] = node;
        return node->join(registration);
      },
      [this, peer, reply, weak = std::weak_ptr(node),
       welcome = welcome_for(node->seal(), registration.version())](const Result<>& stored) {
        const auto same = weak.lock();
        if (!same) {
          reply(to_thrown({.code = ErrorCode::kUnavailable, .cause = "it has registered again"}));
        } else if (stored) {
          reply(welcome.SerializeAsString());
        } else {
          same->leave();
          refuse(peer, stored.error(), reply);
        }
      });
  return {};
}

// A NodeManager that is refused for good stops its containers, so only its own fault is grounds.
void TrackerProtocol::refuse(const Peer& peer, const Error& why, const RpcReply& reply) {
  const std::string message =
      compose("the NodeManager at {} cannot join: {}", peer.address, describe(why));
  if (std::exchange(last_refusal_, message) != message) log_warning(message);
  if (why.code != ErrorCode::kInvalid) {
    reply(Thrown{.java_class = std::string(kRetriable), .message = message});
    return;
  }
  pb::RegisterNodeManagerResponseProto answer;
  answer.set_action(pb::SHUTDOWN);
  answer.set_diagnostics(message);
  reply(answer.SerializeAsString());
}

Result<std::string> TrackerProtocol::answer_heartbeat(
    const Peer& peer, const pb::NodeHeartbeatRequestProto& heartbeat) {
  const pb::NodeIdProto& id = heartbeat.status().node();
  if (NodeManager* const node = find(peer, id)) {
    if (auto answer = TRY(node->hear(heartbeat))) return *std::move(answer);
  }
  TRY(settle(cluster_.manager));  // A removal counts only once it is stored.
  // One that has no record was removed if its key is ours. Otherwise it comes from another
  // resource manager.
  const NodeRecord claimed{.spec = {.name = to_text(id)}, .key = holder_at(peer)};
  const bool was_removed = cluster_.manager.view().find_node(claimed.spec.name) == nullptr &&
                           same_secret(heartbeat.container_key().secret(),
                                       keys_of(cluster_.site, claimed).for_containers);
  pb::NodeHeartbeatResponseProto answer;
  answer.set_action(was_removed ? pb::SHUTDOWN : pb::RESYNC);
  answer.set_diagnostics(was_removed ? "the node was removed from the cluster"
                                     : "the node must register again");
  return answer.SerializeAsString();
}

NodeManager* TrackerProtocol::find(const Peer& peer, const pb::NodeIdProto& id) const {
  const auto found = nodes_.find(to_text(id));
  if (found == nodes_.end() || !found->second->has_joined()) return nullptr;
  return found->second->holder() == holder_at(peer) ? found->second.get() : nullptr;
}

const NodeSeal* TrackerProtocol::find_seal(const std::string& node) const {
  const auto found = nodes_.find(node);
  return found == nodes_.end() ? nullptr : &found->second->seal();
}

}  // namespace heddle::yarn
