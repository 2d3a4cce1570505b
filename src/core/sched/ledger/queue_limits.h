#pragma once

#include <cstdint>
#include <optional>

#include "core/sched/explain/wait_reason.h"
#include "core/sched/ledger/ledger.h"
#include "core/sched/place/timeline.h"

namespace heddle {

// A limit that one more task would break.
struct Breach {
  enum class Of : std::uint8_t {
    kMax,
    kUserMax,
    kJobs,
    kUserJobs,
    kMasters,
    kUserMasters,
    kUserFactor,
    kUserShare,
    kLabelMax
  };

  Of limit = Of::kMax;
  QueueId queue{};
  Kind kind = 0;
  std::int64_t lack = 0;                // For kMax, kUserMax, kUserFactor and kLabelMax.
  std::optional<JobId> held_for;        // Set if only that job's hold makes it one.
  std::int64_t most = 0;                // For kUserFactor and kUserShare.
  std::int64_t others_waiting = 0;      // For kUserShare.
  const LabelAccount* label = nullptr;  // These two are for kLabelMax.
  std::int64_t needed = 0;
};

// Whether the hold is beneath the queue, and a task of the job must leave it its part of a limit.
bool is_bound_by(const Ledger& ledger, const Hold& hold, QueueId queue, const JobAccount& job,
                 const Need& need, Time until);

// Of the limits that the queue itself puts on everybody, which stand until a task or a job ends.
std::optional<Breach> find_queue_breach(const Ledger& ledger, QueueId queue, const Need& need);
// Of a max, a user_max, or a limit on running jobs or masters above the job, for a task that would
// start now and run until `until`. What is held counts as used, or a task that passes a hold could
// use up the limit that the hold needs.
std::optional<Breach> find_breach(const Ledger& ledger, const std::vector<Hold>& holds,
                                  const JobAccount& job, const Need& need, Time until);
// Of the leaf's user_limit_factor or min_user_share, with holds counted in the same way.
std::optional<Breach> find_user_breach(const Ledger& ledger, const std::vector<Hold>& holds,
                                       const JobAccount& job, const Need& need, Time until);
// Of a limit that is below what must run at once. A fixed one is no part of the cluster.
std::optional<Breach> find_lasting_breach(const Ledger& ledger, QueueId leaf, const Room& shape,
                                          bool fixed_only);

// Of a limit that the job, with all that it runs, would newly come under in that leaf.
std::optional<Breach> find_move_breach(const Ledger& ledger, const JobAccount& job, QueueId leaf);

bool is_whole_cluster(const Ledger& ledger, const Breach& breach);

OverLimit to_label_reason(const Ledger& ledger, const Breach& breach);
WaitReason to_reason(const Ledger& ledger, const Breach& breach, const std::string& user,
                     const Room& shape);

}  // namespace heddle
