#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "core/model/etcd_settings.h"
#include "net/grpc/rpc.h"
#include "store/etcd/proto/etcd.pb.h"

namespace heddle::etcd {

constexpr std::string_view kRead = "/etcdserverpb.KV/Range";
constexpr std::string_view kTransact = "/etcdserverpb.KV/Txn";
constexpr std::string_view kCompact = "/etcdserverpb.KV/Compact";
constexpr std::string_view kGrant = "/etcdserverpb.Lease/LeaseGrant";
constexpr std::string_view kRenew = "/etcdserverpb.Lease/LeaseKeepAlive";
constexpr std::string_view kRevoke = "/etcdserverpb.Lease/LeaseRevoke";

pb::Range range_of(std::string key, std::string end = {});

// The members of one etcd cluster. It keeps to one until that fails. Any thread may call it.
class Client {
 public:
  using Message = google::protobuf::MessageLite;

  static Result<std::unique_ptr<Client>> open(const EtcdSettings& settings);

  // One try at one member. After kUnavailable the request may still take effect.
  template <class Answer>
  Result<Answer> try_once(std::string_view method, const Message& request, Duration timeout) {
    Answer answer;
    TRY(exchange(method, request, answer, timeout));
    return answer;
  }

  // For a request that is safe to repeat: tries each member in turn.
  template <class Answer>
  Result<Answer> ask(std::string_view method, const Message& request) {
    for (std::size_t tries = 1;; ++tries) {
      Result<Answer> answer = try_once<Answer>(method, request, patience(tries));
      if (answer || tries > members_.size() || !is_members_own(answer.error())) return answer;
    }
  }

  [[nodiscard]] const EtcdSettings& settings() const { return settings_; }
  [[nodiscard]] std::string key(std::string_view name) const;
  // For errors about what is stored.
  [[nodiscard]] std::string place() const;

 private:
  static bool is_members_own(const Error& error);
  [[nodiscard]] Duration patience(std::size_t tries) const;
  Result<> exchange(std::string_view method, const Message& request, Message& answer,
                    Duration timeout);

  EtcdSettings settings_;
  std::vector<std::unique_ptr<rpc::Channel>> members_;
  std::atomic<std::size_t> current_ = 0;
};

}  // namespace heddle::etcd
