#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "base/units.h"
#include "os/files.h"
#include "support/daemon.h"

// Skips a test that needs what this machine or this user cannot give.
#define REQUIRE_ENFORCED(daemon, capability) \
  if (!(daemon).enforces(capability)) GTEST_SKIP() << "not enforced here: " << (capability)
#define REQUIRE_ROOT() \
  if (::geteuid() != 0) GTEST_SKIP() << "this test needs root"

namespace heddle::testing {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

// The end of a run or submit line.
inline Words shell(const std::string& script) { return {"--", "sh", "-c", script}; }
inline Words workload(const Words& arguments) { return Words{"--", built("workload")} + arguments; }
// For use in a script: ends once the test has made the file.
inline std::string until(const std::string& file) { return built("workload") + " await " + file; }

// Users with no entry in /etc/passwd: the kernel's ids are all that heddle needs.
inline User ann() { return {.uid = 61001, .gid = 61001, .groups = {61100}}; }
inline User bob() { return {.uid = 61002, .gid = 61002}; }

inline pid_t to_pid(std::string_view digits) { return parse_number<pid_t>(digits).value(); }

}  // namespace heddle::testing
