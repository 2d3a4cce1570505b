#pragma once

#include <cstdint>
#include <optional>

#include "base/error.h"
#include "store/etcd/etcd_client.h"

namespace heddle::etcd {

// Has etcd drop old values, which would otherwise fill its quota and stop the cluster. etcd can do
// that only for all of its keys at once, so by default this holds back if any are another's.
class Compactor {
 public:
  explicit Compactor(Client& client) : client_(client) {}

  // Nothing before this revision is needed any longer.
  void release(std::int64_t revision);
  // Call now and then. It tries again a while after a failure.
  void catch_up();
  // Why etcd's history keeps growing, if it does.
  [[nodiscard]] const std::optional<Error>& problem() const { return problem_; }

 private:
  Result<> compact();
  Result<bool> has_others_keys();

  Client& client_;
  std::int64_t released_ = 0;
  std::optional<Duration> due_;  // By the machine's uptime.
  std::optional<Error> problem_;
};

}  // namespace heddle::etcd
