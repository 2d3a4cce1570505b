#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace heddle::agent_link {

// What makes a machine a node of one cluster. An agent keeps it in one private file.
struct Membership {
  std::string key;
  std::string authority;  // These two are empty until it has enrolled.
  std::string certificate;
  std::vector<std::string> managers;
  std::vector<std::string> former_authorities;  // They are still trusted.
  std::vector<std::string>
      retired_authorities;  // They only tell this cluster's tokens from others.

  // Whether that authority is or was this cluster's.
  [[nodiscard]] bool knows(const std::string& one) const;
  // As one piece of PEM.
  [[nodiscard]] std::string trusted() const;
  // Takes the leader's list, with the present authority first. Returns whether that was news.
  bool trust(const std::vector<std::string>& authorities);
};

// Makes the file, with a new key, if there is none.
Result<Membership> load_membership(const std::string& path);
Result<> save_membership(const std::string& path, const Membership& membership);

}  // namespace heddle::agent_link
