#include "net/grpc/core.h"

#include <grpc/byte_buffer_reader.h>
#include <grpc/support/log.h>
#include <openssl/crypto.h>

#include <memory>
#include <thread>

#include "os/log.h"
#include "os/signal_block.h"

namespace heddle::rpc {
namespace {

thread_local std::string last_complaint;

void note_complaint(gpr_log_func_args* line) {
  last_complaint = line->message;
  // gRPC aborts after such a line.
  if (last_complaint.starts_with("assertion failed")) log_warning("gRPC: " + last_complaint);
}

[[noreturn]] void serve_queue(grpc_completion_queue* queue) {
  const gpr_timespec never = GRPC(gpr_inf_future)(GPR_CLOCK_MONOTONIC);
  while (true) {
    const grpc_event event = GRPC(grpc_completion_queue_next)(queue, never, nullptr);
    if (event.type != GRPC_OP_COMPLETE) continue;
    const std::unique_ptr<Completion> completion(static_cast<Completion*>(event.tag));
    (*completion)(event.success != 0);
  }
}

grpc_completion_queue* start_queue() {
  const SignalBlock block;
  // gRPC's threads may be inside OpenSSL while the process exits.
  GRPC(OPENSSL_init_crypto)(OPENSSL_INIT_NO_ATEXIT, nullptr);
  GRPC(gpr_set_log_function)(&note_complaint);
  GRPC(grpc_init)();
  // Without one channel that stays, gRPC would end and restart its threads with the others.
  // This one never connects.
  grpc_channel_credentials* const plain = GRPC(grpc_insecure_credentials_create)();
  [[maybe_unused]] static grpc_channel* volatile anchor =
      GRPC(grpc_channel_create)("ipv4:127.0.0.1:0", plain, nullptr);
  GRPC(grpc_channel_credentials_release)(plain);

  grpc_completion_queue* const queue = GRPC(grpc_completion_queue_create_for_next)(nullptr);
  std::thread(serve_queue, queue).detach();
  return queue;
}

}  // namespace

const Library& library() {
  static const Library grpc("libgrpc.so.29");
  return grpc;
}

Result<> start_grpc() {
  TRY(library().check());
  shared_queue();
  return {};
}

grpc_completion_queue* shared_queue() {
  static grpc_completion_queue* const queue = start_queue();
  return queue;
}

std::string take_complaint() { return std::exchange(last_complaint, {}); }

std::vector<grpc_arg> arguments_with(std::initializer_list<std::pair<const char*, int>> numbers) {
  std::vector<std::pair<const char*, int>> all = {
      {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMaxMessageBytes},
      {GRPC_ARG_MAX_SEND_MESSAGE_LENGTH, kMaxMessageBytes},
      {GRPC_ARG_ENABLE_CHANNELZ, 0},
      // A small compressed message could unpack to any size.
      {GRPC_COMPRESSION_CHANNEL_ENABLED_ALGORITHMS_BITSET, 1 << GRPC_COMPRESS_NONE},
      {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0}};
  all.insert(all.end(), numbers);
  std::vector<grpc_arg> arguments;
  arguments.reserve(all.size());
  for (const auto& [key, number] : all) {
    arguments.push_back(
        {.type = GRPC_ARG_INTEGER, .key = const_cast<char*>(key), .value = {.integer = number}});
  }
  return arguments;
}

grpc_slice slice_over(std::string_view bytes) {
  return GRPC(grpc_slice_from_static_buffer)(bytes.data(), bytes.size());
}

std::string_view bytes_of(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

Buffer::Buffer(std::string_view bytes) {
  grpc_slice copy = GRPC(grpc_slice_from_copied_buffer)(bytes.data(), bytes.size());
  buffer_ = GRPC(grpc_raw_byte_buffer_create)(&copy, 1);
  GRPC(grpc_slice_unref)(copy);
}

Buffer::~Buffer() {
  if (buffer_ != nullptr) GRPC(grpc_byte_buffer_destroy)(buffer_);
}

grpc_op Buffer::send() const {
  return {.op = GRPC_OP_SEND_MESSAGE, .data = {.send_message = {buffer_}}};
}

grpc_op Buffer::receive() {
  return {.op = GRPC_OP_RECV_MESSAGE, .data = {.recv_message = {&buffer_}}};
}

std::optional<std::string> Buffer::bytes() const {
  grpc_byte_buffer_reader reader;
  if (buffer_ == nullptr || GRPC(grpc_byte_buffer_reader_init)(&reader, buffer_) == 0) {
    return std::nullopt;
  }
  std::string whole;
  whole.reserve(GRPC(grpc_byte_buffer_length)(buffer_));
  grpc_slice* piece = nullptr;
  while (GRPC(grpc_byte_buffer_reader_peek)(&reader, &piece) != 0) whole += bytes_of(*piece);
  GRPC(grpc_byte_buffer_reader_destroy)(&reader);
  return whole;
}

Metadata::~Metadata() { GRPC(grpc_metadata_array_destroy)(&array); }

}  // namespace heddle::rpc
