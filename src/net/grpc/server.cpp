#include <condition_variable>
#include <deque>
#include <mutex>

#include "base/text.h"
#include "net/grpc/rpc.h"
#include "net/grpc/stream.h"
#include "os/mailbox.h"
#include "os/signal_block.h"

namespace heddle::rpc {
namespace {

constexpr auto kTimeForLastWords = std::chrono::milliseconds(200);

// A call that has come, or is awaited.
struct Arrival {
  Arrival() { GRPC(grpc_call_details_init)(&details); }
  Arrival(const Arrival&) = delete;
  ~Arrival() {
    GRPC(grpc_call_details_destroy)(&details);
    if (call != nullptr) GRPC(grpc_call_unref)(call);
  }

  grpc_call* call = nullptr;
  grpc_call_details details{};
  Metadata headers;
};

class GrpcServer final : public Server {
 public:
  GrpcServer(EventLoop& loop, grpc_server* server, std::uint16_t port, Accept accept)
      : loop_(loop),
        mailbox_(loop),
        server_(server),
        port_(port),
        accept_(std::make_shared<Accept>(std::move(accept))) {
    GRPC(grpc_server_start)(server_);
    const std::lock_guard lock(mutex_);
    await_call();
  }

  ~GrpcServer() override {
    const SignalBlock block;
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    arrivals_.clear();
    GRPC(grpc_server_shutdown_and_notify)(server_, shared_queue(), make_tag([](bool) {}));
    const auto is_quiet = [this] { return tags_ == 0; };
    if (!quiet_.wait_for(lock, kTimeForLastWords, is_quiet)) {
      GRPC(grpc_server_cancel_all_calls)(server_);
      quiet_.wait(lock, is_quiet);
    }
    GRPC(grpc_server_destroy)(server_);
  }

  [[nodiscard]] std::uint16_t port() const override { return port_; }

 private:
  // `done` is called with the lock held, and the destructor waits for it.
  Completion* make_tag(Completion done) {
    ++tags_;
    return new Completion([this, done = std::move(done)](bool succeeded) {
      const std::lock_guard lock(mutex_);
      done(succeeded);
      --tags_;
      quiet_.notify_all();
    });
  }

  void await_call() {
    awaited_ = std::make_unique<Arrival>();
    const grpc_call_error problem = GRPC(grpc_server_request_call)(
        server_, &awaited_->call, &awaited_->details, &awaited_->headers.array, shared_queue(),
        shared_queue(), make_tag([this](bool succeeded) { arrive(succeeded); }));
    ensure(problem == GRPC_CALL_OK, "gRPC takes a request for a call");
  }

  void arrive(bool succeeded) {
    std::unique_ptr<Arrival> arrival = std::move(awaited_);
    if (is_closing_) return;
    if (succeeded) {
      arrivals_.push_back(std::move(arrival));
      mailbox_.post([this] { hand_over(); });
    }
    await_call();
  }

  void hand_over() {
    std::unique_lock lock(mutex_);
    const std::unique_ptr<Arrival> arrival = std::move(arrivals_.front());
    arrivals_.pop_front();
    lock.unlock();
    const std::shared_ptr<Accept> accept = accept_;  // It may drop the server.
    (*accept)(bytes_of(arrival->details.method),
              server_stream(loop_, std::exchange(arrival->call, nullptr)));
  }

  EventLoop& loop_;
  Mailbox mailbox_;
  grpc_server* server_;
  std::uint16_t port_;
  std::shared_ptr<Accept> accept_;

  std::mutex mutex_;
  std::condition_variable quiet_;
  std::unique_ptr<Arrival> awaited_;
  std::deque<std::unique_ptr<Arrival>> arrivals_;
  int tags_ = 0;
  bool is_closing_ = false;
};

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

}  // namespace

Result<std::unique_ptr<Server>> Server::open(EventLoop& loop, const std::string& address,
                                             const Tls& tls, Accept accept) {
  TRY(start_grpc());
  const SignalBlock block;
  std::vector<grpc_arg> arguments = arguments_with({
      {GRPC_ARG_ALLOW_REUSEPORT, 0},
      {GRPC_ARG_MAX_CONCURRENT_STREAMS, 64},
      {GRPC_ARG_TSI_MAX_FRAME_SIZE, 2048},             // Each connection has a buffer of that size.
      {GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 30'000},  // Thousands may come at once.
      {GRPC_ARG_MAX_CONNECTION_IDLE_MS, 30'000},       // With no call.
      {GRPC_ARG_KEEPALIVE_TIME_MS, 60'000},
      {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 30'000},
      {GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5000},
  });
  const grpc_channel_args all{arguments.size(), arguments.data()};
  grpc_server* const server = GRPC(grpc_server_create)(&all, nullptr);
  GRPC(grpc_server_register_completion_queue)(server, shared_queue(), nullptr);

  grpc_ssl_pem_key_cert_pair identity{tls.key.c_str(), tls.certificate.c_str()};
  grpc_server_credentials* const credentials = GRPC(grpc_ssl_server_credentials_create_ex)(
      tls.authority.empty() ? nullptr : tls.authority.c_str(), &identity, 1,
      GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_BUT_DONT_VERIFY, nullptr);
  const int port = GRPC(grpc_server_add_http2_port)(server, address.c_str(), credentials);
  GRPC(grpc_server_credentials_release)(credentials);
  if (port == 0) {
    Error error = cannot_listen(address, take_complaint());
    GRPC(grpc_server_destroy)(server);
    return fail(std::move(error));
  }
  return std::make_unique<GrpcServer>(loop, server, static_cast<std::uint16_t>(port),
                                      std::move(accept));
}

}  // namespace heddle::rpc
