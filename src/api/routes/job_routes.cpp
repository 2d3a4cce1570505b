#include <limits>
#include <nlohmann/json.hpp>

#include "api/routes/job_choice.h"
#include "api/routes/routes.h"
#include "api/routes/stepped_answer.h"
#include "api/views/report_views.h"
#include "api/views/views.h"
#include "auth/origins.h"
#include "base/text.h"
#include "codec/fields.h"
#include "codec/job_reader.h"
#include "codec/json_values.h"
#include "core/lifecycle/access.h"
#include "manager/attachments.h"
#include "manager/history/job_search.h"

namespace heddle {
namespace {

// A page is built on the daemon's one thread, so it must be quick.
constexpr std::int64_t kMostPerPage = 1000;

Result<Json> job_in_full(const Api& api, const User& caller, const JobRecord& record,
                         const std::string& site_url) {
  Json job = job_view(api.manager, record);
  const std::optional<MasterSpec>& master = record.job->spec.master;
  job["tracking_url"] = master && api.has_pages(record)
                            ? Json(compose("{}/proxy/{}/", site_url, master->external_id))
                            : Json();
  job.update(share_view(api.manager, record.job->id));
  if (may_see_environment(caller, *record.job)) {
    job["env"] = object_of(TRY(api.manager.store().environment_of(record.job->id)), bytes_to_json);
  }
  return job;
}

using JobWriter = std::function<void(JsonWriter&, const JobRecord&)>;

// Each job is written at once. A tree of the whole page would not fit the processor's cache.
HttpResponse page_of_jobs(const std::vector<JobRecord>& records, std::int64_t limit,
                          const JobWriter& write) {
  std::string body = R"({"jobs":[)";
  JsonWriter json(body);
  for (const JobRecord& record : records) {
    write(json, record);
    json.next();
  }
  json.close(']');
  const Json next = std::ssize(records) == limit ? Json(to_string(records.back().job->id)) : Json();
  body += R"(,"next":)" + write_json(next) + "}\n";
  return {.body = std::move(body)};
}

Handled send_page_of_jobs(Call& call, const JobWriter& write) {
  const JobQuery query{
      .unfinished_only = !call.query.flag("all"),
      .after = static_cast<JobId>(
          call.query.number("after", 0, std::numeric_limits<std::int64_t>::max()).value_or(0)),
      .limit = call.query.number("limit", 1, kMostPerPage).value_or(kMostPerPage)};
  JobChoice choice = TRY(read_job_choice(call.query, call.api.loop.now()));
  // A plain list does without the index, which would have to read all of the history first.
  if (choice.given.empty()) {
    const std::vector<JobRecord> records = TRY(call.api.manager.list_jobs(call.caller, query));
    call.respond(page_of_jobs(records, query.limit, write));
    return nullptr;
  }
  JobFilter& filter = choice.filter;
  if (query.unfinished_only && filter.states.empty() && !filter.since) {
    filter.states = {State::kPending, State::kRunning};
  }
  filter.after = query.after;
  filter.oldest_first = true;
  filter.limit = query.limit;
  return call.api.search.when_ready([&api = call.api, caller = call.caller, choice, write,
                                     respond = call.respond](const Result<>& ready) {
    const Result<ChosenJobs> chosen =
        ready ? choose_jobs(api, caller, choice) : fail(ready.error());
    respond(chosen ? page_of_jobs(chosen->page, choice.filter.limit, write)
                   : error_response(chosen.error()));
  });
}

}  // namespace

Handled submit_job(Call& call) {
  JobSpec spec = TRY(read_job(TRY(json_body(call.request))));
  spec.takes_input = call.query.flag("input");
  spec.attached = call.query.flag("attached") || spec.takes_input;
  TRY(call.query.finish());
  if (spec.takes_input && (spec.groups.size() > 1 || spec.groups[0].count > 1)) {
    return fail({.place = "input",
                 .cause = "only a job of one task can have standard input",
                 .remedy = "have its tasks read a file"});
  }
  const auto view = [&api = call.api,
                     attached = spec.attached](const Result<Admitted>& admitted) -> Json {
    if (attached) api.attachments->add(admitted->id);
    return {{"id", to_string(admitted->id)},
            {"priority", admitted->priority},
            {"queue", admitted->queue},
            {"placed_by_rule", admitted->was_placed},
            {"warnings", admitted->warnings}};
  };
  call.api.manager.submit(call.caller, std::move(spec), call.answer_later(view, 201));
  return nullptr;
}

Handled list_jobs(Call& call) {
  return send_page_of_jobs(call, [&api = call.api](JsonWriter& json, const JobRecord& record) {
    json.word(write_json(job_view(api.manager, record)));
  });
}

Handled list_jobs_briefly(Call& call) { return send_page_of_jobs(call, write_brief_job); }

Handled get_job(Call& call) {
  const bool wait = call.query.flag("wait");
  TRY(call.query.finish());
  // Only a ticket takes a browser to applications' pages over HTTPS.
  const std::string site_url = call.request.over_tls && call.request.under_kerberos
                                   ? dashboard_origin(call.request)
                                   : loopback_url_for(call.request, call.api.http_url);
  const auto answer = [&api = call.api, caller = call.caller, id = call.job, wait, site_url,
                       respond = call.respond] {
    const Result<JobRecord> record = api.manager.get_job(caller, id);
    if (record && wait && !is_over(record->status.state)) return false;
    respond(
        json_or_error(record ? job_in_full(api, caller, *record, site_url) : fail(record.error())));
    return true;
  };
  return answer() ? nullptr : call.api.manager.watch(call.job, answer);
}

Handled change_job(Call& call) {
  const Json body = TRY(json_body(call.request));
  JobChange wanted;
  Fields fields(body);
  fields.read("priority", wanted.priority, as_priority);
  fields.read("queue", wanted.queue, as_name);
  fields.read("cpu_shares", wanted.cpu_shares, as_integer(1, kMaxCpuShares));
  TRY(fields.finish());
  if (!wanted.priority && !wanted.queue && !wanted.cpu_shares) {
    return invalid("there is nothing to change", "give priority, queue or cpu_shares");
  }
  const auto view = [](const Result<Changed>& changed) -> Json {
    return {{"priority", changed->record.status.priority},
            {"queue", changed->record.job->spec.queue},
            {"cpu_shares", changed->record.status.cpu_shares},
            {"warnings", changed->warnings}};
  };
  call.api.manager.change_job(call.caller, call.job, wanted, call.answer_later(view));
  return nullptr;
}

Handled get_why(Call& call) {
  Manager& manager = call.api.manager;
  return call.answer(wait_view(manager, TRY(manager.get_job(call.caller, call.job))));
}

Result<Urgency> read_urgency(const HttpRequest& request) {
  const Json body = TRY(json_body(request));
  bool now = false;
  Fields fields(body);
  fields.read("now", now, as_bool);
  TRY(fields.finish());
  return now ? Urgency::kAtOnce : Urgency::kWithGrace;
}

Handled cancel_job(Call& call) {
  const Urgency urgency = TRY(read_urgency(call.request));
  Manager& manager = call.api.manager;
  const auto view = [&manager, caller = call.caller,
                     id = call.job](const Result<>& /*cancelled*/) -> Result<Json> {
    return job_view(manager, TRY(manager.get_job(caller, id)));
  };
  manager.cancel(call.caller, call.job, urgency, call.answer_later(view));
  return nullptr;
}

Handled note_checkpoint(Call& call) {
  const Json body = TRY(json_body(call.request));
  TRY(Fields(body).finish());
  const auto view = [](const Result<>& /*noted*/) { return Json{{"warnings", Json::array()}}; };
  call.api.manager.note_checkpoint(call.caller, {.job = call.job, .serial = call.serial},
                                   call.answer_later(view));
  return nullptr;
}

Handled set_preempt_cost(Call& call) {
  const Json body = TRY(json_body(call.request));
  std::optional<double> cost;
  Fields fields(body);
  fields.read("cost", cost, as_preempt_cost);
  TRY(fields.finish());
  if (!cost) return invalid("no cost was given", R"(send one, such as {"cost": 10})");
  const auto view = [](const Result<Warnings>& warnings) { return Json{{"warnings", *warnings}}; };
  call.api.manager.set_preempt_cost(call.caller, {.job = call.job, .serial = call.serial}, *cost,
                                    call.answer_later(view));
  return nullptr;
}

Handled get_summary(Call& call) {
  const auto summary =
      std::make_shared<JobSummary>(TRY(call.api.manager.get_job(call.caller, call.job)));
  const auto next = std::make_shared<AttemptId>(AttemptId{.job = call.job, .serial = 1});
  return answer_in_steps(
      call, [&api = call.api, respond = call.respond, summary, next]() -> Result<bool> {
        if (summary->wants_more()) {
          const std::vector<Attempt> some =
              TRY(api.manager.store().attempts_from(*next, kMostPerPage));
          for (const Attempt& attempt : some) summary->add(attempt);
          if (!some.empty()) next->serial = some.back().id.serial + 1;
          if (!some.empty() && next->serial <= summary->record.status.attempts) return false;
        }
        respond(json_response(job_summary_view(*summary)));
        return true;
      });
}

Handled get_tasks(Call& call) {
  const std::int64_t offset = call.query.number("offset", 0, kHighestIndex).value_or(0);
  const std::int64_t limit = call.query.number("limit", 1, kMostPerPage).value_or(kMostPerPage);
  TRY(call.query.finish());
  const JobRecord record = TRY(call.api.manager.get_job(call.caller, call.job));
  Json tasks = TRY(tasks_view(call.api.manager, record, offset, limit));
  const Json next = offset + limit < record.status.total().count ? Json(offset + limit) : Json();
  return call.answer({{"tasks", std::move(tasks)}, {"next", next}});
}

}  // namespace heddle
