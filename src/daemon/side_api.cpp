#include "daemon/side_api.h"

#include <nlohmann/json.hpp>

#include "api/views/views.h"
#include "core/lifecycle/access.h"

namespace heddle {

bool answer_on_the_side(const SideApi& side, const HttpRequest& request, const Respond& respond) {
  if (!request.peer) return false;
  if (request.method == "GET" && request.path == "/api/v1/status") {
    Json status = daemon_view(side.folder.path(), side.started);
    status["endpoints"]["socket"] = side.folder.socket();
    status.update(side.status(), /*merge_objects=*/true);
    respond(json_response(status));
    return true;
  }
  if (request.method != "POST" || request.path != "/api/v1/reload") return false;
  const auto reload = [&]() -> Result<Json> {
    TRY(check_admin({.daemon_uid = ::geteuid()}, *request.peer, "reload the config"));
    const Reloaded done = TRY(side.reload());
    return reloaded_view(done.path, done.warnings);
  };
  respond(json_or_error(reload()));
  return true;
}

}  // namespace heddle
