#include "net/grpc/call.h"

#include <grpcpp/support/byte_buffer.h>

#include <vector>

#include "base/text.h"
#include "os/process.h"

namespace heddle::rpc {
namespace {

constexpr std::size_t kMaxUnreadBytes = kMaxMessageBytes;
constexpr std::size_t kBytesPerQueuedMessage = 64;

// Nothing if the peer had no more to send.
std::optional<std::string> bytes_of(const grpc::ByteBuffer& message) {
  std::vector<grpc::Slice> pieces;
  if (!message.Valid() || !message.Dump(&pieces).ok()) return std::nullopt;
  std::string whole;
  whole.reserve(message.Length());
  for (const grpc::Slice& piece : pieces) {
    whole.append(reinterpret_cast<const char*>(piece.begin()), piece.size());
  }
  return whole;
}

}  // namespace

std::shared_ptr<Stream> Call::hand_out() {
  return {this, [self = shared_from_this()](const Stream* /*dropped*/) { self->drop(); }};
}

void Call::listen(Listeners listeners) {
  const std::lock_guard lock(mutex);
  if (!mailbox_) mailbox_.emplace(loop_);
  listeners_ = std::make_shared<Listeners>(std::move(listeners));
  advance();
}

void Call::send(std::string message) {
  const std::lock_guard lock(mutex);
  if (end_ || farewell_) return;
  if (unread_bytes_ > kMaxUnreadBytes) {
    close(unavailable(compose("the peer has left over {} unread", format_size(kMaxUnreadBytes)),
                      "check its load, and the network to it"));
    const SignalBlock block;
    cancel();
    return;
  }
  unread_bytes_ += message.size() + kBytesPerQueuedMessage;
  unsent_.push_back(std::move(message));
  advance();
}

void Call::finish(const Result<>& status) {
  const std::lock_guard lock(mutex);
  if (end_ || farewell_) return;
  farewell_ = status;
  advance();
}

Completion* Call::make_tag(std::function<void()> done) {
  ++operations_;
  return new Completion([self = shared_from_this(), done = std::move(done)](bool /*succeeded*/) {
    const std::lock_guard lock(self->mutex);
    --self->operations_;
    done();
    self->advance();
  });
}

Completion* Call::make_write_tag() {
  is_writing_ = true;
  return make_tag([this] { is_writing_ = false; });
}

void Call::close(Result<> end) {
  if (!end_) end_ = std::move(end);
  unsent_.clear();
}

void Call::drop() {
  const SignalBlock block;
  std::shared_ptr<Listeners> listeners;  // They may own anything, so they go unlocked.
  const std::lock_guard lock(mutex);
  listeners.swap(listeners_);
  mailbox_.reset();
  skip_unread();
  if (!end_ && !farewell_) cancel();
  advance();
}

// Starts whatever can start.
void Call::advance() {
  if (!end_ && !is_writing_) write_next();
  if (listeners_ && !is_reading_ && !is_read_out_) read_next();
  if (!end_ || !is_read_out_) return;
  // A server cannot shut down while a call is held, so this does not wait for the owner.
  if (operations_ == 0) release();
  if (listeners_ && !is_reading_ && !std::exchange(is_end_posted_, true)) {
    mailbox_->post([self = shared_from_this()] { self->deliver_end(); });
  }
}

void Call::write_next() {
  if (unsent_.empty() && !farewell_) return;
  const SignalBlock block;
  if (unsent_.empty()) {
    is_writing_ = true;  // For good.
    start_finish(*farewell_);
    return;
  }
  const grpc::Slice bytes(unsent_.front());
  unread_bytes_ -= bytes.size() + kBytesPerQueuedMessage;
  unsent_.pop_front();
  start_write(grpc::ByteBuffer(&bytes, 1), make_write_tag());
}

void Call::read_next() {
  const SignalBlock block;
  is_reading_ = true;
  const auto buffer = std::make_shared<grpc::ByteBuffer>();
  Completion* const tag = make_tag([this, buffer] {
    std::optional<std::string> message = bytes_of(*buffer);
    if (message && mailbox_) {
      mailbox_->post(
          [self = shared_from_this(), message = *std::move(message)] { self->deliver(message); });
    } else {
      is_reading_ = false;
      is_read_out_ = true;
    }
  });
  start_read(*buffer, tag);
}

// These two run on the loop, which alone changes `listeners_` and `farewell_`.
void Call::deliver(std::string_view message) {
  const auto listeners = listeners_;
  if (!farewell_ && listeners->on_message) listeners->on_message(message);
  const std::lock_guard lock(mutex);
  is_reading_ = false;
  advance();
}

void Call::deliver_end() {
  std::unique_lock lock(mutex);
  const auto listeners = std::exchange(listeners_, nullptr);
  mailbox_.reset();
  lock.unlock();
  if (listeners->on_end) listeners->on_end(*end_);
}

}  // namespace heddle::rpc
