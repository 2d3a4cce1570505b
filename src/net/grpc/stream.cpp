#include "net/grpc/stream.h"

#include <grpc/support/alloc.h>

#include <list>
#include <mutex>

#include "base/text.h"
#include "net/grpc/status.h"
#include "os/mailbox.h"
#include "os/signal_block.h"

namespace heddle::rpc {
namespace {

constexpr std::size_t kMaxUnreadBytes = kMaxMessageBytes;
constexpr std::size_t kBytesPerQueuedMessage = 64;

// What a stream's owner, on the loop, shares with the queue's thread. That thread does the writing,
// so that a finished call goes on without its owner or the loop.
class Call : public std::enable_shared_from_this<Call> {
 public:
  Call(EventLoop& loop, grpc_call* call) : call_(call), mailbox_(loop) {}

  void start_client(std::shared_ptr<grpc_channel> channel, std::string address) {
    const std::lock_guard lock(mutex_);
    channel_ = std::move(channel);
    start({.op = GRPC_OP_SEND_INITIAL_METADATA}, [] {});
    const auto headers = std::make_shared<Metadata>();
    start(
        {.op = GRPC_OP_RECV_INITIAL_METADATA, .data = {.recv_initial_metadata = {&headers->array}}},
        [headers] {});
    const auto status = std::make_shared<ReceivedStatus>();
    start(status->receive(),
          [this, status, address = std::move(address)] { close(status->result(address)); });
  }

  void start_server() {
    const std::lock_guard lock(mutex_);
    start({.op = GRPC_OP_SEND_INITIAL_METADATA}, [] {});
    start({.op = GRPC_OP_RECV_CLOSE_ON_SERVER, .data = {.recv_close_on_server = {&cancelled_}}},
          [this] {
            is_read_out_ = true;
            close(is_status_sent_ ? *farewell_
                                  : Result<>(fail({.code = ErrorCode::kUnavailable,
                                                   .cause = "the peer has gone"})));
          });
  }

  void listen(Stream::Listeners listeners) {
    const std::lock_guard lock(mutex_);
    listeners_ = std::make_shared<Stream::Listeners>(std::move(listeners));
    advance();
  }

  void send(std::string message) {
    const std::lock_guard lock(mutex_);
    if (end_ || farewell_) return;
    if (unread_bytes_ > kMaxUnreadBytes) {
      close(
          fail({.code = ErrorCode::kUnavailable,
                .cause = compose("the peer has left over {} unread", format_size(kMaxUnreadBytes)),
                .remedy = "check its load, and the network to it"}));
      GRPC(grpc_call_cancel)(call_, nullptr);
      return;
    }
    unread_bytes_ += message.size() + kBytesPerQueuedMessage;
    unsent_.push_back(std::move(message));
    advance();
  }

  void finish(const Result<>& status) {
    const std::lock_guard lock(mutex_);
    ensure(channel_ == nullptr, "only a server finishes a call");
    if (end_ || farewell_) return;
    farewell_ = status;
    advance();
  }

  void drop() {
    const SignalBlock block;
    std::shared_ptr<Stream::Listeners> listeners;  // They may own anything, so they go unlocked.
    const std::lock_guard lock(mutex_);
    listeners.swap(listeners_);
    mailbox_.reset();
    is_read_out_ = true;
    if (call_ != nullptr && !farewell_) GRPC(grpc_call_cancel)(call_, nullptr);
    advance();
  }

 private:
  // `done` is called with the lock held.
  void start(const grpc_op& operation, std::function<void()> done) {
    const SignalBlock block;
    ++operations_;
    auto* const tag = new Completion([self = shared_from_this(), done = std::move(done)](bool) {
      const std::lock_guard lock(self->mutex_);
      --self->operations_;
      done();
      self->advance();
    });
    const grpc_call_error problem = GRPC(grpc_call_start_batch)(call_, &operation, 1, tag, nullptr);
    ensure(problem == GRPC_CALL_OK, "gRPC takes a call's operations");
  }

  void close(Result<> end) {
    if (!end_) end_ = std::move(end);
    unsent_.clear();
  }

  // Starts whatever can start.
  void advance() {
    if (!end_ && !is_writing_) write();
    if (listeners_ && !is_reading_ && !is_read_out_) read();
    if (!end_ || !is_read_out_) return;
    // A server cannot shut down while a call is held, so this does not wait for the owner.
    if (operations_ == 0 && call_ != nullptr) GRPC(grpc_call_unref)(std::exchange(call_, nullptr));
    if (listeners_ && !is_reading_ && !std::exchange(is_end_posted_, true)) {
      mailbox_->post([self = shared_from_this()] { self->deliver_end(); });
    }
  }

  void write() {
    if (!unsent_.empty()) {
      is_writing_ = true;
      const auto buffer = std::make_shared<Buffer>(unsent_.front());
      unread_bytes_ -= unsent_.front().size() + kBytesPerQueuedMessage;
      unsent_.pop_front();
      start(buffer->send(), [this, buffer] { is_writing_ = false; });
    } else if (farewell_ && !std::exchange(is_status_sent_, true)) {
      const auto status = std::make_shared<SentStatus>(*farewell_);
      start(status->send(), [status] {});
    }
  }

  void read() {
    is_reading_ = true;
    const auto buffer = std::make_shared<Buffer>();
    start(buffer->receive(), [this, buffer] {
      std::optional<std::string> message = buffer->bytes();
      if (message && mailbox_) {
        mailbox_->post(
            [self = shared_from_this(), message = *std::move(message)] { self->deliver(message); });
      } else {
        is_reading_ = false;
        is_read_out_ = true;
      }
    });
  }

  // These two run on the loop, which alone changes `listeners_` and `farewell_`.
  void deliver(std::string_view message) {
    const auto listeners = listeners_;
    if (!farewell_ && listeners->on_message) listeners->on_message(message);
    const std::lock_guard lock(mutex_);
    is_reading_ = false;
    advance();
  }

  void deliver_end() {
    std::unique_lock lock(mutex_);
    const auto listeners = std::exchange(listeners_, nullptr);
    mailbox_.reset();
    lock.unlock();
    if (listeners->on_end) listeners->on_end(*end_);
  }

  std::mutex mutex_;
  grpc_call* call_;
  std::shared_ptr<grpc_channel> channel_;
  std::optional<Mailbox> mailbox_;
  std::shared_ptr<Stream::Listeners> listeners_;
  std::list<std::string> unsent_;
  std::size_t unread_bytes_ = 0;
  std::optional<Result<>> farewell_;  // What finish() was given.
  std::optional<Result<>> end_;
  int operations_ = 0;
  int cancelled_ = 0;
  bool is_writing_ = false;
  bool is_reading_ = false;  // Until the message has been delivered.
  bool is_read_out_ = false;
  bool is_status_sent_ = false;
  bool is_end_posted_ = false;
};

class CallStream final : public Stream {
 public:
  explicit CallStream(std::shared_ptr<Call> call, std::string certificate = {},
                      std::string host = {})
      : call_(std::move(call)), certificate_(std::move(certificate)), host_(std::move(host)) {}
  ~CallStream() override { call_->drop(); }

  void listen(Listeners listeners) override { call_->listen(std::move(listeners)); }
  void send(std::string message) override { call_->send(std::move(message)); }
  void finish(const Result<>& status) override { call_->finish(status); }
  [[nodiscard]] std::string peer_certificate() const override { return certificate_; }
  [[nodiscard]] std::string peer_host() const override { return host_; }

 private:
  std::shared_ptr<Call> call_;
  std::string certificate_;
  std::string host_;
};

std::string certificate_of_peer(grpc_call* call) {
  grpc_auth_context* const context = GRPC(grpc_call_auth_context)(call);
  if (context == nullptr) return {};
  grpc_auth_property_iterator properties =
      GRPC(grpc_auth_context_find_properties_by_name)(context, GRPC_X509_PEM_CERT_PROPERTY_NAME);
  const grpc_auth_property* const first = GRPC(grpc_auth_property_iterator_next)(&properties);
  std::string certificate = first ? std::string(first->value, first->value_length) : "";
  GRPC(grpc_auth_context_release)(context);
  return certificate;
}

// From "ipv4:10.0.0.1:80" or "ipv6:%5B::1%5D:80".
std::string host_of_peer(grpc_call* call) {
  const std::unique_ptr<char, void (*)(void*)> uri(GRPC(grpc_call_get_peer)(call), GRPC(gpr_free));
  std::string_view host = uri.get();
  host = host.substr(0, host.rfind(':'));
  host.remove_prefix(host.find(':') + 1);
  if (host.starts_with("%5B")) host.remove_prefix(3);
  return std::string(host.substr(0, host.find('%')));
}

}  // namespace

std::unique_ptr<Stream> client_stream(EventLoop& loop, grpc_call* call,
                                      std::shared_ptr<grpc_channel> channel, std::string address) {
  auto shared = std::make_shared<Call>(loop, call);
  shared->start_client(std::move(channel), std::move(address));
  return std::make_unique<CallStream>(std::move(shared));
}

std::unique_ptr<Stream> server_stream(EventLoop& loop, grpc_call* call) {
  const auto shared = std::make_shared<Call>(loop, call);
  auto stream = std::make_unique<CallStream>(shared, certificate_of_peer(call), host_of_peer(call));
  shared->start_server();
  return stream;
}

}  // namespace heddle::rpc
