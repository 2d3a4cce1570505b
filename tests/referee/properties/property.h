#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "referee/state.h"

namespace heddle::referee {

constexpr std::string_view kSafety = "safety";
constexpr std::string_view kRest = "rest";
constexpr std::string_view kNoWastedKill = "no-wasted-kill";
constexpr std::string_view kProgress = "progress";
constexpr std::string_view kFairOverTime = "fair-over-time";
constexpr std::string_view kTrueReasons = "true-reasons";
constexpr std::string_view kNoIdleRoom = "no-idle-room";

struct Fault {
  std::string property;
  std::string what;
};

// A snapshot's word that a job would start at once if it had this time limit.
struct Advice {
  Millis at = 0;
  std::size_t job = 0;
  Millis time_limit = 0;
};

struct Verdict {
  std::vector<Fault> faults;     // The first of each property.
  bool is_open = false;          // A longer run may still find a watched job to be starved.
  std::optional<Advice> advice;  // The first that a replay can put to the test.

  void add(std::string_view property, Millis at, std::string_view what);
};

// A promise, which watches the state as the log is played.
class Property {
 public:
  Property(const State& watched, const Log& whole, Verdict& findings)
      : state(watched), model(watched.model), log(whole), verdict(findings) {}
  virtual ~Property() = default;

  // The state does not show the entry yet.
  virtual void before(const Entry& /*entry*/) {}
  // All of an instant has happened, and the state stands as it is until `next`.
  virtual void after_instant(Millis /*next*/) {}
  virtual void see(const Sighting& /*sighting*/) {}
  virtual void at_end() {}

 protected:
  const State& state;
  const Model& model;
  const Log& log;
  Verdict& verdict;
};

}  // namespace heddle::referee
