#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include <thread>

#include "base/text.h"
#include "net/grpc/call.h"
#include "net/grpc/rpc.h"
#include "net/grpc/runtime.h"
#include "net/grpc/status.h"
#include "os/event_loop.h"
#include "os/process.h"

namespace heddle::rpc {
namespace {

constexpr Duration kTimeForLastWords{200};

constexpr auto kServerSettings = std::to_array<Setting>({
    {GRPC_ARG_ALLOW_REUSEPORT, 0},
    {GRPC_ARG_MAX_CONCURRENT_STREAMS, 64},
    {GRPC_ARG_TSI_MAX_FRAME_SIZE, 2048},             // Each connection has a buffer of that size.
    {GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 30'000},  // Thousands may come at once.
    {GRPC_ARG_MAX_CONNECTION_IDLE_MS, 30'000},       // With no call.
    {GRPC_ARG_KEEPALIVE_TIME_MS, 60'000},
    {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 30'000},
    {GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5000},
});

std::string certificate_of_peer(const grpc::ServerContext& context) {
  const auto peer = context.auth_context();
  if (!peer) return {};
  const auto shown = peer->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME);
  return shown.empty() ? "" : std::string(shown.front().data(), shown.front().size());
}

// From "ipv4:10.0.0.1:80" or "ipv6:%5B::1%5D:80".
std::string host_in(std::string_view uri) {
  std::string_view host = uri.substr(0, uri.rfind(':'));
  host.remove_prefix(host.find(':') + 1);
  if (host.starts_with("%5B")) host.remove_prefix(3);
  return std::string(host.substr(0, host.find('%')));
}

Error cannot_listen(const std::string& address, const std::string& complaint) {
  const auto says = [&](std::string_view words) {
    return complaint.find(words) != std::string::npos;
  };
  if (says("Address already in use")) {
    return {.code = ErrorCode::kConflict,
            .place = printable(address),
            .cause = "the port is in use",
            .remedy = "stop what listens on it, or choose another port"};
  }
  constexpr std::string_view kReason = "os_error:\"";
  std::string reason = complaint;
  if (says(kReason)) {
    reason.erase(0, reason.find(kReason) + kReason.size());
    reason = reason.substr(0, reason.find('"'));
  }
  return {.code = ErrorCode::kSystem,
          .place = printable(address),
          .cause = "cannot listen: " + printable(reason),
          .remedy = "check that the address is this machine's, and the key and the certificate"};
}

class ServerCall final : public Call {
 public:
  explicit ServerCall(EventLoop& loop) : Call(loop) {}

  // `on_arrival` is called on the queue's thread, unless the server shuts down first.
  void await(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue,
             Server::Accept on_arrival) {
    const std::lock_guard lock(mutex);
    Completion* const ended = make_tag([this] {
      skip_unread();
      close(outcome_);
    });
    context_->AsyncNotifyWhenDone(ended);
    auto* const arrived =
        new Completion([this, ended, on_arrival = std::move(on_arrival)](bool succeeded) {
          if (succeeded) {
            on_arrival(greet());
          } else {
            delete ended;  // gRPC never completes it for a call that has not begun.
          }
        });
    service.RequestCall(&*context_, &*stream_, &queue, &queue, arrived);
  }

 private:
  IncomingCall greet() {
    const std::lock_guard lock(mutex);
    stream_->SendInitialMetadata(make_tag());
    return {.method = context_->method(),
            .peer_host = host_in(context_->peer()),
            .peer_certificate = certificate_of_peer(*context_),
            .stream = hand_out()};
  }

  void start_read(grpc::ByteBuffer& message, Completion* tag) override {
    stream_->Read(&message, tag);
  }
  void start_write(const grpc::ByteBuffer& message, Completion* tag) override {
    stream_->Write(message, tag);
  }
  void start_finish(const Result<>& status) override {
    outcome_ = status;
    stream_->Finish(status_for(status, *context_), make_tag());
  }
  void cancel() override { context_->TryCancel(); }
  void release() override {
    stream_.reset();
    context_.reset();
  }

  std::optional<grpc::GenericServerContext> context_{std::in_place};
  std::optional<grpc::GenericServerAsyncReaderWriter> stream_{std::in_place, &*context_};
  Result<> outcome_ = fail({.code = ErrorCode::kUnavailable, .cause = "the peer has gone"});
};

std::shared_ptr<grpc::ServerCredentials> server_credentials(const Tls& tls) {
  grpc::SslServerCredentialsOptions options(GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_BUT_DONT_VERIFY);
  options.pem_root_certs = tls.authority;
  options.pem_key_cert_pairs = {{.private_key = tls.key, .cert_chain = tls.certificate}};
  return grpc::SslServerCredentials(options);
}

// Owns gRPC's server, its queue and the thread that runs it, and brings each call to the loop.
class GrpcServer final : public Server {
 public:
  GrpcServer(EventLoop& loop, Accept accept)
      : loop_(loop), mailbox_(loop), accept_(std::move(accept)) {}

  ~GrpcServer() override {
    const SignalBlock block;
    if (server_) server_->Shutdown(deadline_after(kTimeForLastWords));
    queue_->Shutdown();
    thread_.join();
  }

  Result<> start(const std::string& address, const Tls& tls) {
    grpc::ServerBuilder builder;
    for (const auto& [key, value] : kSettingsOfBothEnds) builder.AddChannelArgument(key, value);
    for (const auto& [key, value] : kServerSettings) builder.AddChannelArgument(key, value);
    // A small compressed message could unpack to any size.
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
    builder.AddListeningPort(address, server_credentials(tls), &port_);
    builder.RegisterAsyncGenericService(&service_);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    thread_ = std::thread(run_completions, std::ref(*queue_));
    if (!server_) return fail(cannot_listen(address, take_complaint()));
    await_call();
    return {};
  }

  [[nodiscard]] std::uint16_t port() const override { return static_cast<std::uint16_t>(port_); }

 private:
  void await_call() {
    std::make_shared<ServerCall>(loop_)->await(service_, *queue_, [this](IncomingCall call) {
      mailbox_.post([this, call = std::move(call)]() mutable { accept_(std::move(call)); });
      await_call();
    });
  }

  EventLoop& loop_;
  Mailbox mailbox_;
  Accept accept_;
  int port_ = 0;
  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::thread thread_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::open(EventLoop& loop, const std::string& address,
                                             const Tls& tls, Accept accept) {
  const SignalBlock block;
  start_grpc();
  auto server = std::make_unique<GrpcServer>(loop, std::move(accept));
  TRY(server->start(address, tls));
  return server;
}

}  // namespace heddle::rpc
