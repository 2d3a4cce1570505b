#include "yarn/ipc/relay.h"

#include <algorithm>
#include <array>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include "base/text.h"
#include "net/socket_owner.h"
#include "os/sockets.h"
#include "yarn/ipc/frames.h"
#include "yarn/ipc/ipc_connection.h"
#include "yarn/ipc/tcp.h"
#include "yarn/ipc/tokens.h"
#include "yarn/records/parse_message.h"

namespace heddle::yarn {
namespace {

constexpr Duration kLookForLeaderEvery{250};
constexpr std::size_t kLongestAnswer = 8 * kMiB;
constexpr std::size_t kPieceBytes = 16 * kKiB;

struct NodePort {
  FindLeader find_leader;
  std::uint16_t number = 0;
  std::unique_ptr<YarnPort> listener;
};

// Takes one of the leader's frames, with its length.
bool ends_login(std::string_view frame) {
  const auto messages = split_frame(frame.substr(kLengthBytes));
  if (!messages || messages->size() != 2) return false;
  const auto message = parse_message<pb::RpcSaslProto>(messages->back());
  return message && message->state() == pb::RpcSaslProto::SUCCESS;
}

// A client of an agent's port, and the connection onward that is made for it.
class Relayed final : public YarnConnection {
 public:
  Relayed(const NodePort& port, YarnPort::Arrival& arrival)
      : YarnConnection(arrival),
        port_(port),
        onward_(std::make_shared<Tcp::socket>(loop().context())) {}

  void start() override {
    limit_time();
    read(kGreetingBytes, [this] {
      leader_ = port_.find_leader();
      if (input() == kPageGreeting) {
        read(kPagePassBytes, [this] { open_page(); });
      } else if (input() == kPortGreeting) {
        read(kPagePassBytes, [this] { vouch_for_port(); });
      } else if (is_http()) {
        read_http_head([this] { send_to_leader(); });
      } else if (input().starts_with(kHello)) {
        open_call();
      } else {
        say_last(fatal_frame(to_thrown({.cause = "this port speaks Hadoop RPC version 9",
                                        .remedy = "`heddle status` has the HTTP address"})));
      }
    });
  }

  void close() override {
    close_onward();
    Connection::close();
  }

 private:
  void close_onward() {
    Problem ignored;
    std::ignore = onward_->close(ignored);
    watch_.reset();
  }

  void connect(const std::string& host, std::uint16_t port, Step next, Step otherwise) {
    connect_to(onward_, host, port, then(std::move(next), std::move(otherwise)));
  }

  void send(std::string_view bytes, Step next, Step otherwise) {
    boost::asio::async_write(*onward_, boost::asio::buffer(bytes),
                             then(std::move(next), std::move(otherwise)));
  }

  // After a failure onward, the client's bytes are dropped, and the other direction has the word.
  void pass_input_on() {
    socket().async_read_some(
        boost::asio::buffer(piece_),
        [this, self = shared_from_this()](const Problem& problem, std::size_t bytes) {
          if (problem) close();
          if (!is_open()) return;
          const Step again = [this] { pass_input_on(); };
          send({piece_.data(), bytes}, again, again);
        });
  }

  // A container links to its own logs by its node's address, but only the leader knows who may
  // read.
  // The way there is given as an IP address, since the leader may not know our name for it.
  void send_to_leader() {
    const auto answer = [this](std::string_view status) {
      close_onward();
      say_last(compose("HTTP/1.1 {}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status));
    };
    const Step refuse = [answer] { answer("503 Service Unavailable"); };
    const std::vector<std::string_view> words = split(input(), ' ');
    const std::string target(words.size() > 1 ? words[1] : "");
    if (!target.starts_with('/') || !std::ranges::all_of(target, kIsPrintableAscii)) {
      answer("400 Bad Request");
    } else if (!leader_) {
      refuse();
    } else {
      const Step redirect = [this, answer, target] {
        Problem ignored;
        const Tcp::endpoint leader = onward_->remote_endpoint(ignored);
        answer(compose("302 Found\r\nLocation: http://{}{}",
                       host_and_port(leader.address().to_string(), leader.port()), target));
      };
      connect(leader_->host, leader_->port, redirect, refuse);
    }
  }

  void open_call() {
    if (!leader_) {
      put_off();
      return;
    }
    const Step otherwise = [this] { put_off(); };
    watch_leader();
    connect(
        leader_->host, leader_->port,
        [this, otherwise] {
          send(
              kRelayedGreeting,
              [this] {
                pass_input_on();
                pass_answer_back();
              },
              otherwise);
        },
        otherwise);
  }

  // A leader that is frozen or cut off closes nothing, but the agent's session with it ends.
  void watch_leader() {
    watch_ = loop().after(kLookForLeaderEvery, [this] {
      if (port_.find_leader() == leader_) {
        watch_leader();
      } else {
        close_onward();
      }
    });
  }

  // Whole frames, so that one of our own can follow.
  void pass_answer_back() {
    const auto receive = [this](std::size_t length, Step next) {
      boost::asio::async_read(*onward_, boost::asio::dynamic_buffer(answer_),
                              boost::asio::transfer_exactly(length),
                              then(std::move(next), [this] { put_off(); }));
    };
    receive(kLengthBytes, [this, receive] {
      const std::size_t length = length_in(answer_);
      if (length > kLongestAnswer || !try_hold(length)) {
        put_off();
        return;
      }
      receive(length, [this] {
        limit_time();
        has_logged_in_ = has_logged_in_ || ends_login(answer_);
        write(std::exchange(answer_, {}), [this] { pass_answer_back(); });
      });
    });
  }

  // A client that is merely hung up on while it logs in does not try again. Afterwards it does,
  // and may take nothing but what the leader has wrapped.
  void put_off() {
    close_onward();
    if (has_logged_in_) {
      say_last("");
      return;
    }
    say_last(fatal_frame(to_thrown({.code = ErrorCode::kUnavailable,
                                    .cause = "this node's agent cannot reach a leading manager",
                                    .remedy = "try again"})));
  }

  // The port in the pass that has been read, if the user whom it names listens there.
  [[nodiscard]] std::optional<std::uint16_t> passed_port(const std::string& address) const {
    const std::optional<PageTarget> target =
        leader_ ? verify_page_pass(leader_->page_key, input()) : std::nullopt;
    if (!target || target->port == port_.number ||
        owner_of_listener(address, target->port) != target->uid) {
      return std::nullopt;
    }
    return target->port;
  }

  void vouch_for_port() {
    Problem gone;
    const std::string address = address_of(socket().local_endpoint(gone));
    say_last(passed_port(address) ? kPageOpen + address : std::string{kPageRefused});
  }

  void open_page() {
    const std::optional<std::uint16_t> port = passed_port("127.0.0.1");
    const Step refuse = [this] { say_last({kPageRefused}); };
    if (!port) {
      refuse();
      return;
    }
    connect(
        "127.0.0.1", *port,
        [this] {
          write({kPageOpen}, [this] {
            pass_input_on();
            pass_page_back();
          });
        },
        refuse);
  }

  void pass_page_back() {
    answer_.resize(kPieceBytes);
    onward_->async_read_some(
        boost::asio::buffer(answer_),
        [this, self = shared_from_this()](const Problem& problem, std::size_t bytes) {
          if (problem) close();
          if (is_open()) write(answer_.substr(0, bytes), [this] { pass_page_back(); });
        });
  }

  const NodePort& port_;
  std::shared_ptr<Tcp::socket> onward_;
  std::optional<LeaderContact> leader_;
  std::array<char, kPieceBytes> piece_{};
  std::string answer_;
  bool has_logged_in_ = false;
  Subscription watch_;
};

}  // namespace

Subscription serve_node(EventLoop& loop, Fd listener, FindLeader find_leader) {
  const auto port = std::make_shared<NodePort>(std::move(find_leader), port_of(listener));
  port->listener = std::make_unique<YarnPort>(loop, std::move(listener),
                                              [&served = *port](YarnPort::Arrival& arrival) {
                                                return std::make_shared<Relayed>(served, arrival);
                                              });
  return port;
}

}  // namespace heddle::yarn
