#pragma once

// gRPC's C API, as the other files of this folder use it.

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/units.h"
#include "os/library.h"

// Looks the function up once.
#define GRPC(function)                                                   \
  ([] {                                                                  \
    static auto* const found = FROM(::heddle::rpc::library(), function); \
    return found;                                                        \
  }())

namespace heddle::rpc {

constexpr int kMaxMessageBytes = 64 * kMiB;

const Library& library();
// Call before anything else. gRPC then stays until the process ends. It may add a thread during any
// call that does work, so make those under a SignalBlock.
Result<> start_grpc();

// Every tag on this queue is a Completion made with new. One thread calls and deletes them.
using Completion = std::function<void(bool succeeded)>;
grpc_completion_queue* shared_queue();

// What gRPC last logged on this thread. For some failures it gives no other reason.
std::string take_complaint();

// The settings of both ends, and these.
std::vector<grpc_arg> arguments_with(std::initializer_list<std::pair<const char*, int>> numbers);

// It points into `bytes`, and needs no release.
grpc_slice slice_over(std::string_view bytes);
std::string_view bytes_of(const grpc_slice& slice);

// Owns one message.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::string_view bytes);
  Buffer(const Buffer&) = delete;
  ~Buffer();

  [[nodiscard]] grpc_op send() const;
  [[nodiscard]] grpc_op receive();
  // Nothing if the peer had no more to send.
  [[nodiscard]] std::optional<std::string> bytes() const;

 private:
  grpc_byte_buffer* buffer_ = nullptr;
};

// Owns the headers or trailers that a peer sent.
struct Metadata {
  Metadata() = default;
  Metadata(const Metadata&) = delete;
  ~Metadata();

  grpc_metadata_array array{};
};

}  // namespace heddle::rpc
