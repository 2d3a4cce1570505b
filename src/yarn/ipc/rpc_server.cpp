#include "yarn/ipc/rpc_server.h"

#include "os/round_robin.h"
#include "yarn/ipc/frames.h"
#include "yarn/ipc/ipc_connection.h"
#include "yarn/ipc/tcp.h"

namespace heddle::yarn {
namespace {

struct RpcPort {
  RpcPort(EventLoop& loop, const Site& served, RpcHandler handle)
      : site(served), handler(std::move(handle)), round_robin(loop), look_ups(loop) {}

  const Site& site;
  RpcHandler handler;
  WebHandler web;
  UserTokenKinds token_kinds;
  RoundRobin round_robin;
  BlockingPool look_ups;
  std::uint64_t last_look_up = 0;
  std::unique_ptr<YarnPort> port;
};

// A connection between calls is never closed: that would stall its client.
class RpcConnection final : public YarnConnection {
 public:
  RpcConnection(RpcPort& service, YarnPort::Arrival& arrival)
      : YarnConnection(arrival),
        service_(service),
        peer_(arrival.peer),
        ipc_(service.site, service.handler, arrival.peer,
             std::bind_front(&RpcConnection::offload, this), service.token_kinds) {}

  void start() override {
    limit_time();
    read(kGreetingBytes, [this] {
      if (service_.web && is_http()) {
        read_http_head([this] { take_web_call(); });
      } else {
        carry_out(ipc_.on_greeting(input()));
      }
    });
  }

  void close() override {
    const auto self = shared_from_this();
    web_answer_.reset();
    Connection::close();
  }

 private:
  void take_web_call() {
    web_answer_ =
        service_.web({.head = input(),
                      .peer = peer_,
                      .offload = std::bind_front(&RpcConnection::offload, this),
                      .send =
                          [this](std::string part, Step next) {
                            limit_time();
                            write(std::move(part), std::move(next));
                          },
                      .send_last = [this](std::string rest) { say_last(std::move(rest)); }});
  }

  void offload(BlockingPool::Call call) {
    service_.look_ups.start(
        std::to_string(++service_.last_look_up),
        [this, weak = weak_from_this(), call = std::move(call)]() -> BlockingPool::Report {
          if (weak.expired()) return [] {};
          return [this, weak, report = call()] {
            if (const auto self = weak.lock(); self && is_open()) report();
          };
        });
  }

  void read_frame() {
    if (!try_hold(ipc_.held_bytes())) {
      carry_out(ipc_.refuse_as_busy());
      return;
    }
    if (ipc_.has_unwrapped_frame()) {
      await_turn();
      return;
    }
    if (ipc_.is_between_calls()) lift_deadline();
    read(kLengthBytes, [this] {
      const std::size_t length = length_in(input());
      if (ipc_.knows_caller()) limit_time();
      if (length > ipc_.longest_frame()) {
        carry_out(ipc_.refuse_long_frame(length));
      } else if (!try_hold(ipc_.held_bytes() + length)) {
        carry_out(ipc_.refuse_as_busy());
      } else {
        read(length, [this] { await_turn(); });
      }
    });
  }

  // A node that waited behind the masters on its machine could be taken for silent.
  void await_turn() {
    const std::string name = ipc_.is_with_node() ? client_name() + " as a node" : client_name();
    service_.round_robin.add(name, [this, weak = weak_from_this()] {
      if (const auto self = weak.lock(); self && is_open()) take_frame();
    });
  }

  void take_frame() {
    const auto next = [this, weak = weak_from_this()](IpcConnection::Step step) {
      if (const auto self = weak.lock(); self && is_open()) carry_out(std::move(step));
    };
    if (ipc_.has_unwrapped_frame()) {
      ipc_.on_unwrapped_frame(next);
    } else {
      ipc_.on_frame(input(), next);
    }
  }

  void carry_out(IpcConnection::Step step) {
    if (!try_hold(ipc_.held_bytes() + step.output.size())) step = ipc_.refuse_as_busy();
    ipc_.protect(step);
    if (step.hang_up) {
      hold(0);
      say_last(std::move(step.output));
    } else {
      write(std::move(step.output), [this] { read_frame(); });
    }
  }

  RpcPort& service_;
  Peer peer_;
  IpcConnection ipc_;
  Subscription web_answer_;
};

}  // namespace

Subscription serve_rpc(EventLoop& loop, Fd listener, const Site& site, RpcHandler handler,
                       WebHandler web, UserTokenKinds token_kinds) {
  const auto service = std::make_shared<RpcPort>(loop, site, std::move(handler));
  service->web = std::move(web);
  service->token_kinds = std::move(token_kinds);
  service->port = std::make_unique<YarnPort>(
      loop, std::move(listener), [&served = *service](YarnPort::Arrival& arrival) {
        return std::make_shared<RpcConnection>(served, arrival);
      });
  return service;
}

}  // namespace heddle::yarn
