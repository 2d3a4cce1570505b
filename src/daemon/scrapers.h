#pragma once

#include <set>
#include <string>

#include "net/http/http.h"

namespace heddle {

// The tokens with which this manager's metrics have been read. Only a leader can check a token, and
// the metrics matter most while none leads, so its last word on each stands in for it then.
class Scrapers {
 public:
  // Takes the status of a leader's answer to a request with this token.
  void learn(const std::string& authorization, unsigned status);
  [[nodiscard]] bool knows(const std::string& authorization) const;
  // Wraps the leader's own handler. This must outlive the result.
  [[nodiscard]] HttpHandler learning_from(HttpHandler leader);

 private:
  std::set<std::string> fingerprints_;
};

}  // namespace heddle
