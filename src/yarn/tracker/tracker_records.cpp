#include "yarn/tracker/tracker_records.h"

#include <algorithm>

#include "core/lifecycle/rules/node_claims.h"
#include "os/sockets.h"
#include "yarn/proto/private.pb.h"
#include "yarn/records/ids.h"
#include "yarn/records/parse_message.h"
#include "yarn/translate/requests.h"

namespace heddle::yarn {
namespace {

constexpr std::string_view kHolderPrefix = "nodemanager at ";
constexpr std::size_t kLongestNodeText = 10'000;  // As a NodeManager cuts its diagnostics.
constexpr int kMostOwnLabels = 100;

bool is_tcp_port(std::int32_t number) { return number > 0 && number <= 65'535; }

std::string readable(std::string_view text) {
  std::vector<std::string> lines;
  std::ranges::transform(split(text.substr(0, kLongestNodeText), '\n'), std::back_inserter(lines),
                         printable);
  return join(lines, "\n");
}

// heddle counts named resources, so one that is measured in units is left out.
NamedResources counted_resources(const pb::ResourceProto& capacity) {
  NamedResources resources = named_resources_in(capacity);
  for (const pb::ResourceInformationProto& named : capacity.named()) {
    if (!named.unit().empty()) resources.erase(from_yarn_name(named.name()));
  }
  return resources;
}

void set_variable(pb::ContainerLaunchContextProto& context, const char* name,
                  const std::string& value) {
  pb::Entry& variable = *context.add_environment();  // Of two with one name, the later stands.
  variable.set_key(name);
  variable.set_value(value);
}

}  // namespace

std::string holder_at(const Peer& peer) { return std::string(kHolderPrefix) + peer.address; }

bool is_node_managers_key(std::string_view key) { return key.starts_with(kHolderPrefix); }

Result<NodeReport> report_of(const pb::RegisterNodeManagerRequestProto& registration,
                             const Peer& peer) {
  const pb::NodeIdProto& id = registration.node();
  if (!is_host(id.host()) || id.host().find(':') != std::string::npos || !is_tcp_port(id.port())) {
    return invalid(quote(to_text(id)) + " is not a host's name or IPv4 address, with a port",
                   "correct yarn.nodemanager.address");
  }
  const pb::ResourceProto& capacity = registration.capacity();
  if (capacity.memory_mib() <= 0 || capacity.vcores() <= 0) {
    return invalid(
        compose("the node offers {} MiB and {} vcores", capacity.memory_mib(), capacity.vcores()),
        "set yarn.nodemanager.resource.memory-mb and yarn.nodemanager.resource.cpu-vcores");
  }
  NodeReport report{
      .spec = {.name = to_text(id),
               .capacity = {.millicores = std::int64_t{capacity.vcores()} * 1000,
                            .memory_mib = capacity.memory_mib(),
                            .tasks = capacity.vcores() * kTasksPerCore},
               .resources = counted_resources(capacity),
               .labels = TRY(labels_in(registration.labels())),
               .address = id.host(),
               .yarn_port = static_cast<std::uint16_t>(id.port()),
               .kind = NodeKind::kNodeManager,
               .web_port = static_cast<std::uint16_t>(
                   is_tcp_port(registration.web_port()) ? registration.web_port() : 0)},
      .trouble = trouble_in(registration.status().health()),
      .key = holder_at(peer)};
  if (!check_claims(report) ||
      !std::ranges::all_of(report.spec.resources, is_utf8, &NamedResources::value_type::first)) {
    return invalid("the node offers a resource that cannot be", "correct its node-resources.xml");
  }
  return report;
}

Result<std::vector<std::string>> labels_in(const pb::NodeLabelsProto& own) {
  if (own.labels_size() > kMostOwnLabels) {
    return invalid(compose("a node may have {} labels", kMostOwnLabels), "give it fewer");
  }
  Names labels{kNodeManagerLabel};
  for (const pb::NodeLabelProto& label : own.labels()) {
    labels.merge(TRY(parse_labels(label.name())));
  }
  return std::vector<std::string>(labels.begin(), labels.end());
}

std::string trouble_in(const pb::NodeHealthStatusProto& health) {
  if (health.is_healthy()) return "";
  const std::string report = readable(health.report());
  return report.empty() ? "its NodeManager gives no reason" : report;
}

pb::ContainerStatusProto status_of(const pb::NMContainerStatusProto& held) {
  pb::ContainerStatusProto status;
  *status.mutable_id() = held.id();
  status.set_state(held.state());
  status.set_diagnostics(held.diagnostics());
  status.set_exit_status(held.exit_status());
  return status;
}

// A code below 0 is kept where the master should hear that very one.
Outcome outcome_of(const pb::ContainerStatusProto& status, bool was_told_to_stop) {
  Outcome outcome{.exit_code = status.exit_status(), .note = readable(status.diagnostics())};
  switch (status.exit_status()) {
    case -103:  // Over its virtual memory.
    case -104: outcome.out_of_memory = true; break;
    case -101:  // The disks failed.
    case kStoppedByMaster: outcome.interrupted = true; break;
    case -100:  // Stopped by the node, or by the manager, which knows why.
    case -102:
    case -106:
    case -107:
    case -108:
      outcome.interrupted = true;
      outcome.exit_code.reset();
      break;
    // A container that it has recovered, or that catches SIGTERM, ends with a status of its own.
    default: outcome.interrupted = was_told_to_stop && status.exit_status() > 0; break;
  }
  return outcome;
}

// A refusal is the application's fault, and uses one of its attempts. Anything else is the node's.
Outcome outcome_of_start(const Result<std::string>& answer, Time now) {
  const auto read = [&]() -> Result<pb::StartContainersResponseProto> {
    return parse_message<pb::StartContainersResponseProto>(TRY(answer));
  };
  const Result<pb::StartContainersResponseProto> started = read();
  if (started && !started->refused().empty()) {
    return {.exit_code = 1,
            .note = "its NodeManager refused to start it: " +
                    readable(started->refused(0).exception().message())};
  }
  return {.interrupted = true,
          .ended = now,
          .note = started ? "its NodeManager has no record of it"
                          : "its NodeManager could not be told to start it: " +
                                readable(describe(started.error()))};
}

OutgoingCall start_of_master(const NodeSeal& seal, const Launch& launch, Time now) {
  const Job& job = *launch.job;
  const auto order = parse_message<pb::ContainerLaunch>(launch.request).value();
  pb::ContainerProto container;
  *container.mutable_id() = container_id(job, launch.master_number, launch.attempt.serial);
  *container.mutable_node() = order.node();
  *container.mutable_size() = size_of(job.spec.groups.at(0));
  container.mutable_priority()->set_value(0);
  container.set_request_id(-1);
  ContainerTokens(job).give(seal, ContainerTokens::kMaster, now, container);

  pb::StartContainersRequestProto batch;
  pb::StartContainerRequestProto& request = *batch.add_requests();
  *request.mutable_token() = container.token();
  pb::ContainerLaunchContextProto& context = *request.mutable_context() = order.context();
  set_variable(context, "APP_SUBMIT_TIME_ENV",
               std::to_string(job.submitted.time_since_epoch().count()));
  set_variable(context, "APPLICATION_WEB_PROXY_BASE",
               compose("{}{}", kProxyPrefix, job.spec.master->external_id));
  return {.to = order.node(),
          .token = node_token(seal.keys, container.id().attempt(), order.node(), job.owner.name),
          .protocol = std::string(kContainerProtocol),
          .method = "startContainers",
          .request = batch.SerializeAsString()};
}

}  // namespace heddle::yarn
