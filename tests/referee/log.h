#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "referee/model.h"

namespace heddle::referee {

// A line of the event log. See docs/simulator.md.
struct Entry {
  enum class Kind : std::uint8_t {
    kSubmit,
    kReject,
    kStart,
    kNotice,
    kFinish,
    kPreempt,
    kStop,
    kLost,
    kDone,
    kCancelled,  // A `done` in that state.
  };
  enum class Ground : std::uint8_t { kGuarantee, kShare, kPriority, kIdle, kDeadlock };

  Millis at = 0;
  Kind kind = Kind::kSubmit;
  std::size_t job = 0;
  std::size_t group = 0;
  std::int64_t index = 0;
  std::size_t node = 0;
  std::int64_t priority = 0;  // Of a submission.
  std::size_t taker = 0;      // This and the rest are of a notice.
  Ground ground = Ground::kShare;
  Millis kill_at = 0;

  bool operator==(const Entry&) const = default;
};

// What a snapshot says of one job.
struct Sighting {
  Millis at = 0;
  std::size_t job = 0;
  std::size_t queue = kRoot;
  std::int64_t priority = 0;
  std::string why;
};

struct Log {
  std::vector<Entry> entries;
  std::vector<Sighting> sightings;  // In order of time. They follow their instant's entries.
  Millis end = 0;                   // The log is whole up to this instant, and with it.
  bool is_runaway = false;          // It was cut off for its length.
};

}  // namespace heddle::referee
