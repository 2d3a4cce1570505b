#include "yarn/translate/requests.h"

#include <cmath>
#include <cstring>
#include <ctime>
#include <nlohmann/json.hpp>

#include "codec/fields.h"
#include "codec/job_reader.h"
#include "yarn/proto/private.pb.h"
#include "yarn/records/client_settings.h"
#include "yarn/records/credentials.h"
#include "yarn/records/hdfs_schemes.h"
#include "yarn/records/ids.h"
#include "yarn/records/launch_checks.h"
#include "yarn/translate/application_acls.h"

namespace heddle::yarn {
namespace {

constexpr std::string_view kTagPrefix = "heddle.";
constexpr std::string_view kCostTagPrefix = "heddle.preempt_cost";
constexpr std::size_t kLongestName = 256;
// Clients count on YARN to raise a small request: distributed-shell asks 100 MiB for a JVM.
constexpr std::int64_t kLeastContainerMib = 512;

Result<> check_named_amounts(const pb::ResourceProto& size, const pb::ResourceProto& largest) {
  const NamedResources most = named_resources_in(largest);
  const NamedResources wanted = named_resources_in(size);
  for (const pb::ResourceInformationProto& named : size.named()) {
    const std::string name = from_yarn_name(named.name());
    if (!wanted.contains(name)) continue;
    const auto offered = most.find(name);
    if (offered == most.end()) {
      return invalid("no node has the resource " + quote(named.name()),
                     "`heddle nodes` lists those that there are");
    }
    if (!named.unit().empty() || named.amount() < 0 || named.amount() > offered->second) {
      return invalid(
          compose("a container with {}{} of {} was asked for, but a node has {}", named.amount(),
                  printable(named.unit()), quote(named.name()), offered->second),
          "ask for a count within that, with no unit");
    }
  }
  return {};
}

Result<> check_size(const pb::ResourceProto& size, const pb::ResourceProto& largest) {
  if (size.memory_mib() <= 0 || size.memory_mib() > largest.memory_mib() || size.vcores() < 0 ||
      size.vcores() > largest.vcores()) {
    return invalid(
        compose("a container of {} MiB and {} vcores was asked for, but a node has {} MiB and {} "
                "vcores",
                size.memory_mib(), size.vcores(), largest.memory_mib(), largest.vcores()),
        "ask for a size within that");
  }
  return check_named_amounts(size, largest);
}

std::int64_t millicores_of(const pb::ResourceProto& size) {
  return std::int64_t{std::max(size.vcores(), 1)} * 1000;
}

std::int64_t memory_mib_of(const pb::ResourceProto& size, const pb::ResourceProto& largest) {
  return std::max<std::int64_t>(size.memory_mib(),
                                std::min<std::int64_t>(kLeastContainerMib, largest.memory_mib()));
}

// A tag such as heddle.cpu_shares=9 sets that key of the job.
Result<> apply_tag(std::string_view tag, Json& document) {
  const std::vector<std::string_view> keys{
      "cpu", "cpu_shares", "cpu_cap", "grace", "io_read_limit", "io_write_limit", "max_processes"};
  const std::size_t equals = tag.find('=');
  const std::string_view key = tag.substr(0, equals).substr(kTagPrefix.size());
  if (equals == std::string_view::npos || std::ranges::count(keys, key) == 0) {
    return invalid(
        "the tag " + quote(tag) + " sets nothing",
        "write heddle.KEY=VALUE, with a key from " + join(keys, ", ") + ", preempt_cost.PRIORITY");
  }
  const std::string_view value = tag.substr(equals + 1);
  const std::optional<double> number = parse_number<double>(value);
  document[std::string(key)] = number ? Json(*number) : bytes_to_json(value);
  return {};
}

// heddle.preempt_cost.20=5 sets the cost of the containers of priority 20.
Result<> apply_cost_tag(std::string_view tag, std::map<std::int32_t, double>& costs) {
  const std::string_view rest = tag.substr(kCostTagPrefix.size());
  const std::size_t equals = rest.find('=');
  const bool has_form = rest.starts_with('.') && equals != std::string_view::npos;
  const auto priority =
      has_form ? parse_number<std::int32_t>(rest.substr(1, equals - 1)) : std::nullopt;
  const auto number = has_form ? parse_number<double>(rest.substr(equals + 1)) : std::nullopt;
  if (!priority || !number || !std::isfinite(*number)) {
    return invalid("the tag " + quote(tag) + " sets no cost",
                   "write a container priority and a number, as in heddle.preempt_cost.20=5");
  }
  Result<double> cost = as_preempt_cost(Json(*number));
  if (!cost) {
    cost.error().place = "the tag " + quote(tag);
    return fail(cost.error());
  }
  if (costs.try_emplace(*priority, *cost).first->second == *cost) return {};
  return invalid(compose("two tags give priority {} different costs", *priority), "keep one");
}

// Of several rows, the one for anywhere has the size and the label.
pb::ResourceRequestProto master_ask(const pb::ApplicationSubmissionContextProto& submission) {
  const auto& rows = submission.master_asks();
  const auto anywhere = std::ranges::find(rows, kAnywhere, &pb::ResourceRequestProto::place);
  if (!rows.empty()) return anywhere == rows.end() ? rows[0] : *anywhere;
  pb::ResourceRequestProto ask;
  *ask.mutable_size() = submission.size();
  return ask;
}

// An empty expression is not a missing one: it asks for no label, whatever the application's.
Result<std::vector<std::string>> labels_of(const pb::ResourceRequestProto& ask,
                                           const WorkerTerms& terms) {
  Names labels = terms.labels;
  if (ask.has_label()) labels = TRY(parse_labels(ask.label()));
  if (terms.needs_node_managers) labels.emplace(kNodeManagerLabel);
  return std::vector<std::string>(labels.begin(), labels.end());
}

// Spark's names are class names and titles, which nobody should have to shorten.
std::string to_name(const std::string& given) {
  std::string name =
      is_utf8(given) ? given.substr(0, kLongestName) : printable(given).substr(0, kLongestName);
  while (!is_utf8(name)) name.pop_back();
  return name.empty() ? "N/A" : name;
}

std::string submitted_hdfs_tokens(const Job& job) {
  const pb::CredentialsProto all =
      parse_credentials(submission_of(job).master().credentials()).value_or(pb::CredentialsProto());
  pb::CredentialsProto chosen;
  for (const pb::CredentialsKVProto& entry : all.tokens()) {
    if (is_hdfs_token_kind(entry.token().kind())) *chosen.add_tokens() = entry;
  }
  return write_credentials(chosen);
}

}  // namespace

Result<WorkerTerms> worker_terms(const pb::ApplicationSubmissionContextProto& submission,
                                 const YarnConfig& config) {
  WorkerTerms terms;
  terms.application = to_text(submission.application());
  terms.labels = TRY(parse_labels(submission.label()));
  terms.needs_node_managers = std::ranges::count(config.node_manager_types, submission.type()) > 0;
  // Tez names its shuffle service for its master too. MapReduce names it only for its tasks.
  terms.services = services_of(submission.master());
  if (terms.services.empty() && (submission.type() == "MAPREDUCE" || submission.type() == "TEZ")) {
    terms.services = {"mapreduce_shuffle"};
  }
  for (const std::string& tag : submission.tags()) {
    if (tag.starts_with(kCostTagPrefix)) TRY(apply_cost_tag(tag, terms.preempt_costs));
  }
  return terms;
}

std::string launch_request(const Site& site, const Job& job, const pb::NodeIdProto& node,
                           const pb::ContainerLaunchContextProto& context) {
  pb::ContainerLaunch request;
  *request.mutable_context() = context;
  *request.mutable_node() = node;
  if (site.kerberos) request.set_renewed_tokens(submitted_hdfs_tokens(job));
  // An agent's port sends HTTP on to the leader.
  request.set_http_port(site.managers.empty() ? site.http_port : node.port());
  if (!site.managers.empty()) {
    request.set_settings(to_xml({.managers = site.managers,
                                 .http_address = site.http_address(),
                                 .max_attempts = site.config.max_attempts,
                                 .principal = site.principal_for_clients()}));
  }
  return request.SerializeAsString();
}

Result<JobSpec> to_job(const Site& site, const pb::ApplicationSubmissionContextProto& submission,
                       const pb::ResourceProto& largest) {
  const WorkerTerms terms = TRY(worker_terms(submission, site.config));
  const pb::ResourceRequestProto master =
      submission.unmanaged() ? pb::ResourceRequestProto() : master_ask(submission);
  const pb::ResourceProto& size = master.size();
  if (!submission.unmanaged()) {
    TRY(check_size(size, largest));
    TRY(check_launch_context(submission.master()));
  }

  const YarnConfig& config = site.config;
  const std::int64_t most = config.global_max_attempts.value_or(config.max_attempts);
  const std::int64_t attempts = submission.max_attempts() > 0
                                    ? std::min<std::int64_t>(submission.max_attempts(), most)
                                    : config.max_attempts;
  Json document{
      {"name", to_name(submission.name())},
      {"queue", bytes_to_json(submission.queue().empty() ? "default" : submission.queue())},
      {"retries", attempts - 1},
      {"grace", "3s"}};
  document["group"][0] = {
      {"name", "master"},
      {"command", {"bash", "-c", bytes_to_json(join(submission.master().command(), " "))}},
      {"cores", to_cores(millicores_of(size))},
      {"memory", compose("{}MiB", memory_mib_of(size, largest))}};
  for (const std::string& tag : submission.tags()) {
    if (tag.starts_with(kTagPrefix) && !tag.starts_with(kCostTagPrefix)) {
      TRY(apply_tag(tag, document));
    }
  }
  JobSpec spec = TRY(read_job(document));
  // A client that was given no priority sends none, and the queue's default then applies.
  if (submission.has_priority()) spec.priority = to_priority(submission.priority());
  spec.groups[0].resources = named_resources_in(size);
  spec.groups[0].labels = TRY(labels_of(master, terms));
  spec.groups[0].services = terms.services;
  spec.master = {.external_id = terms.application,
                 .submission = submission.SerializeAsString(),
                 .silence_limit = site.config.master_timeout,
                 .start_limit = site.config.container_timeout,
                 .keeps_workers = submission.keeps_containers()};
  TRY(read_application_acls(submission.master(), *spec.master));
  spec.master->runs_once = attempts == 1;
  if (submission.unmanaged()) {
    spec.master->is_unmanaged = true;
    spec.retries = 0;
    spec.groups[0].count = spec.groups[0].memory_mib = 0;
    spec.groups[0].millicores = 0;
  }
  if (submission.failure_window_ms() > 0) {
    spec.master->failure_window = Duration(submission.failure_window_ms());
  }
  return spec;
}

Result<GroupSpec> to_group(const pb::ResourceRequestProto& ask, const WorkerTerms& terms,
                           const pb::ResourceProto& largest) {
  TRY(check_size(ask.size(), largest));
  if (ask.count() < 0) {
    return invalid(compose("{} containers were asked for", ask.count()), "ask for 0 or more");
  }
  GroupSpec group{.count = ask.count(),
                  .millicores = millicores_of(ask.size()),
                  .memory_mib = memory_mib_of(ask.size(), largest),
                  .resources = named_resources_in(ask.size())};
  group.labels = TRY(labels_of(ask, terms));
  group.services = terms.services;
  const auto cost = terms.preempt_costs.find(ask.priority().value());
  if (cost != terms.preempt_costs.end()) group.preempt_cost = cost->second;
  pb::ResourceRequestProto key;
  if (!group.labels.empty()) key.set_label(join(group.labels, "&&"));
  key.mutable_priority()->set_value(ask.priority().value());
  key.set_request_id(ask.request_id());
  *key.mutable_size() = size_of(group);
  group.ask = key.SerializeAsString();
  return group;
}

std::int64_t to_priority(const pb::PriorityProto& priority) {
  return std::clamp<std::int64_t>(priority.value(), -kMaxPriority, kMaxPriority);
}

Result<Time> parse_time(const std::string& written) {
  std::tm parts{};
  const char* rest = ::strptime(written.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest != nullptr) rest = ::strptime(rest + std::strspn(rest, ".0123456789"), "%z", &parts);
  if (rest == nullptr || *rest != '\0') {
    return invalid(quote(written) + " is not a time",
                   "write one such as 2026-01-31T12:00:00.000+0100");
  }
  const std::chrono::seconds offset(parts.tm_gmtoff);
  return Time(std::chrono::seconds(::timegm(&parts)) - offset);
}

}  // namespace heddle::yarn
