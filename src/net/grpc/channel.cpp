#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <thread>

#include "net/grpc/call.h"
#include "net/grpc/rpc.h"
#include "net/grpc/runtime.h"
#include "net/grpc/status.h"
#include "os/process.h"

namespace heddle::rpc {
namespace {

constexpr auto kChannelSettings = std::to_array<Setting>({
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
    // A small compressed message could unpack to any size.
    {GRPC_COMPRESSION_CHANNEL_ENABLED_ALGORITHMS_BITSET, 1 << GRPC_COMPRESS_NONE},
});

// All clients' streams share it. It and its thread stay until the process ends.
grpc::CompletionQueue& client_queue() {
  static grpc::CompletionQueue* const queue = [] {
    auto* const made = new grpc::CompletionQueue;
    std::thread(run_completions, std::ref(*made)).detach();
    return made;
  }();
  return *queue;
}

class ClientCall final : public Call {
 public:
  explicit ClientCall(EventLoop& loop) : Call(loop) {}

  void start(const std::shared_ptr<grpc::Channel>& channel, const std::string& method,
             const std::string& address) {
    const std::lock_guard lock(mutex);
    stream_ = grpc::GenericStub(channel).PrepareCall(&*context_, method, &client_queue());
    stream_->StartCall(make_write_tag());
    stream_->ReadInitialMetadata(make_tag());
    stream_->Finish(&status_,
                    make_tag([this, address] { close(result_of(status_, *context_, address)); }));
  }

 private:
  void start_read(grpc::ByteBuffer& message, Completion* tag) override {
    stream_->Read(&message, tag);
  }
  void start_write(const grpc::ByteBuffer& message, Completion* tag) override {
    stream_->Write(message, tag);
  }
  void start_finish(const Result<>& /*status*/) override {
    ensure(false, "only a server finishes a call");
  }
  void cancel() override { context_->TryCancel(); }
  void release() override {
    stream_.reset();
    context_.reset();
  }

  std::optional<grpc::ClientContext> context_{std::in_place};
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::Status status_;
};

std::shared_ptr<grpc::ChannelCredentials> client_credentials(const std::optional<Tls>& tls) {
  if (!tls) return grpc::InsecureChannelCredentials();
  // Given an empty authority, gRPC would trust all of the system's.
  return grpc::SslCredentials({.pem_root_certs = tls->authority + "\n",
                               .pem_private_key = tls->key,
                               .pem_cert_chain = tls->certificate});
}

}  // namespace

Channel::Channel(std::string address, const std::optional<Tls>& tls)
    : address_(std::move(address)) {
  const SignalBlock block;
  start_grpc();
  grpc::ChannelArguments arguments;
  for (const auto& [key, value] : kSettingsOfBothEnds) arguments.SetInt(key, value);
  for (const auto& [key, value] : kChannelSettings) arguments.SetInt(key, value);
  if (tls && !tls->server_name.empty()) arguments.SetSslTargetNameOverride(tls->server_name);
  // The scheme keeps a host called "unix" a host.
  channel_ = grpc::CreateCustomChannel("dns:///" + address_, client_credentials(tls), arguments);
}

std::shared_ptr<Stream> Channel::stream(EventLoop& loop, std::string_view method) const {
  const SignalBlock block;
  const auto made = std::make_shared<ClientCall>(loop);
  made->start(channel_, std::string(method), address_);
  return made->hand_out();
}

Result<> Channel::call(Duration timeout,
                       const std::function<grpc::Status(grpc::ClientContext*)>& invoke) const {
  const SignalBlock block;
  grpc::ClientContext context;
  context.set_deadline(deadline_after(timeout));
  const grpc::Status status = invoke(&context);
  return result_of(status, context, address_);
}

}  // namespace heddle::rpc
