#include <limits>
#include <nlohmann/json.hpp>

#include "api/routes/routes.h"
#include "api/routes/stepped_answer.h"
#include "api/views/accounting_views.h"
#include "api/wire/report_text.h"
#include "base/dates.h"
#include "base/text.h"
#include "core/lifecycle/access.h"
#include "manager/history/usage_report.h"

namespace heddle {
namespace {

constexpr std::int64_t kMostAuditedPerPage = 1000;
constexpr std::int64_t kUsualAuditedPerPage = 100;

Result<std::optional<Period>> read_period(Call& call, const char* key) {
  const std::string written = call.query.decoded(key);
  if (written.empty()) return std::optional<Period>();
  Result<Period> period = parse_period(written, call.api.loop.now());
  if (!period) period.error().place = key;
  return std::optional(TRY(period));
}

// From the start of `since` to the end of `until`.
Result<Period> read_since_and_until(Call& call) {
  const std::optional<Period> since = TRY(read_period(call, "since"));
  const std::optional<Period> until = TRY(read_period(call, "until"));
  const Period period{.begin = since ? since->begin : Time(),
                      .end = until ? until->end : Time::max()};
  if (period.begin < period.end) return period;
  return invalid(compose("there is no time between since, {}, and until, {}",
                         format_utc(period.begin), format_utc(period.end)),
                 "give an earlier since, or a later until");
}

Result<AuditQuery> read_audit_query(Call& call) {
  constexpr std::int64_t kHighest = std::numeric_limits<std::int64_t>::max();
  const Period period = TRY(read_since_and_until(call));
  AuditQuery query{
      .before = call.query.number("before", 1, kHighest).value_or(kHighest),
      .since = period.begin,
      .until = period.end,
      .user = call.query.decoded("user"),
      .action = call.query.decoded("action"),
      .target = call.query.decoded("target"),
      .limit = call.query.number("limit", 1, kMostAuditedPerPage).value_or(kUsualAuditedPerPage)};
  TRY(call.query.finish());
  TRY(check_audited_action(query.action));
  if (is_admin_of(call.api.manager.view().cluster(), call.caller, kRootQueue)) return query;
  query.uid = call.caller.uid;
  if (query.user.empty() || query.user == call.caller.name) return query;
  return forbidden("only an administrator may see what others have changed",
                   "leave out the user, to see your own changes");
}

Result<> read_grouping(const std::string& by, UsageQuery& query) {
  for (const std::string_view key : split(by, ',')) {
    if (key != "user" && key != "queue" && key != "day") {
      return fail({.place = "by",
                   .cause = "use cannot be grouped by " + quote(key),
                   .remedy = "write any of user, queue and day, with commas between"});
    }
    query.by_user |= key == "user";
    query.by_queue |= key == "queue";
    query.by_day |= key == "day";
  }
  if (!query.by_user && !query.by_queue && !query.by_day) query.by_user = query.by_queue = true;
  return {};
}

UsageQuery read_user_and_queue(Call& call) {
  UsageQuery query{.user = call.query.decoded("user"), .queue = call.query.decoded("queue")};
  if (query.queue == kRootPath) query.queue.clear();
  if (query.queue.starts_with("root.")) query.queue.erase(0, kRootPath.size() + 1);
  return query;
}

Result<UsageQuery> read_usage_query(Call& call) {
  const Period period = TRY(read_since_and_until(call));
  UsageQuery query = read_user_and_queue(call);
  query.days.first = day_of(period.begin);
  if (period.end != Time::max()) query.days.end = day_of(period.end - Duration(1)) + 1;
  TRY(read_grouping(call.query.decoded("by"), query));
  return query;
}

}  // namespace

Handled get_audit(Call& call) {
  const auto query = std::make_shared<AuditQuery>(TRY(read_audit_query(call)));
  const auto step = [&store = call.api.manager.store(), respond = call.respond, query,
                     entries = std::make_shared<Json>(Json::array())]() -> Result<bool> {
    const AuditPage page = TRY(store.audit_log(*query));
    for (const AuditEntry& entry : page.entries) entries->push_back(audit_entry_view(entry));
    query->limit -= std::ssize(page.entries);
    query->before = page.next.value_or(0);
    if (page.next && query->limit > 0) return false;
    respond(json_response({{"entries", std::move(*entries)},
                           {"next", page.next ? Json(std::to_string(*page.next)) : Json()}}));
    return true;
  };
  return answer_in_steps(call, step);
}

Handled get_usage(Call& call) {
  const UsageQuery query = TRY(read_usage_query(call));
  const bool as_csv = call.query.flag("csv");
  TRY(call.query.finish());
  const auto step = [&loop = call.api.loop, respond = call.respond, query, as_csv,
                     report = std::make_shared<UsageReport>(call.api.manager, call.caller,
                                                            query)]() -> Result<bool> {
    if (!TRY(report->step(loop.now()))) return false;
    const Json view = usage_report_view(query, report->rows());
    respond(as_csv ? HttpResponse{.body = usage_csv(view), .content_type = "text/csv"}
                   : json_response(view));
    return true;
  };
  return answer_in_steps(call, step);
}

Handled get_recent_use(Call& call) {
  UsageReport report(call.api.manager, call.caller, read_user_and_queue(call));
  TRY(call.query.finish());
  return call.answer(recent_use_view(report.recent(call.api.loop.now())));
}

}  // namespace heddle
