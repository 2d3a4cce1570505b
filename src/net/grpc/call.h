#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "net/grpc/rpc.h"
#include "net/grpc/runtime.h"
#include "os/event_loop.h"

namespace grpc {
class ByteBuffer;
}  // namespace grpc

namespace heddle::rpc {

// A stream's messages on their way between its owner, on the loop, and a queue's thread. That
// thread does the writing, so that a finished call goes on without its owner or the loop. The
// subclasses for a client and for a server hold gRPC's own objects.
class Call : public Stream, public std::enable_shared_from_this<Call> {
 public:
  // The pointer for the owner, which ends the call when it is dropped.
  std::shared_ptr<Stream> hand_out();

  void listen(Listeners listeners) final;
  void send(std::string message) final;
  void finish(const Result<>& status) final;

 protected:
  explicit Call(EventLoop& loop) : loop_(loop) {}

  // All that follow need the lock, and have it when they are called.
  virtual void start_read(grpc::ByteBuffer& message, Completion* tag) = 0;
  virtual void start_write(const grpc::ByteBuffer& message, Completion* tag) = 0;
  virtual void start_finish(const Result<>& status) = 0;
  virtual void cancel() = 0;
  // The call has ended, and no operation is left.
  virtual void release() = 0;

  // For one operation. Tags for writes hold the next write back until they complete.
  Completion* make_tag(std::function<void()> done = [] {});
  Completion* make_write_tag();
  // The first end counts. Listeners hear of it after the last message, unless that is skipped.
  void close(Result<> end);
  void skip_unread() { is_read_out_ = true; }

  std::mutex mutex;

 private:
  void drop();
  void advance();
  void write_next();
  void read_next();
  void deliver(std::string_view message);
  void deliver_end();

  EventLoop& loop_;
  std::optional<Mailbox> mailbox_;  // While there are listeners.
  std::shared_ptr<Listeners> listeners_;
  std::list<std::string> unsent_;
  std::size_t unread_bytes_ = 0;
  std::optional<Result<>> farewell_;  // What finish() was given.
  std::optional<Result<>> end_;
  int operations_ = 0;
  bool is_writing_ = false;
  bool is_reading_ = false;  // Until the message has been delivered.
  bool is_read_out_ = false;
  bool is_end_posted_ = false;
};

}  // namespace heddle::rpc
