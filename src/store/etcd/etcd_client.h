#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "core/model/etcd_settings.h"
#include "store/etcd/proto/etcd.pb.h"

namespace heddle::etcd {

pb::Range range_of(std::string key, std::string end = {});

// The members of one etcd cluster. It keeps to one until that fails. Any thread may call it.
class Client {
 public:
  static Result<std::unique_ptr<Client>> open(const EtcdSettings& settings);
  ~Client();

  // With a timeout, each makes one try at one member, and after kUnavailable the request may still
  // take effect. With none it tries each member in turn, so the request must be safe to repeat.
  using Timeout = std::optional<Duration>;
  Result<pb::Found> read(const pb::Range& range, Timeout timeout = {});
  Result<pb::Verdict> transact(const pb::Transaction& transaction, Timeout timeout = {});
  Result<pb::Found> compact(std::int64_t revision, Timeout timeout);
  Result<pb::Lease> grant_lease(Duration length);
  Result<pb::Lease> renew_lease(std::int64_t id, Timeout timeout);
  Result<pb::Lease> revoke_lease(std::int64_t id, Timeout timeout);

  [[nodiscard]] const EtcdSettings& settings() const { return settings_; }
  [[nodiscard]] std::string key(std::string_view name) const;
  // For errors about what is stored.
  [[nodiscard]] std::string place() const;

 private:
  struct Member;

  explicit Client(EtcdSettings settings);

  // `method` is a member function of `Stub`.
  template <class Stub, class Answer>
  Result<Answer> call(auto method, const auto& request, Timeout timeout);
  [[nodiscard]] Duration patience(std::size_t tries) const;

  EtcdSettings settings_;
  std::vector<std::unique_ptr<Member>> members_;
  std::atomic<std::size_t> current_ = 0;
};

}  // namespace heddle::etcd
