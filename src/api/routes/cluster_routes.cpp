#include <nlohmann/json.hpp>

#include "api/routes/routes.h"
#include "api/views/views.h"
#include "codec/json_values.h"
#include "core/lifecycle/access.h"

namespace heddle {

Handled get_status(Call& call) {
  const Api& api = call.api;
  const Headcount count = api.manager.view().headcount();
  Json jobs{{"pending", count.pending_jobs}, {"running", count.running_jobs}};
  std::optional<Error> failure = api.manager.store_failure();
  if (const Result<> room = api.manager.store().check_room(); !room) failure = room.error();
  const LogAggregation& aggregation = api.log_aggregation;
  Json status = daemon_view(api.folder, api.started);
  status.update({
      {"role", api.agents_address.empty() ? "up" : "leader"},
      {"leader", text_or_null(api.agents_address)},
      {"managers", managers_view(api.managers)},
      {"endpoints",
       {{"http", api.http_url},
        {"yarn", api.yarn_address},
        {"socket", api.socket_path},
        {"https", text_or_null(api.https_url)},
        {"agents", text_or_null(api.agents_address)}}},
      {"jobs", std::move(jobs)},
      {"nodes", api.manager.view().nodes().size()},
      {"yarn_max_attempts", api.yarn_max_attempts},
      {"yarn_principal", text_or_null(api.yarn_principal())},
      {"log_aggregation",
       aggregation.folder.empty()
           ? Json()
           : Json{{"folder", bytes_to_json(aggregation.folder)}, {"suffix", aggregation.suffix}}},
      {"store_error", failure ? Json(describe(*failure)) : Json()},
      {"store_warning", or_null(api.manager.store().warning(), describe)},
      {"enforcement", api.enforcement ? enforcement_view(api.enforcement()) : Json()},
  });
  return call.answer(status);
}

Handled get_queues(Call& call) {
  return call.answer({{"queues", queues_view(call.api.manager.view(), call.api.loop.now())}});
}

Handled reload_config(Call& call) {
  TRY(check_admin(call.api.manager.view().cluster(), call.caller, "reload the config"));
  const Reloaded done = TRY(call.api.reload(call.caller));
  return call.answer(reloaded_view(done.path, done.warnings));
}

}  // namespace heddle
