// Reading applications.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "yarn/rest/views.h"
#include "yarn/rm/clients/client_call.h"

namespace heddle::rest {
namespace {

Result<pb::GetApplicationsRequestProto> read_states_and_types(const Target& target) {
  pb::GetApplicationsRequestProto filter;
  for (const char* const key : {"state", "states"}) {
    for (const std::string& word : target.words(key)) {
      filter.add_states(TRY(parse_application_state(word)));
    }
  }
  for (const std::string& type : target.words("applicationTypes")) filter.add_types(type);
  return filter;
}

Result<std::pair<std::int64_t, std::int64_t>> read_span(const Target& target,
                                                        const std::string& name) {
  const std::int64_t begin = TRY(target.number(name + "Begin", 0)).value_or(0);
  return std::pair(
      begin,
      TRY(target.number(name + "End", begin)).value_or(std::numeric_limits<std::int64_t>::max()));
}

Result<pb::GetApplicationsRequestProto> read_filter(const Target& target) {
  pb::GetApplicationsRequestProto filter = TRY(read_states_and_types(target));
  // Hadoop's clients put tags in lower case, unless their site says otherwise.
  for (const std::string& tag : target.words("applicationTags")) {
    filter.add_tags(tag);
    filter.add_tags(to_lower(tag));
  }
  if (const std::string user = target.text("user"); !user.empty()) filter.add_users(user);
  if (const std::string queue = target.text("queue"); !queue.empty()) filter.add_queues(queue);
  if (const std::string name = target.text("name"); !name.empty()) filter.set_name(name);
  if (const auto limit = TRY(target.number("limit", 1))) filter.set_limit(*limit);
  const auto started = TRY(read_span(target, "startedTime"));
  filter.set_started_from_ms(started.first);
  filter.set_started_until_ms(started.second);
  const auto finished = TRY(read_span(target, "finishedTime"));
  filter.set_finished_from_ms(finished.first);
  filter.set_finished_until_ms(finished.second);
  return filter;
}

Result<std::vector<std::string>> read_left_out(const Target& target) {
  const std::vector<std::string> known{"resourceRequests", "timeouts", "appNodeLabelExpression",
                                       "amNodeLabelExpression", "resourceInfo"};
  std::vector<std::string> fields;
  for (const std::string& word : target.words("deSelects")) {
    const auto found = std::ranges::find(known, to_lower(word), to_lower);
    if (found == known.end()) {
      return fail({.place = "deSelects",
                   .cause = quote(word) + " cannot be left out",
                   .remedy = "choose from " + join(known, ", ")});
    }
    fields.push_back(*found);
  }
  return fields;
}

// A list of applications in the making.
class AppList {
 public:
  AppList(const Call& call, const pb::GetApplicationsRequestProto& filter,
          std::optional<pb::FinalApplicationStatusProto> final_status,
          std::vector<std::string> left_out)
      : search_(call.cluster(), call.reader, filter),
        final_status_(final_status),
        left_out_(std::move(left_out)) {}

  Result<bool> step(const Call& call) {
    if (!viewer_) viewer_.emplace(call);
    if (!TRY(search_.step(std::bind_front(&AppList::take, this, std::cref(call))))) return false;
    if (items_.empty()) TRY(check_queue(call));
    std::vector<std::string_view> items;
    items.reserve(items_.size());
    for (const auto& [id, item] : items_) items.push_back(item);
    call.reply.list("apps", "app", items);
    return true;
  }

 private:
  Result<std::optional<std::size_t>> take(const Call& call, const JobRecord& record,
                                          const pb::ApplicationReportProto& report) {
    if (final_status_ && final_status_ != report.final_status()) return std::nullopt;
    Json app = TRY(viewer_->view(call, record, report));
    for (const std::string& field : left_out_) app.erase(field);
    return items_.emplace(record.job->id, call.reply.item("app", app)).first->second.size();
  }

  // Only YARN's Capacity Scheduler refuses a queue that it does not have. Where queues come and go
  // with their jobs, a missing one is merely empty.
  static Result<> check_queue(const Call& call) {
    const ClusterSpec& cluster = call.view().cluster();
    const std::string wanted = call.target.text("queue");
    const auto may_be_meant = [&](const QueueSpec& queue) {
      return queue.on_demand || yarn::is_in_queue(queue.path, wanted);
    };
    if (wanted.empty() || call.cluster().site.config.rest_scheduler == RestScheduler::kFair ||
        std::ranges::any_of(cluster.queues, may_be_meant) ||
        std::ranges::any_of(cluster.mappings, &QueueMapping::create)) {
      return {};
    }
    return invalid("there is no queue " + quote(wanted), "/ws/v1/cluster/scheduler lists them");
  }

  yarn::ApplicationSearch search_;
  std::optional<pb::FinalApplicationStatusProto> final_status_;
  std::vector<std::string> left_out_;
  std::optional<AppViewer> viewer_;
  std::map<JobId, std::string> items_;
};

Result<pb::AboutAttempt> attempt_in_path(const Call& call) {
  pb::AboutAttempt about;
  *about.mutable_id() =
      TRY(parse_attempt_id(TRY(parse_application_id(call.names[0])), call.names[1]));
  return about;
}

}  // namespace

Handled list_apps(const Call& call) {
  std::optional<pb::FinalApplicationStatusProto> final_status;
  if (const std::string written = call.target.text("finalStatus"); !written.empty()) {
    final_status = TRY(parse_final_status(written));
  }
  const pb::GetApplicationsRequestProto filter = TRY(read_filter(call.target));
  return call.in_steps(std::bind_front(
      &AppList::step,
      std::make_shared<AppList>(call, filter, final_status, TRY(read_left_out(call.target)))));
}

Handled get_statistics(const Call& call) {
  const pb::GetApplicationsRequestProto filter = TRY(read_states_and_types(call.target));
  if (filter.types_size() > 1) {
    return invalid(compose("{} applicationTypes were given", filter.types_size()),
                   "ask for one at a time");
  }
  std::map<int, std::int64_t> counts;
  for (int state = pb::YarnApplicationStateProto_MIN; state <= pb::YarnApplicationStateProto_MAX;
       ++state) {
    if (yarn::allows(filter.states(), state)) counts[state] = 0;
  }
  return call.in_steps([search = yarn::ApplicationSearch(call.cluster(), call.reader, filter),
                        type = filter.types().empty() ? "*" : to_lower(filter.types(0)),
                        counts](const Call& later) mutable -> Result<bool> {
    const auto count = [&](const JobRecord& /*record*/, const pb::ApplicationReportProto& report) {
      ++counts[report.state()];
      return std::optional<std::size_t>(0);
    };
    if (!TRY(search.step(count))) return false;
    Json items = Json::array();
    for (const auto& [state, number] : counts) {
      items.push_back({{"state", short_name(pb::YarnApplicationStateProto_Name(state))},
                       {"type", type},
                       {"count", number}});
    }
    later.reply.named("appStatInfo", {{"statItem", items}});
    return true;
  });
}

Handled get_app(const Call& call) {
  const std::vector<std::string> left_out = TRY(read_left_out(call.target));
  const JobRecord record = TRY(call.application());
  Json app =
      TRY(AppViewer(call).view(call, record, yarn::application_report(call.cluster(), record)));
  for (const std::string& field : left_out) app.erase(field);
  return call.reply.named("app", app);
}

Handled get_state(const Call& call) {
  return call.reply.bare("appstate", state_view(call.cluster(), TRY(call.application())));
}

Handled get_priority(const Call& call) {
  const JobRecord record = TRY(call.application());
  return call.reply.bare("applicationpriority", {{"priority", record.status.priority}});
}

Handled get_queue(const Call& call) {
  const JobRecord record = TRY(call.application());
  return call.reply.bare("appqueue", {{"queue", record.job->spec.queue}});
}

Handled get_timeouts(const Call& call) {
  const JobRecord record = TRY(call.application());
  return call.reply.named("timeouts", {{"timeout", Json::array({timeout_view(record.status)})}});
}

Handled get_timeout(const Call& call) {
  const JobRecord record = TRY(call.application());
  TRY(check_timeout_type(call.names[1]));
  return call.reply.named("timeout", timeout_view(record.status));
}

Handled list_attempts(const Call& call) {
  const JobRecord record = TRY(call.application());
  Json attempts = Json::array();
  for (const Attempt& master : TRY(yarn::masters_of(call.cluster(), record.job->id))) {
    attempts.push_back(attempt_entry(call.cluster(), record, master));
  }
  return call.reply.named("appAttempts", {{"appAttempt", attempts}});
}

Handled get_attempt(const Call& call) {
  const bool for_insider = call.is_insider(*TRY(call.application()).job);
  return call.ask<pb::AttemptReports>(
      "getApplicationAttemptReport", TRY(attempt_in_path(call)),
      [for_insider](const Call& later, const pb::AttemptReports& found) {
        return later.reply.bare("appAttempt", attempt_view(found.reports(0), for_insider));
      });
}

Handled list_containers(const Call& call) {
  const JobRecord record = TRY(call.application());
  const pb::AboutAttempt about = TRY(attempt_in_path(call));
  if (about.id().number() < 1 || about.id().number() > record.status.master->number) {
    return not_found("there is no " + yarn::to_text(about.id()),
                     "the application's /appattempts lists them");
  }
  return call.ask<pb::ContainerReports>(
      "getContainers", about,
      [for_insider = call.is_insider(*record.job)](const Call& later,
                                                   const pb::ContainerReports& found) {
        Json containers = Json::array();
        for (const pb::ContainerReportProto& report : found.reports()) {
          containers.push_back(container_view(report, for_insider));
        }
        return later.reply.bare("containers", {{"container", std::move(containers)}});
      });
}

Handled get_container(const Call& call) {
  const bool for_insider = call.is_insider(*TRY(call.application()).job);
  const std::string attempt = yarn::to_text(TRY(attempt_in_path(call)).id());
  pb::AboutContainer about;
  *about.mutable_id() = TRY(parse_container_id(call.names[2]));
  if (yarn::to_text(about.id().attempt()) != attempt) {
    return invalid(compose("{} is not a container of {}", quote(call.names[2]), attempt),
                   "take a containerId from the attempt's /containers");
  }
  return call.ask<pb::ContainerReports>(
      "getContainerReport", about,
      [for_insider](const Call& later, const pb::ContainerReports& found) {
        return later.reply.bare("container", container_view(found.reports(0), for_insider));
      });
}

}  // namespace heddle::rest
