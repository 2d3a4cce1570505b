#pragma once

// Reading many jobs from the store, without holding up the daemon's one thread.

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "manager/manager.h"
#include "os/round_robin.h"

namespace heddle::yarn {

// How many finished applications a list reaches back.
constexpr std::int64_t kMostFinishedListed = 10'000;

// Gives each job once, a page at a time: the unfinished ones, and then the others, newest first.
class JobWalk {
 public:
  struct Reach {
    bool applications_only = true;
    std::int64_t most_finished = 0;
    JobId after{};
  };

  // Of the jobs that `reader` may see.
  JobWalk(Manager& manager, User reader, const Reach& reach)
      : manager_(manager), reader_(std::move(reader)), reach_(reach), after_(reach.after) {}

  [[nodiscard]] bool is_done() const { return is_done_; }
  // A page may be empty before the end.
  Result<std::vector<JobRecord>> next();

 private:
  Result<std::vector<JobRecord>> next_unfinished();
  Result<std::vector<JobRecord>> next_finished();

  Manager& manager_;
  User reader_;
  Reach reach_;
  JobId after_;                  // Where the unfinished ones go on.
  std::optional<JobId> before_;  // And the others, once it is their turn.
  std::set<JobId> given_;        // One may finish between the two.
  std::int64_t finished_ = 0;
  bool is_done_ = false;
};

// Runs long reads a step at a time. Clients take turns with each other and with scheduling.
class LongReads {
 public:
  struct Read {
    std::weak_ptr<void> wanted;          // It is dropped once this has gone.
    std::function<Result<bool>()> step;  // Returns whether it has answered.
    std::function<void(const Error&)> on_error;
  };

  LongReads(Timers& timers, Manager& manager) : manager_(manager), round_robin_(timers) {}

  Result<> start(const std::string& client, Read read);

 private:
  void take_turn(const std::string& client);
  bool advance(const Read& read);

  Manager& manager_;
  RoundRobin round_robin_;
  std::map<std::string, std::deque<Read>> reads_;  // The first few of each are under way.
};

}  // namespace heddle::yarn
