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
};

// Makes the file, with a new key, if there is none.
Result<Membership> load_membership(const std::string& path);
Result<> save_membership(const std::string& path, const Membership& membership);

}  // namespace heddle::agent_link
