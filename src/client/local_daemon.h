#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "client/http_client.h"

namespace heddle {

// The daemon on a state folder, as a client sees it.
class LocalDaemon {
 public:
  explicit LocalDaemon(std::string folder = {}) : folder_(std::move(folder)) {}

  [[nodiscard]] const std::string& folder() const { return folder_; }
  Result<std::unique_ptr<HttpConnection>> connect();

  // Waits for as long as the daemon shows signs of life, since an answer may take any time. The
  // kernel takes connections even for one that is frozen, so it is asked for its health meanwhile.
  // If that goes unanswered, this says so on standard error, and gives up after `silence_limit`.
  Result<HttpResponse> receive(HttpConnection& connection, std::optional<Duration> silence_limit);
  // Whether the last call gave up for that reason.
  [[nodiscard]] bool is_frozen() const { return is_frozen_; }

 private:
  bool shows_life(std::unique_ptr<HttpConnection>& probe);
  [[nodiscard]] Error frozen() const;

  std::string folder_;
  pid_t pid_ = 0;  // 0 if it is not known.
  bool is_frozen_ = false;
};

}  // namespace heddle
