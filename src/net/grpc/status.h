#pragma once

// How a call ends. An Error travels whole in a trailer, beside the nearest status of gRPC's own.

#include <string>

#include "base/error.h"

namespace grpc {
class ClientContext;
class ServerContext;
class Status;
}  // namespace grpc

namespace heddle::rpc {

// Adds the trailer to the context.
grpc::Status status_for(const Result<>& result, grpc::ServerContext& context);

// `address` is the place of an error that is not a heddle server's own.
Result<> result_of(const grpc::Status& status, const grpc::ClientContext& context,
                   const std::string& address);

}  // namespace heddle::rpc
