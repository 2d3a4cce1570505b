#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent_link/messages.h"
#include "faults/process.h"

namespace heddle::faults {

// One direction of a connection.
struct Route {
  std::size_t machine = 0;
  std::size_t manager = 0;
  bool is_upward = false;  // To the manager.
  std::shared_ptr<Process> receiver;
  Duration clear_at{};  // When all that is on its way has arrived.
  bool is_dead = false;
};

struct Connection {
  std::uint64_t id = 0;
  std::string name;  // These two are from the agent's certificate.
  std::string key;
  Route up;
  Route down;
  bool was_accepted = false;
  // The agent's end.
  std::function<void(const ToAgent&)> on_message;
  std::function<void(const Error&)> on_end;
};

class Network {
 public:
  // One message in so many suffers each. With 0, none does.
  struct Noise {
    std::size_t lost = 0;
    std::size_t repeated = 0;
    std::size_t overtaken = 0;
    std::size_t late = 0;
    std::size_t half_open = 0;
  };

  struct Partition {
    std::size_t machine = 0;
    std::optional<std::size_t> manager;  // None: all.
    bool stops_upward = true;
    bool stops_downward = true;
    Duration until{};
  };

  explicit Network(Stage& stage) : stage_(stage) {}

  std::uint64_t next_connection() { return ++connections_; }
  // Has the receiver call `arrive`: once, twice or never.
  void carry(Route& route, std::function<void()> arrive);
  // When messages can pass again. It is in the past if they can now.
  [[nodiscard]] Duration blocked_until(const Route& route) const;

  Noise noise;
  std::vector<Partition> partitions;

 private:
  bool strikes(std::size_t one_in, std::string_view fault, const Route& route);

  Stage& stage_;
  std::uint64_t connections_ = 0;
};

}  // namespace heddle::faults
