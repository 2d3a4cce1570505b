#pragma once

#include <optional>

#include "net/http/http.h"

namespace heddle::yarn {

// Keeps other sites' pages from using an application's pages through a viewer's browser. Returns
// the answer to give in place of the application's, if there is one.
std::optional<HttpResponse> turn_away_other_sites(const HttpRequest& request);

}  // namespace heddle::yarn
