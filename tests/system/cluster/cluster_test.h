#pragma once

#include "system/system_test.h"

namespace heddle::testing {

inline Daemon start_manager(const std::string& config = "") {
  return Daemon({.config = config, .role = "manager"});
}

// Agents must go before their manager does.
inline Daemon start_agent(const Daemon& manager, const std::string& name,
                          const std::string& settings = "", const Words& flags = {}) {
  return Daemon({.config = "[local]\nmemory = '8GiB'\n" + settings,
                 .flags = manager.join_flags(name) + flags,
                 .role = "agent"});
}

// For an agent that is expected to be refused.
inline Finished try_agent(const Words& flags) {
  const Scratch folder;
  return run(Words{built("heddle"), "agent", "--any-port", "--dir", folder / "state"} + flags);
}

inline bool becomes(const Daemon& manager, const std::string& node, const std::string& state) {
  return eventually([&] { return manager.node_state(node) == state; });
}

inline Json first_task(const Daemon& manager, const std::string& job) {
  return manager.show(job)["tasks"][0];
}

}  // namespace heddle::testing
