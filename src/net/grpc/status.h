#pragma once

// How a call ends. An Error travels whole in a trailer, beside the nearest status of gRPC's own.

#include "net/grpc/core.h"

namespace heddle::rpc {

// Must live until its operation is complete.
class SentStatus {
 public:
  explicit SentStatus(const Result<>& status);
  SentStatus(const SentStatus&) = delete;
  ~SentStatus();

  [[nodiscard]] grpc_op send();

 private:
  grpc_status_code code_ = GRPC_STATUS_OK;
  grpc_slice details_{};
  std::optional<grpc_metadata> trailer_;
};

class ReceivedStatus {
 public:
  ReceivedStatus() = default;
  ReceivedStatus(const ReceivedStatus&) = delete;
  ~ReceivedStatus();

  [[nodiscard]] grpc_op receive();
  // `address` is the place of an error that is not a heddle server's own.
  [[nodiscard]] Result<> result(const std::string& address) const;

 private:
  grpc_status_code code_ = GRPC_STATUS_UNKNOWN;
  grpc_slice details_{};
  Metadata trailers_;
};

}  // namespace heddle::rpc
