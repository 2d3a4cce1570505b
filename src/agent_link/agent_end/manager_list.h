#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"

namespace heddle::agent_link {

// Which manager an agent tries next, how soon, and for how long. Times are uptimes.
class ManagerList {
 public:
  struct Try {
    std::string address;
    Duration delay{};
    Duration patience{};
  };

  // None is ever dropped: a manager that is down now may lead later.
  void add(const std::vector<std::string>& addresses);
  // The next try goes to the leader that a standby has named, unless that one has just hung.
  void prefer(const std::string& leader);

  void note_welcome(const std::string& address);
  // It took the whole patience, or went silent. A manager that is dead refuses at once.
  void note_hang(const std::string& address, Duration now);

  // `chance` is random, so that a cluster's agents do not all come at once.
  Try next(Duration now, std::uint32_t chance);
  [[nodiscard]] std::vector<std::string> addresses() const;

 private:
  struct Entry {
    std::string address;
    Duration shunned_until{};
    int hangs = 0;
  };

  std::size_t position_of(const std::string& address);

  std::vector<Entry> entries_;
  std::size_t next_ = 0;
  int failures_ = 0;
};

}  // namespace heddle::agent_link
