#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/sched/ledger/ledger.h"

namespace heddle {

// A task, or a whole gang, that would start now and run until `until`.
struct Candidate {
  const JobAccount& job;
  const Need& need;
  Time until = kNoEnd;
  // These count as used, or a task that passes a hold could use up the limit that the hold needs.
  std::span<const Reservation> holds;
  bool heeds_claims = false;   // So do the claims on the limits themselves.
  bool passes_claims = false;  // But for those that preemption frees.
  bool heeds_user_share = true;
};

// A limit that a candidate would break.
struct Breach {
  Limit limit = Limit::kMax;
  QueueId queue{};
  Partition partition = kDefaultPartition;  // Of the task, or of the part of a gang.
  Kind kind = 0;
  std::int64_t most = 0;  // What the limit allows: of that resource, or of jobs.
  std::int64_t needed = 0;
  std::int64_t lack = 0;          // For kMax, kUserMax, kUserFactor and kLabelMax.
  std::optional<JobId> held_for;  // Set if only that job's claim makes it one.
  std::optional<Time> held_from;  // That claim's start. A task that ends by then may pass it.
  bool lasts = true;              // It stands until something changes beneath the queue.
  std::int64_t for_others =
      0;  // For kUserShare, how many users wait. For kCoreShare, what is owed.
  const LabelAccount* label = nullptr;  // For kLabelMax.
};

// The first that `find` finds for the part of a task or a gang that is in some partition.
std::optional<Breach> find_in_partitions(const Ledger& ledger, const JobAccount& job,
                                         const Need& need, const auto& find) {
  if (!job.spans_partitions || need.shape[kSlotKind] < job.gang_size) return find(need);
  Need part = need;
  for (part.partition = 0; part.partition < ledger.count_partitions(); ++part.partition) {
    part.shape = job.room_at_once_in(0, part.partition);
    if (part.shape == Room{}) continue;
    if (std::optional<Breach> breach = find(part)) return breach;
  }
  return std::nullopt;
}

// Of the limits that the queue itself puts on everybody, which stand until a task or a job ends.
std::optional<Breach> find_queue_breach(const Ledger& ledger, QueueId queue, const Need& need);
// The first, in the order of Limit, that stops the group's next task or its gang on every node.
std::optional<Breach> find_breach(const Ledger& ledger, const Candidate& candidate,
                                  std::uint32_t group);
// Of a max or a user_max above the job.
std::optional<Breach> find_max_breach(const Ledger& ledger, const Candidate& candidate);
LimitId limit_of(const Breach& breach, const JobAccount& job);
// What the group's next task, or the whole gang, would add to the limit.
Room room_toward(const JobAccount& job, std::uint32_t group, const LimitId& limit);
// Whether a task of the job on that spot counts toward the limit.
bool counts_toward(const Ledger& ledger, const JobAccount& job, Spot spot, const LimitId& limit);
// Of a limit that is below what must run at once. A fixed one is no part of the cluster.
std::optional<Breach> find_lasting_breach(const Ledger& ledger, QueueId leaf, const Need& at_once,
                                          bool fixed_only);
// Of a limit that the job, with all that it runs, would newly come under in that leaf.
std::optional<Breach> find_move_breach(const Ledger& ledger, const JobAccount& job, QueueId leaf);

// Whether the breach only says that the cluster, or the partition, is full.
bool is_whole_cluster(const Ledger& ledger, const Breach& breach);

// Of the leaf's user_limit_factor, for its user's weight.
Room factor_limit(const Ledger& ledger, QueueId leaf, Partition partition, const std::string& user);

// Of the leaf's min_user_share. It is in the one resource of which the leaf has most, and stops
// only a user who has their part already, so that among those who wait one can always go on.
// The users of the `ousted` tasks, which are the leaf's, count as waiting.
std::optional<Breach> find_user_share_breach(const Ledger& ledger, const JobAccount& job,
                                             const Need& need, const Room& held,
                                             std::span<const Task* const> ousted = {});

// Of that or of the user_limit_factor, with the holds of the same user counted as theirs.
std::optional<Breach> find_user_breach(const Ledger& ledger, const Candidate& candidate);

// Of a label_max above the job, on a node with these labels. Only holds on such nodes count.
std::optional<Breach> find_label_breach(const Ledger& ledger, const Candidate& candidate,
                                        const std::vector<std::string>& labels);
// Of one that is below what the job must have at once on nodes with a label that it asks for.
std::optional<Breach> find_lasting_label_breach(const Ledger& ledger, const JobAccount& job,
                                                std::uint32_t group);
// Of one that the job's tasks on these spots would break, as newcomers to the leaf and to the
// queues above it, up to but not including those of `counted_in`.
std::optional<Breach> find_label_breach_of(const Ledger& ledger, const JobAccount& job,
                                           std::span<const Spot> spots, QueueId leaf,
                                           std::span<const QueueId> counted_in = {});

}  // namespace heddle
