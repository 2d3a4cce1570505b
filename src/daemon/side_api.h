#pragma once

#include <functional>

#include "api/api.h"
#include "daemon/state_folder.h"

namespace heddle {

// The part of the API that a daemon which does not lead answers for itself.
struct SideApi {
  const StateFolder& folder;
  std::function<Json()> status;  // What it adds to the fields that every daemon has.
  std::function<Result<Reloaded>()> reload;
  Time started = wall_time();
};

// Returns whether the request was one of those. It must come from a known user.
bool answer_on_the_side(const SideApi& side, const HttpRequest& request, const Respond& respond);

}  // namespace heddle
