#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "base/ids.h"
#include "base/time.h"

namespace heddle {

// Whose logs take how much of a node's disk, and which are the next to go. It touches no file.
//
// A job may have a million attempts, so those that have ended are one sum and a range of serials.
class LogLedger {
 public:
  void add_running(AttemptId id, std::uint32_t uid, bool is_attached);
  void set_running_bytes(AttemptId id, std::int64_t bytes);
  void remove_running(AttemptId id);
  void add_ended(AttemptId id, std::uint32_t uid, std::int64_t bytes);
  // For an attempt that next_to_go() gave from among the ended.
  void remove_ended(AttemptId id, std::int64_t bytes);
  void forget_ended(JobId job);
  void forget_all_ended();
  // Until then, the job's ended attempts go after its owner's others, since a client waits for
  // them.
  void spare(JobId job, Duration until);

  struct Running {
    std::uint32_t uid = 0;
    bool is_attached = false;
    std::int64_t bytes = 0;
  };
  [[nodiscard]] const std::map<AttemptId, Running>& running() const { return running_; }
  [[nodiscard]] bool has_ended(JobId job) const { return ended_.contains(job); }
  [[nodiscard]] std::int64_t total_bytes() const { return total_bytes_; }

  struct Choice {
    AttemptId attempt;
    bool is_among_ended = false;  // If so, it is the first of a range, and may not exist.
    std::uint32_t uid = 0;
  };
  // Always of the user who has most. First go the oldest jobs' ended attempts, then the largest
  // logs of running ones, and last what a client waits for.
  [[nodiscard]] std::optional<Choice> next_to_go(Duration now) const;

 private:
  struct Ended {
    std::uint32_t uid = 0;
    std::int64_t bytes = 0;
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    Duration spared_until{};
  };
  struct Owner {
    std::int64_t bytes = 0;
    std::set<JobId> jobs;  // Those in `ended_`.
  };

  void charge(std::uint32_t uid, std::int64_t bytes);
  [[nodiscard]] std::optional<Choice> largest_running(std::uint32_t uid, bool is_attached) const;

  std::map<AttemptId, Running> running_;
  std::map<JobId, Ended> ended_;
  std::map<std::uint32_t, Owner> owners_;
  std::int64_t total_bytes_ = 0;
};

}  // namespace heddle
