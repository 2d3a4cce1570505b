#include "net/http/server/session.h"

#include <sys/socket.h>

#include <array>

#include "base/units.h"
#include "net/socket_owner.h"

namespace heddle {
namespace {

constexpr Duration kGreetingLimit = std::chrono::seconds(10);
constexpr Duration kSilenceLimit = std::chrono::seconds(60);
constexpr Duration kLingerLimit = std::chrono::seconds(2);

constexpr std::size_t kBytesPerTurn = 16 * kKiB;
// A body up to this size needs no token, and counts against no limit.
constexpr std::size_t kSmallBodyBytes = 64 * kKiB;
constexpr std::size_t kMaxHeldPerClient = 64 * kMiB;
constexpr std::size_t kMaxHeldOverTcp = 256 * kMiB;

// Only the proxy, the logs and the sign-in ask, and the look-up costs more than most requests.
bool needs_loopback_uid(std::string_view path) {
  return path.starts_with("/proxy/") || is_log_path(path) || path == kRedeemPath;
}

}  // namespace

HttpSession::HttpSession(Listener& listener, StreamSocket socket, std::string client,
                         HttpService& service, HttpPeer peer)
    : Connection(listener, std::move(socket), std::move(client)),
      service_(service),
      peer_(std::move(peer)) {}

void HttpSession::start() {
  if (peer_.refusal && !peer_.tls) {
    refuse(*peer_.refusal);
    return;
  }
  close_after(peer_.tls || peer_.is_public ? kGreetingLimit : kSilenceLimit);
  queue_turn();
}

void HttpSession::close() {
  const auto self = shared_from_this();
  Connection::close();
  pending_.reset();
}

void HttpSession::take_turn() {
  is_queued_ = false;
  switch (stage_) {
    case Stage::kReading: read_request(); break;
    case Stage::kAnswering: watch_for_leaving(); break;
    case Stage::kWriting: finish_writing(); break;
    case Stage::kLingering:
      if (!receive()) close();
      incoming_.clear();
      wait_for(StreamSocket::wait_read);
      break;
  }
}

void HttpSession::queue_turn() {
  if (!is_open() || std::exchange(is_queued_, true)) return;
  service_.round_robin.add(client_name(), [this, weak = weak_from_this()] {
    if (const auto self = weak.lock(); self && is_open()) take_turn();
  });
}

void HttpSession::wait_for(StreamSocket::wait_type event) {
  bool& awaits = event == StreamSocket::wait_read ? awaits_input_ : awaits_room_;
  if (!is_open() || std::exchange(awaits, true)) return;
  socket().async_wait(event, [this, self = shared_from_this(),
                              &awaits](const boost::system::error_code& /*closed*/) {
    awaits = false;
    queue_turn();
  });
}

void HttpSession::hold_if_large(std::size_t bytes) { hold(bytes > kSmallBodyBytes ? bytes : 0); }

// False once no more can come.
bool HttpSession::receive() {
  std::array<char, kBytesPerTurn> buffer{};
  // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it does not wait.
  const ssize_t size = ::recv(socket().native_handle(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
  const std::string_view wire(buffer.data(), static_cast<std::size_t>(size));
  if (!peer_.tls) {
    incoming_ += wire;
    return true;
  }
  const Result<> taken = peer_.tls->receive(wire, incoming_);
  outgoing_ += peer_.tls->take_output();
  return taken.has_value();
}

// True once all is sent. Otherwise the session gets another turn, or is closed.
bool HttpSession::send_some() {
  if (sent_ < outgoing_.size()) {
    const ssize_t size = ::send(socket().native_handle(), outgoing_.data() + sent_,
                                outgoing_.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size < 0 && errno != EAGAIN && errno != EINTR) close();
    sent_ += static_cast<std::size_t>(std::max<ssize_t>(size, 0));
  }
  if (sent_ < outgoing_.size()) {
    wait_for(StreamSocket::wait_write);
    return false;
  }
  std::string().swap(outgoing_);
  sent_ = 0;
  return true;
}

void HttpSession::read_request() {
  if (!send_some()) return;
  // Nothing more is read while a whole request waits, so pipelining piles up nothing here.
  Result<bool> is_whole = parse();
  bool may_get_more = true;
  if (is_whole && !*is_whole) {
    may_get_more = receive();
    is_whole = parse();
  }
  if (!is_whole) {
    refuse(is_whole.error());
  } else if (*is_whole) {
    handle();
  } else if (may_get_more) {
    if (send_some()) wait_for(StreamSocket::wait_read);
  } else if (!peer_.tls && (admitted_ || !incoming_.empty())) {
    refuse({.cause = "this is not HTTP: the request is cut short", .remedy = "send HTTP/1.1"});
  } else {
    send_some();  // TLS may have said what was wrong.
    close();
  }
}

Result<bool> HttpSession::parse() {
  if (!reader_ && incoming_.empty()) return false;
  if (!reader_) reader_.emplace();
  if (!TRY(reader_->read_header(incoming_))) return false;
  if (!admitted_) TRY(admit_request());
  return reader_->read_body(incoming_);
}

Result<> HttpSession::admit_request() {
  if (peer_.refusal) return fail(*peer_.refusal);
  const std::size_t body = reader_->most_body_bytes();
  const bool is_large_over_tcp = body > kSmallBodyBytes && !peer_.user;
  if (is_large_over_tcp && peer_.tls && !reader_->has_authorization()) return fail(missing_token());
  if (is_large_over_tcp && peer_.is_public) {
    return too_large("this port takes no large body", "send the request over HTTPS");
  }
  const std::size_t wanted = body > kSmallBodyBytes ? body : 0;
  if (!peer_.user && !peer_.is_public) drop_unread_answers(wanted);
  if (client().held_bytes + wanted > kMaxHeldPerClient ||
      (is_large_over_tcp && listener().held_bytes() + wanted > kMaxHeldOverTcp)) {
    return unavailable("too many large requests and answers are under way",
                       "try again when some are through");
  }
  hold_if_large(body);
  admitted_ = true;
  if (wanted > 0) close_after(kSilenceLimit);
  return {};
}

// Over TCP many viewers may be one client, and those who stall must not shut the others out.
void HttpSession::drop_unread_answers(std::size_t wanted) {
  const Listener::Client& own = client();
  auto next = own.connections.begin();
  while (next != own.connections.end() && own.held_bytes + wanted > kMaxHeldPerClient) {
    auto& session = dynamic_cast<HttpSession&>(*(next++)->second);
    if (session.stage_ == Stage::kWriting && session.held_bytes() > 0) session.close();
  }
}

void HttpSession::handle() {
  lift_deadline();
  keep_alive_ = reader_->keeps_alive();
  HttpRequest request = reader_->take();
  reader_.reset();
  admitted_ = false;
  request.peer = peer_.user;
  request.peer_host = peer_.host;
  request.over_tls = peer_.tls.has_value();
  request.is_public = peer_.is_public;
  if (peer_.is_public) {
    if (!negotiate_token(request.authorization)) request.authorization.clear();
  } else if (!peer_.user && !peer_.tls && needs_loopback_uid(request.path)) {
    request.loopback_uid = peer_of_connection(socket().native_handle()).uid;
  }
  is_head_ = request.method == "HEAD";

  stage_ = Stage::kAnswering;
  Subscription pending =
      service_.handler(request, [this, weak = weak_from_this()](const HttpResponse& response) {
        const auto self = weak.lock();
        if (self && is_open() && stage_ == Stage::kAnswering) write(response);
      });
  if (stage_ != Stage::kAnswering || !is_open() || !pending) return;
  pending_ = std::move(pending);
  wait_for(StreamSocket::wait_read);
}

void HttpSession::watch_for_leaving() {
  if (!pending_ || incoming_.size() > kMaxHeaderBytes || outgoing_.size() > kMaxHeaderBytes) return;
  if (!receive()) close();
  wait_for(StreamSocket::wait_read);
}

void HttpSession::refuse(const Error& error) {
  reader_.reset();
  keep_alive_ = false;
  is_head_ = false;
  is_refused_ = true;
  write(error_response(error));
}

void HttpSession::write(const HttpResponse& response) {
  stage_ = Stage::kWriting;
  std::string plain = response_header(response, keep_alive_);
  if (!is_head_) plain += response.body;
  pending_.reset();
  if (peer_.tls) {
    if (!peer_.tls->send(plain)) keep_alive_ = false;
    if (!keep_alive_) peer_.tls->finish();
    outgoing_ += peer_.tls->take_output();
  } else {
    outgoing_ = std::move(plain);
  }
  hold_if_large(outgoing_.size());
  close_after(kSilenceLimit);
  finish_writing();
}

void HttpSession::finish_writing() {
  if (!send_some()) return;
  hold(0);
  if (keep_alive_) {
    stage_ = Stage::kReading;
    close_after(kSilenceLimit);
    if (incoming_.empty()) {
      wait_for(StreamSocket::wait_read);
    } else {
      queue_turn();
    }
  } else if (is_refused_ && !peer_.user) {
    // To close with input unread would reset the connection, and the answer might be lost.
    ::shutdown(socket().native_handle(), SHUT_WR);
    peer_.tls.reset();
    stage_ = Stage::kLingering;
    close_after(kLingerLimit);
    wait_for(StreamSocket::wait_read);
  } else {
    close();
  }
}

}  // namespace heddle
