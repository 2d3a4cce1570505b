#include "daemon/scrapers.h"

#include <utility>

#include "api/probes.h"
#include "auth/authentication.h"
#include "net/tls/certificates.h"

namespace heddle {

void Scrapers::learn(const std::string& authorization, unsigned status) {
  const Result<std::string> fingerprint = tls::fingerprint(authorization);
  if (!fingerprint) return;
  if (status == HttpResponse().status) {
    if (fingerprints_.size() >= kMaxTokens) fingerprints_.clear();
    fingerprints_.insert(*fingerprint);
  } else if (status != status_of(ErrorCode::kUnavailable)) {
    fingerprints_.erase(*fingerprint);
  }
}

bool Scrapers::knows(const std::string& authorization) const {
  return fingerprints_.contains(tls::fingerprint(authorization).value_or(""));
}

HttpHandler Scrapers::learning_from(HttpHandler leader) {
  return [this, leader = std::move(leader)](const HttpRequest& request, const Respond& respond) {
    if (!is_probe(request) || request.path != kMetricsRoute ||
        bearer_token(request.authorization).empty()) {
      return leader(request, respond);
    }
    return leader(request, [this, respond, shown = request.authorization](HttpResponse response) {
      learn(shown, response.status);
      respond(std::move(response));
    });
  };
}

}  // namespace heddle
