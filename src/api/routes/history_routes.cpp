// What a replay of the cluster's history needs, and the replay itself.

#include <limits>
#include <nlohmann/json.hpp>

#include "api/routes/routes.h"
#include "api/wire/what_if.h"
#include "base/units.h"
#include "codec/fields.h"
#include "codec/history_records.h"
#include "codec/json_values.h"
#include "core/lifecycle/access.h"
#include "manager/history/history_pages.h"
#include "os/child_run.h"
#include "os/log.h"
#include "os/programs.h"

namespace heddle {
namespace {

constexpr std::int64_t kMostWhatIfsAtOnce = 2;

Result<> check_may_replay(const Call& call) {
  return check_admin(call.api.manager.view().cluster(), call.caller,
                     "replay the history, which shows everyone's jobs");
}

HttpResponse what_if_response(Result<ChildResult> ended) {
  if (ended && ended->status == 0) return {.body = std::move(ended->output)};
  if (ended && ended->status == kWhatIfRefusedStatus) {
    const Result<Json> error = parse_json(ended->output);
    if (error) return error_response(error_from_json(*error));
  }
  const std::string why = ended ? compose("it ended with status {}: {}", ended->status,
                                          printable(ended->output.substr(0, kKiB)))
                                : ended.error().cause;
  log_warning("a replay failed: " + why);
  return error_response({.code = ErrorCode::kSystem,
                         .cause = "the replay failed: " + why,
                         .remedy = "try a shorter span, or use `heddle sim --history`, which has "
                                   "no limit on time or memory"});
}

}  // namespace

Handled get_config(Call& call) {
  TRY(check_admin(call.api.manager.view().cluster(), call.caller, "read the config"));
  const ConfigText config = TRY(call.api.config_text());
  return call.answer({{"path", text_or_null(config.path)}, {"toml", config.toml}});
}

Handled get_history(Call& call) {
  const std::string since = call.query.text("since");
  TRY(call.query.finish());
  TRY(check_may_replay(call));
  const Result<Duration> span = since.empty() ? Result<Duration>(kUsualHistorySpan)
                                              : as_duration(Duration(1))(bytes_to_json(since));
  if (!span) return fail(inside("since", span.error()));
  const Time now = call.api.loop.now();
  const HistoryFrame frame =
      history_frame(call.api.manager.view(), std::max(now - *span, Time()), now);
  call.respond({.body = record::write(frame) + "\n"});
  return nullptr;
}

Handled get_history_jobs(Call& call) {
  constexpr std::int64_t kLatest = std::numeric_limits<std::int64_t>::max();
  const Time from(Duration(call.query.number("from_ms", 0, kLatest).value_or(0)));
  const Time to(Duration(call.query.number("to_ms", 0, kLatest).value_or(kLatest)));
  const std::string cursor = call.query.text("cursor");
  TRY(call.query.finish());
  TRY(check_may_replay(call));
  const Manager& manager = call.api.manager;
  const HistoryPage page =
      TRY(read_history_page(manager.store(), manager.view().cluster(), from, to, cursor,
                            std::bind_front(&UserDirectory::with_names, call.api.auth.users)));
  call.respond({.body = record::write(page) + "\n"});
  return nullptr;
}

Handled run_what_if(Call& call) {
  TRY(check_may_replay(call));
  if (call.api.what_ifs.use_count() > kMostWhatIfsAtOnce) {
    return unavailable(compose("{} replays are under way, which is the limit", kMostWhatIfsAtOnce),
                       "try again when one is through");
  }
  return run_child(call.api.loop,
                   {TRY(client_program()), std::string(kWhatIfFlag), call.api.folder},
                   kWhatIfTimeLimit,
                   [respond = call.respond, place = call.api.what_ifs](Result<ChildResult> ended) {
                     respond(what_if_response(std::move(ended)));
                   },
                   {.input = call.request.body, .most_output = kMostWhatIfAnswerBytes});
}

}  // namespace heddle
