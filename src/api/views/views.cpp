#include "api/views/views.h"

#include <algorithm>
#include <span>

#include "api/views/accounting_views.h"
#include "api/wire/brief_job.h"
#include "api/wire/offline_views.h"
#include "base/units.h"
#include "base/version.h"
#include "codec/json_values.h"
#include "core/model/queue_tree.h"
#include "core/report/lifetime.h"
#include "manager/node_managers.h"
#include "os/event_loop.h"

namespace heddle {
namespace {

struct JsonMember {
  const char* name;
  mutable Json value;
};

// Json's own braces make each member an array first, which doubles the time of a long list of jobs.
Json with_members(Json object, std::initializer_list<JsonMember> members) {
  for (const JsonMember& member : members) object[member.name] = std::move(member.value);
  return object;
}

Json cores(std::int64_t millicores) { return plain_number(to_cores(millicores)); }

template <class T>
Json tree_of(const T& value) {
  if constexpr (record::kIs<T, std::optional>) {
    return or_null(value);
  } else if constexpr (std::is_constructible_v<Json, T>) {
    return value;
  } else {
    Json tree;
    describe_record([&](const char* name, const auto& member) { tree[name] = tree_of(member); },
                    value);
    return tree;
  }
}

TaskCounts counts_of(const GroupStatus& tasks, const JobStatus& status) {
  return {.total = tasks.count,
          .pending = status.waiting_among(tasks),
          .running = tasks.running,
          .succeeded = tasks.succeeded,
          .failed = tasks.failed,
          .cancelled = tasks.cancelled + (status.cancelling ? tasks.left() : 0)};
}

BriefJob brief_of(const JobRecord& record) {
  const Job& job = *record.job;
  const JobStatus& status = record.status;
  const auto seconds = [](std::optional<Time> time) {
    return time ? std::optional(unix_seconds(*time)) : std::nullopt;
  };
  return {.id = to_string(job.id),
          .name = job.spec.name,
          .user = job.owner.name,
          .queue = job.spec.queue,
          .state = std::string(name_of(status.state)),
          .cancelling = status.cancelling && !is_over(status.state),
          .priority = status.priority,
          .cpu = std::string(name_of(job.cpu)),
          .cpu_shares = status.cpu_shares,
          .started_at = seconds(status.started),
          .ended_at = seconds(status.ended),
          .task_counts = counts_of(status.total(), status),
          .application_id =
              job.spec.master ? std::optional(job.spec.master->external_id) : std::nullopt};
}

Json groups_view(const JobRecord& record) {
  Json groups = Json::array();
  for (const GroupSpec& group : record.job->spec.groups) {
    const GroupStatus& tasks = record.status.groups.at(groups.size());
    groups.push_back(with_members({}, {{"name", group.name},
                                       {"count", tasks.count},
                                       {"command", array_of(group.command, bytes_to_json)},
                                       {"cores", cores(group.millicores_or_default())},
                                       {"memory_mib", group.memory_mib},
                                       {"resources", group.resources},
                                       {"labels", group.labels},
                                       {"tags", group.tags},
                                       {"avoid", group.avoid},
                                       {"with", group.with},
                                       {"spread", or_null(group.spread, name_of<Scope>)},
                                       {"max_per_node", or_null(group.max_per_node)},
                                       {"prefer_nodes", group.prefer_nodes},
                                       {"preempt_cost", plain_number(group.preempt_cost)},
                                       {"task_counts", tree_of(counts_of(tasks, record.status))}}));
  }
  return groups;
}

Json why_view(const Manager& manager, const JobRecord& record) {
  if (record.status.waiting_tasks() == 0) return nullptr;
  if (const auto& failure = manager.store_failure()) return describe(*failure);
  return or_null(manager.view().why_waiting(record.job->id, manager.now()),
                 [](const WaitReason& reason) { return explain(reason); });
}

Json losses_view(const Losses& losses) {
  return {{"preemptions", losses.preemptions},
          {"lost_work_core_seconds", plain_number(std::round(losses.work_core_s * 1000) / 1000)}};
}

Json notice_view(const Notice& notice) {
  return {{"taker", to_string(notice.taker)},       {"taker_queue", notice.taker_queue},
          {"ground", name_of(notice.ground)},       {"description", describe_taker(notice)},
          {"given_at", unix_seconds(notice.given)}, {"kill_at", unix_seconds(notice.kill_at)},
          {"called_off", notice.called_off}};
}

Json attempt_view(const Manager& manager, const Attempt& attempt) {
  const Outcome& outcome = attempt.outcome;
  const bool running = attempt.state == State::kRunning;
  const Usage usage =
      running ? manager.links().usage(attempt.id)
              : Usage{.cpu_time = outcome.cpu_time, .peak_memory_bytes = outcome.peak_memory_bytes};
  return {{"attempt", attempt.number},
          {"attempt_id", attempt.number == 0 ? Json() : Json(to_string(attempt.id))},
          {"node", text_or_null(attempt.node)},
          {"started_at", attempt.number == 0 ? Json() : Json(unix_seconds(attempt.started))},
          {"ended_at", or_null(outcome.ended, unix_seconds)},
          {"exit_code", or_null(outcome.exit_code)},
          {"signal", or_null(outcome.signal)},
          {"reason", running ? Json() : or_null(attempt.reason, name_of<EndReason>)},
          {"message", text_or_null(attempt.message.str())},
          {"notice", or_null(attempt.notice, notice_view)},
          {"checkpointed_at", or_null(attempt.checkpointed, unix_seconds)},
          {"preempt_cost", or_null(attempt.preempt_cost, plain_number)},
          {"idle", running && manager.view().is_idle(attempt.id)},
          {"cpu_seconds", to_seconds(usage.cpu_time)},
          {"used_memory_mib", to_mib_rounded_up(usage.memory_bytes)},
          {"peak_memory_mib", to_mib_rounded_up(usage.peak_memory_bytes)}};
}

// A task shows as its latest attempt. One that waits shows as an attempt 0 that has not begun.
Json task_view(const Manager& manager, const JobRecord& record, std::span<const Attempt> attempts) {
  Attempt latest{.number = 0, .state = State::kPending};
  if (!attempts.empty() && attempts.back().state != State::kPending) {
    latest = attempts.back();
    attempts = attempts.first(attempts.size() - 1);
  } else if (record.status.cancelling) {
    latest.state = State::kCancelled;
    latest.reason = EndReason::kCancelled;
  }
  Json task = attempt_view(manager, latest);
  task["state"] = name_of(latest.state);
  Json& earlier = task["earlier_attempts"] = Json::array();
  for (const Attempt& attempt : attempts) earlier.push_back(attempt_view(manager, attempt));
  return task;
}

}  // namespace

void write_brief_job(JsonWriter& json, const JobRecord& record) {
  json.open('{');
  record::encode_members<record::Nulls::kWritten>(json, brief_of(record));
  json.close('}');
}

Json job_view(const Manager& manager, const JobRecord& record) {
  const Job& job = *record.job;
  const JobSpec& spec = job.spec;
  const JobStatus& status = record.status;
  const Usage running = manager.links().usage(job.id);
  Json view =
      with_members(tree_of(brief_of(record)),
                   {
                       {"uid", job.owner.uid},
                       {"why", why_view(manager, record)},
                       {"notice", or_null(manager.view().last_notice(job.id), notice_view)},
                       {"unreachable_nodes", manager.view().unreachable_nodes(job.id)},
                       {"failure", or_null(status.first_failure,
                                           [](const Failure& failure) {
                                             return Json{{"exit_status", failure.exit_status},
                                                         {"message", failure.message}};
                                           })},
                       {"cancel_reason",
                        or_null(explain_end_of_lifetime(manager.view(), record, manager.now()))},
                       {"cpu_cap", or_null(spec.cpu_cap_millicores, cores)},
                       {"time_limit_seconds", or_null(spec.time_limit, plain_seconds)},
                       {"retries", spec.retries},
                       {"gang", spec.gang},
                       {"fence", spec.fence},
                       {"at_lease_end", name_of(spec.at_lease_end())},
                       {"near", or_null(spec.near, name_of<Scope>)},
                       {"prefer_near", or_null(spec.prefer_near, name_of<Scope>)},
                       {"grace_seconds", plain_seconds(spec.grace)},
                       {"notice_signal", spec.notice_signal},
                       {"io_read_bytes_per_second", or_null(spec.io_read_bytes_per_s)},
                       {"io_write_bytes_per_second", or_null(spec.io_write_bytes_per_s)},
                       {"max_processes", or_null(spec.max_processes)},
                       {"workdir", bytes_to_json(spec.workdir)},
                       {"submitted_at", unix_seconds(job.submitted)},
                       {"cpu_seconds", to_seconds(status.cpu_time + running.cpu_time)},
                       {"used_memory_mib", to_mib_rounded_up(running.memory_bytes)},
                       {"groups", groups_view(record)},
                   });
  view.update(losses_view(status.losses));
  return view;
}

Json share_view(const Manager& manager, JobId id) {
  const std::optional<JobShare> now = manager.view().share_of(id);
  return {{"share", now ? amounts_view(now->share) : Json()},
          {"used", now ? amounts_view(now->used) : Json()},
          {"aged_priority", or_null(now, &JobShare::aged_priority)}};
}

Json wait_view(const Manager& manager, const JobRecord& record) {
  const JobId id = record.job->id;
  const Json why = why_view(manager, record);
  const bool can_start = !why.is_null() && !manager.store_failure();
  return {{"id", to_string(id)},
          {"state", name_of(record.status.state)},
          {"why", why},
          {"notice", or_null(manager.view().last_notice(id), notice_view)},
          {"pending_tasks", record.status.waiting_tasks()},
          {"estimated_start_at",
           can_start ? or_null(manager.view().estimate_start(id, manager.now()), unix_seconds)
                     : Json()}};
}

Result<Json> tasks_view(const Manager& manager, const JobRecord& record, std::int64_t offset,
                        std::int64_t limit) {
  Json tasks = Json::array();
  for (std::uint32_t group = 0; group < record.status.groups.size(); ++group) {
    const std::int64_t count = record.status.groups[group].count;
    const TaskRange range{.group = {.job = record.job->id, .position = group},
                          .first = std::clamp<std::int64_t>(offset, 0, count),
                          .end = std::clamp<std::int64_t>(offset + limit, 0, count)};
    offset -= count;
    if (range.first == range.end) continue;
    const std::vector<Attempt> attempts = TRY(manager.store().attempts_of(range));
    for (std::int64_t index = range.first; index < range.end; ++index) {
      Json task = task_view(manager, record,
                            std::ranges::equal_range(attempts, index, {}, &Attempt::index));
      task["group"] = record.job->spec.groups[group].name;
      task["index"] = index;
      tasks.push_back(std::move(task));
    }
  }
  return tasks;
}

Json node_view(const NodeView& node) {
  Json used{{"cores", cores(node.used.millicores)},
            {"memory_mib", node.used.memory_mib},
            {"tasks", node.used.tasks}};
  for (const auto& [name, count] : node.spec.resources) used[name] = 0;
  for (const auto& [name, count] : node.used_resources) used[name] = count;
  const bool is_node_manager = node.spec.kind == NodeKind::kNodeManager;
  Json services = Json::array();
  for (const auto& [name, metadata] : node.spec.services) services.push_back(name);
  return {{"name", node.spec.name},
          {"kind", name_of(node.spec.kind)},
          {"not_enforced", is_node_manager ? Json(kNotOnNodeManagers) : Json()},
          {"state", name_of(node.state)},
          {"trouble", text_or_null(node.trouble)},
          {"until", or_null(node.until, unix_seconds)},
          {"address", text_or_null(node.spec.address)},
          {"cores", cores(node.spec.capacity.millicores)},
          {"memory_mib", node.spec.capacity.memory_mib},
          {"max_tasks", node.spec.capacity.tasks},
          {"resources", node.spec.resources},
          {"labels", node.spec.labels},
          {"services", is_node_manager ? Json() : services},
          {"rack", text_or_null(node.spec.rack)},
          {"zone", text_or_null(node.spec.zone)},
          {"used", std::move(used)}};
}

Json queues_view(const ClusterView& view, Time now) {
  const std::vector<QueueView> figures = view.queues();
  const std::vector<Headcount> counts = view.headcounts();
  Json queues = Json::array();
  for (const QueueId id : in_tree_order(view.cluster())) {
    const QueueView& queue = figures.at(raw(id));
    queues.emplace_back(public_settings_view(view.cluster(), id))
        .update({{"min", amounts_view(queue.min)},
                 {"max", amounts_view(queue.max)},
                 {"share", amounts_view(queue.share)},
                 {"used", amounts_view(queue.used)},
                 {"demand", amounts_view(queue.demand)},
                 {"running_jobs", counts.at(raw(id)).running_jobs},
                 {"pending_jobs", counts.at(raw(id)).pending_jobs}});
    queues.back().update(losses_view(view.losses_of(id)));
    queues.back().update(past_use_view(view.past_use_of(id, now)));
  }
  return queues;
}

Json daemon_view(const std::string& folder, Time started) {
  Json view{{"version", kVersion},
            {"pid", ::getpid()},
            {"dir", folder},
            {"uptime_seconds", to_seconds(wall_time() - started)}};
  for (const char* const name :
       {"jobs", "nodes", "store_error", "store_warning", "enforcement", "managers"}) {
    view[name] = nullptr;
  }
  for (const char* const name : {"http", "https", "agents", "yarn"}) {
    view["endpoints"][name] = nullptr;
  }
  return view;
}

Json managers_view(const std::vector<ManagerEndpoints>& managers) {
  return array_of(managers, [](const ManagerEndpoints& one) -> Json {
    return {{"agents", one.agents}, {"https", one.https}, {"yarn", one.yarn}};
  });
}

Json reloaded_view(const std::string& path, const Warnings& warnings) {
  return {{"config", bytes_to_json(path)}, {"warnings", warnings}};
}

}  // namespace heddle
