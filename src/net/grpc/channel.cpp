#include <array>

#include "base/text.h"
#include "net/grpc/rpc.h"
#include "net/grpc/status.h"
#include "net/grpc/stream.h"
#include "os/signal_block.h"

namespace heddle::rpc {
namespace {

class GrpcChannel final : public Channel {
 public:
  GrpcChannel(grpc_channel* channel, std::string address)
      : channel_(channel, GRPC(grpc_channel_destroy)), address_(std::move(address)) {}

  std::unique_ptr<Stream> stream(EventLoop& loop, std::string_view method) override {
    const SignalBlock block;
    grpc_call* const call =
        make_call(shared_queue(), method, GRPC(gpr_inf_future)(GPR_CLOCK_MONOTONIC));
    return client_stream(loop, call, channel_, address_);
  }

  Result<std::string> call(std::string_view method, std::string_view request,
                           Duration timeout) override {
    const SignalBlock block;
    const std::unique_ptr<grpc_completion_queue, void (*)(grpc_completion_queue*)> queue(
        GRPC(grpc_completion_queue_create_for_pluck)(nullptr), GRPC(grpc_completion_queue_destroy));
    const gpr_timespec deadline =
        GRPC(gpr_time_add)(GRPC(gpr_now)(GPR_CLOCK_MONOTONIC),
                           GRPC(gpr_time_from_millis)(timeout.count(), GPR_TIMESPAN));
    const std::unique_ptr<grpc_call, void (*)(grpc_call*)> call(
        make_call(queue.get(), method, deadline), GRPC(grpc_call_unref));

    const Buffer question(request);
    Buffer answer;
    Metadata headers;
    ReceivedStatus status;
    const std::array<grpc_op, 6> operations = {
        grpc_op{.op = GRPC_OP_SEND_INITIAL_METADATA},
        question.send(),
        grpc_op{.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
        grpc_op{.op = GRPC_OP_RECV_INITIAL_METADATA,
                .data = {.recv_initial_metadata = {&headers.array}}},
        answer.receive(),
        status.receive()};
    const grpc_call_error problem = GRPC(grpc_call_start_batch)(
        call.get(), operations.data(), operations.size(), &status, nullptr);
    ensure(problem == GRPC_CALL_OK, "gRPC takes a call's operations");
    GRPC(grpc_completion_queue_pluck)(queue.get(), &status,
                                      GRPC(gpr_inf_future)(GPR_CLOCK_MONOTONIC), nullptr);

    TRY(status.result(address_));
    if (std::optional<std::string> bytes = answer.bytes()) return *std::move(bytes);
    return fail({.code = ErrorCode::kUnavailable,
                 .place = printable(address_),
                 .cause = "it ended the call without an answer"});
  }

 private:
  grpc_call* make_call(grpc_completion_queue* queue, std::string_view method,
                       gpr_timespec deadline) const {
    const grpc_slice path = GRPC(grpc_slice_from_copied_buffer)(method.data(), method.size());
    grpc_call* const call = GRPC(grpc_channel_create_call)(
        channel_.get(), nullptr, GRPC_PROPAGATE_DEFAULTS, queue, path, nullptr, deadline, nullptr);
    GRPC(grpc_slice_unref)(path);
    return call;
  }

  std::shared_ptr<grpc_channel> channel_;
  std::string address_;
};

grpc_channel_credentials* client_credentials(const std::optional<Tls>& tls) {
  if (!tls) return GRPC(grpc_insecure_credentials_create)();
  grpc_ssl_pem_key_cert_pair identity{tls->key.c_str(), tls->certificate.c_str()};
  return GRPC(grpc_ssl_credentials_create)(
      tls->authority.c_str(), tls->key.empty() ? nullptr : &identity, nullptr, nullptr);
}

}  // namespace

Result<std::unique_ptr<Channel>> Channel::open(const std::string& address,
                                               const std::optional<Tls>& tls) {
  TRY(start_grpc());
  const SignalBlock block;
  std::vector<grpc_arg> arguments = arguments_with({
      {GRPC_ARG_ENABLE_HTTP_PROXY, 0},
      {GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1},
      {GRPC_ARG_ENABLE_RETRIES, 0},
      {GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1},
      {GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000},
      {GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100},
      {GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500},
      {GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 10'000},  // Despite its name, the time to connect in.
      {GRPC_ARG_KEEPALIVE_TIME_MS, 15'000},         // etcd hangs up on pings under 5 s apart.
      {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 15'000},
      {GRPC_ARG_MAX_METADATA_SIZE, kMiB},
  });
  if (tls && !tls->server_name.empty()) {
    arguments.push_back({.type = GRPC_ARG_STRING,
                         .key = const_cast<char*>(GRPC_SSL_TARGET_NAME_OVERRIDE_ARG),
                         .value = {.string = const_cast<char*>(tls->server_name.c_str())}});
  }
  const grpc_channel_args all{arguments.size(), arguments.data()};
  grpc_channel_credentials* const credentials = client_credentials(tls);
  // The scheme keeps a host called "unix" a host.
  grpc_channel* const channel =
      GRPC(grpc_channel_create)(("dns:///" + address).c_str(), credentials, &all);
  GRPC(grpc_channel_credentials_release)(credentials);
  return std::make_unique<GrpcChannel>(channel, address);
}

}  // namespace heddle::rpc
