#pragma once

#include <memory>
#include <string>

#include "net/grpc/core.h"
#include "net/grpc/rpc.h"

namespace heddle::rpc {

// Each takes over a call on the shared queue on which nothing has been done yet.
std::unique_ptr<Stream> client_stream(EventLoop& loop, grpc_call* call,
                                      std::shared_ptr<grpc_channel> channel, std::string address);
std::unique_ptr<Stream> server_stream(EventLoop& loop, grpc_call* call);

}  // namespace heddle::rpc
