#pragma once

// Finds a request's route in a table. In a route's path, "{}" stands for any one step, a name in
// braces such as "{id}" for a whole number, and "..." for all the steps that remain.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace heddle {

using PathSteps = std::span<const std::string_view>;

// The steps that stand in for the pattern's braces. Nothing if the steps do not match.
std::optional<std::vector<std::string_view>> match_path(std::string_view pattern, PathSteps steps);

template <class Route>
struct FoundRoute {
  const Route& route;
  std::vector<std::string_view> arguments;
};

// The first of the routes that is eligible, and whose `path` matches.
template <class Routes, class Route = typename Routes::value_type>
std::optional<FoundRoute<Route>> find_route(const Routes& routes, PathSteps steps,
                                            auto is_eligible) {
  for (const Route& route : routes) {
    if (!is_eligible(route)) continue;
    if (auto arguments = match_path(route.path, steps)) {
      return FoundRoute<Route>{.route = route, .arguments = *std::move(arguments)};
    }
  }
  return std::nullopt;
}

// `page` is the page of the docs that lists the routes.
Error no_route(std::string_view asked, std::string_view page);

}  // namespace heddle
