#include "net/grpc/runtime.h"

#include <grpc/support/log.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/create_channel.h>
#include <openssl/crypto.h>

#include <memory>

#include "os/log.h"

namespace heddle::rpc {
namespace {

thread_local std::string last_complaint;

void note_complaint(gpr_log_func_args* line) {
  last_complaint = line->message;
  // gRPC aborts after such a line.
  if (last_complaint.starts_with("assertion failed")) log_warning("gRPC: " + last_complaint);
}

}  // namespace

const std::array<Setting, 4> kSettingsOfBothEnds = {{
    {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMaxMessageBytes},
    {GRPC_ARG_MAX_SEND_MESSAGE_LENGTH, kMaxMessageBytes},
    {GRPC_ARG_ENABLE_CHANNELZ, 0},
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
}};

void start_grpc() {
  // Without one channel that stays, gRPC would end and restart its threads with the others.
  // This one never connects.
  [[maybe_unused]] static const auto* volatile anchor = [] {
    // gRPC's threads may be inside OpenSSL while the process exits.
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
    gpr_set_log_function(&note_complaint);
    return new auto(grpc::CreateChannel("ipv4:127.0.0.1:0", grpc::InsecureChannelCredentials()));
  }();
}

std::string take_complaint() { return std::exchange(last_complaint, {}); }

gpr_timespec deadline_after(Duration delay) {
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_millis(delay.count(), GPR_TIMESPAN));
}

void run_completions(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool succeeded = false;
  while (queue.Next(&tag, &succeeded)) {
    const std::unique_ptr<Completion> completion(static_cast<Completion*>(tag));
    (*completion)(succeeded);
  }
}

}  // namespace heddle::rpc
