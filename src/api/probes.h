#pragma once

// What machines ask: health and metrics. Only the metrics need a token, and only over HTTPS.

#include <cstdint>
#include <string>
#include <string_view>

#include "api/api.h"

namespace heddle {

constexpr std::string_view kHealthRoute = "/api/v1/health";
constexpr std::string_view kMetricsRoute = "/metrics";

enum class Probe : std::uint8_t {
  kMetrics,
  kLive,    // Its event loop turns.
  kReady,   // A change that is sent here can be stored.
  kLeader,  // The same, and it is this process that stores it.
};

bool is_probe(const HttpRequest& request);
// Checks Host and Origin too.
Result<Probe> read_probe(const HttpRequest& request);
HttpResponse health_response(bool is_healthy);
HttpResponse metrics_response(std::string page);

// For the leader.
Result<HttpResponse> answer_probe(const Api& api, const HttpRequest& request);

}  // namespace heddle
