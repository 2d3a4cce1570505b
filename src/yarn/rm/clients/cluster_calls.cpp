#include "yarn/rm/clients/cluster_calls.h"

#include <algorithm>

#include "core/model/queue_tree.h"
#include "yarn/records/ids.h"
#include "yarn/records/parse_message.h"
#include "yarn/translate/nodes.h"
#include "yarn/translate/requests.h"

namespace heddle::yarn {
namespace {

constexpr std::int32_t kQueueStopped = 1;
constexpr std::int32_t kQueueRunning = 2;
constexpr std::int32_t kRightToSubmit = 1;
constexpr std::int32_t kRightToAdminister = 2;

double memory_in(const Amounts& amounts, double otherwise) {
  const auto found = amounts.find(kMemory);
  return found == amounts.end() ? otherwise : found->second;
}

float ratio(double part, double whole) { return whole > 0 ? static_cast<float>(part / whole) : 0; }

// YARN describes a queue by a fixed capacity. Here that is its guarantee of memory or, without one,
// its weight's part of the parent's capacity.
class QueueReporter {
 public:
  explicit QueueReporter(const ClusterView& view)
      : cluster_(view.cluster()),
        views_(view.queues()),
        children_(children_by_queue(cluster_)),
        capacity_mib_(views_.size()),
        total_mib_(static_cast<double>(capacity_in_service(view).memory_mib)) {
    capacity_mib_[0] = max_mib(kRootQueue);
    for (std::size_t parent = 0; parent < children_.size(); ++parent) {
      double weights = 0;
      for (const QueueId child : children_[parent]) weights += cluster_.at(child).weight;
      for (const QueueId child : children_[parent]) {
        const double by_weight = capacity_mib_[parent] * ratio(cluster_.at(child).weight, weights);
        capacity_mib_[raw(child)] =
            std::min(memory_in(views_[raw(child)].min, by_weight), max_mib(child));
      }
    }
  }

  [[nodiscard]] pb::QueueInfoProto describe(QueueId id, bool with_children, bool recursive) const {
    const QueueSpec& queue = cluster_.at(id);
    const double capacity = capacity_mib_[raw(id)];
    pb::QueueInfoProto info;
    info.set_name(queue.path);
    info.set_path(id == kRootQueue ? queue.path : compose("{}.{}", kRootPath, queue.path));
    info.set_state(state_in_effect(cluster_, id) == QueueState::kStopped ? kQueueStopped
                                                                         : kQueueRunning);
    info.set_weight(static_cast<float>(queue.weight));
    info.set_capacity(ratio(capacity, capacity_mib_[raw(queue.parent)]));
    info.set_maximum_capacity(ratio(max_mib(id), max_mib(queue.parent)));
    info.set_current_capacity(ratio(memory_in(views_[raw(id)].used, 0), capacity));
    for (const std::string& label : queue.rules.allowed_labels) info.add_labels(label);
    info.set_preemption_disabled(!queue.rules.preemptible);
    info.set_inner_preemption_disabled(!queue.rules.preemptible || !queue.rules.preempt_after);
    if (!with_children) return info;
    for (const QueueId child : children_[raw(id)]) {
      *info.add_children() = describe(child, recursive, recursive);
    }
    return info;
  }

  [[nodiscard]] const std::vector<double>& capacities_mib() const { return capacity_mib_; }

 private:
  [[nodiscard]] double max_mib(QueueId id) const {
    return std::min(memory_in(views_[raw(id)].max, total_mib_), total_mib_);
  }

  const ClusterSpec& cluster_;
  std::vector<QueueView> views_;
  std::vector<std::vector<QueueId>> children_;
  std::vector<double> capacity_mib_;
  double total_mib_;
};

}  // namespace

pb::ResourceProto largest_in_queue(const Cluster& cluster, std::string_view path) {
  pb::ResourceProto largest = largest_container(cluster);
  const ClusterSpec& spec = cluster.manager.view().cluster();
  const std::optional<QueueId> id = look_up_queue(spec, path);
  if (!id || spec.at(*id).rules.max_task.empty()) return largest;
  const auto within = [&](std::string_view resource, std::int64_t amount) {
    return static_cast<std::int64_t>(
        within_max_task(spec.at(*id), resource, static_cast<double>(amount)));
  };
  NamedResources named = named_resources_in(largest);
  for (auto& [name, amount] : named) amount = within(name, amount);
  return to_resource(within(kMemory, largest.memory_mib()), 1000 * within(kCores, largest.vcores()),
                     named);
}

pb::QueueInfoProto describe_queues(const ClusterView& view) {
  return QueueReporter(view).describe(kRootQueue, /*with_children=*/true, /*recursive=*/true);
}

std::vector<double> capacities_mib(const ClusterView& view) {
  return QueueReporter(view).capacities_mib();
}

Result<> get_queue(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::GetQueueInfoRequestProto>(call.request));
  const ClusterView& view = call.cluster.manager.view();
  const std::optional<QueueId> id =
      look_up_queue(view.cluster(), expand_queue_name(view.cluster(), request.name()).value_or(""));
  // With no queue in it, the client says that there is none of that name.
  pb::GetQueueInfoResponseProto answer;
  if (!id) return call.answer(answer);
  pb::QueueInfoProto& queue = *answer.mutable_queue();
  queue = QueueReporter(view).describe(*id, request.with_children(), request.recursive());
  if (!request.with_applications()) return call.answer(answer);

  pb::GetApplicationsRequestProto unfinished;
  unfinished.add_states(pb::ACCEPTED);
  unfinished.add_states(pb::RUNNING);
  // All at once, since it reads no finished ones.
  ReportList list(call.cluster, call.caller, unfinished);
  for (bool is_done = false; !is_done;) is_done = TRY(list.step());
  const pb::ApplicationReports all = list.take();
  for (const pb::ApplicationReportProto& report : all.reports()) {
    if (*id == kRootQueue || (report.queue() + ".").starts_with(queue.name() + ".")) {
      *queue.add_applications() = report;
    }
  }
  return call.answer(answer);
}

Result<> get_queue_rights(const ClientCall& call) {
  const ClusterSpec& cluster = call.cluster.manager.view().cluster();
  pb::GetQueueUserAclsInfoResponseProto answer;
  for (const QueueId id : in_tree_order(cluster)) {
    pb::QueueUserACLInfoProto& rights = *answer.add_queues();
    rights.set_queue(cluster.at(id).path);
    if (may_submit(cluster, call.caller, id)) rights.add_rights(kRightToSubmit);
    if (is_admin_of(cluster, call.caller, id)) rights.add_rights(kRightToAdminister);
  }
  return call.answer(answer);
}

// The client compares the answer with its request, and so tells its user of a lowered priority.
Result<> update_priority(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::UpdateApplicationPriorityRequestProto>(call.request));
  if (!request.has_priority()) return invalid("no priority was given", "give one");
  const auto answer_for = [](const JobRecord& record) {
    pb::UpdateApplicationPriorityResponseProto answer;
    answer.mutable_priority()->set_value(static_cast<std::int32_t>(record.status.priority));
    return answer;
  };
  const JobRecord record = TRY(call.application(request.id()));
  if (is_over(record.status.state)) return call.answer(answer_for(record));
  call.cluster.manager.change_job(
      call.caller, record.job->id, {.priority = to_priority(request.priority())},
      [reply = call.reply, answer_for](const Result<Changed>& changed) {
        reply(changed ? RpcResult(answer_for(changed->record).SerializeAsString())
                      : to_thrown(changed.error()));
      });
  return {};
}

Result<> move_application(const ClientCall& call) {
  const auto request =
      TRY(parse_message<pb::MoveApplicationAcrossQueuesRequestProto>(call.request));
  call.cluster.manager.change_job(
      call.caller, TRY(call.application(request.id())).job->id, {.queue = request.queue()},
      [reply = call.reply](const Result<Changed>& changed) {
        reply(changed ? RpcResult(pb::Nothing().SerializeAsString()) : to_thrown(changed.error()));
      });
  return {};
}

Names known_labels(const ClusterView& view) {
  const std::vector<std::string>& exclusive = view.cluster().exclusive_labels;
  Names labels(exclusive.begin(), exclusive.end());
  for (const NodeView& node : view.nodes()) {
    labels.insert(node.spec.labels.begin(), node.spec.labels.end());
  }
  return labels;
}

Result<> get_labels(const ClientCall& call) {
  const ClusterView& view = call.cluster.manager.view();
  const std::vector<std::string>& exclusive = view.cluster().exclusive_labels;
  pb::GetClusterNodeLabelsResponseProto answer;
  for (const std::string& name : known_labels(view)) {
    pb::NodeLabelProto& label = *answer.add_labels();
    label.set_name(name);
    label.set_exclusive(std::ranges::count(exclusive, name) > 0);
  }
  return call.answer(answer);
}

Result<> get_labels_by_node(const ClientCall& call) {
  pb::GetNodesToLabelsResponseProto answer;
  for (const NodeView& node : call.cluster.manager.view().nodes()) {
    if (node.spec.labels.empty()) continue;
    pb::NodeIdToLabelsProto& entry = *answer.add_nodes();
    *entry.mutable_node() = node_id(call.cluster.site, node.spec);
    entry.mutable_labels()->Assign(node.spec.labels.begin(), node.spec.labels.end());
  }
  return call.answer(answer);
}

Result<> get_nodes_by_label(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::GetLabelsToNodesRequestProto>(call.request));
  std::map<std::string, pb::LabelsToNodeIdsProto> by_label;
  for (const NodeView& node : call.cluster.manager.view().nodes()) {
    for (const std::string& label : node.spec.labels) {
      if (!allows(request.labels(), label)) continue;
      *by_label[label].add_nodes() = node_id(call.cluster.site, node.spec);
    }
  }
  pb::GetLabelsToNodesResponseProto answer;
  for (auto& [label, entry] : by_label) {
    entry.set_label(label);
    *answer.add_labels() = std::move(entry);
  }
  return call.answer(answer);
}

}  // namespace heddle::yarn
