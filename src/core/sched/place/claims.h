#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "base/id_table.h"
#include "core/sched/ledger/limits.h"
#include "core/sched/place/lapses.h"

namespace heddle {

// A task that would start now, as a hold sees it.
struct Passer {
  Room shape;
  Time until = kNoEnd;
  bool passes_claims = false;        // But for those that preemption frees.
  const GroupSpec* rules = nullptr;  // If it has tags, or avoids some.
  std::optional<JobId> but;          // Whose holds are not in its way.
};

struct FirstFit {
  Time when;  // Time::min() if the room is free already, and kNoEnd if no time limit frees it.
  Room free;  // By then.
};

// The one ledger of claims: room on nodes, and under limits, that is promised to waiting tasks. A
// pass enters them as their jobs get their turns, so each binds only those that come after it.
// Preemption enters its own first, and then Seniority.
class Claims {
 public:
  // After a reload, so that the room that has added up on a node is not given up.
  void carry_over(const Claims& before, Ledger& ledger);
  // Withdraws all but the claims that last.
  void begin_pass(Ledger& ledger);
  void end_round(Ledger& ledger);
  void add(Ledger& ledger, const Hold& hold, Time now);
  void add(Ledger& ledger, LimitClaim claim);
  void note_stall(Ledger& ledger, JobSlot slot, double lacking, Time now) {
    lapses_.note_stall(ledger, slot, lacking, now);
  }
  // Withdraws the claims that last on the limits of the leaf, and of each queue above it.
  void reopen(Ledger& ledger, QueueId leaf);

  void note_start(Ledger& ledger, JobSlot slot, Spot spot, Time now);
  void note_end(Ledger& ledger, NodeId node, const Task& task);
  // Call before the job leaves the ledger.
  void remove_job(Ledger& ledger, JobSlot slot) { lapses_.end_stall(ledger, slot); }
  // Lifts the claims that have gained nothing for too long, and returns their jobs.
  std::vector<JobSlot> lift_lapsed(Ledger& ledger, bool has_new_work, Time now);

  [[nodiscard]] bool is_held(NodeId node) const { return by_node_.find(node) != nullptr; }
  // Whether the last pass held it for another job, which may not have had its turn yet in this one.
  [[nodiscard]] bool was_held(NodeId node, JobId but) const;
  // The earliest hold that the task would delay if it started on the node.
  [[nodiscard]] const Hold* find_delayed(const Ledger& ledger, NodeId node,
                                         const Passer& passer) const;
  // Whether a claim may be waiting for the end of this job's master, which waits for a worker.
  [[nodiscard]] bool waits_for_master(const Ledger& ledger, const JobAccount& job) const;
  // Whether this pass has made a claim that a master's workers may pass, and the last had not. It
  // is true only once in a round.
  bool take_new_wait_for_master(const Ledger& ledger);
  [[nodiscard]] static const LimitClaim* find_on_limit(const Ledger& ledger, const JobAccount& job);

  [[nodiscard]] const std::vector<Hold>& holds() const { return holds_; }
  [[nodiscard]] std::span<const std::size_t> holds_on(NodeId node) const;
  // One for each job and group that has holds.
  [[nodiscard]] const std::vector<Reservation>& reservations() const { return reservations_; }
  [[nodiscard]] const std::vector<Hold>& holds_before() const { return holds_before_; }
  [[nodiscard]] const Lapses& lapses() const { return lapses_; }
  bool take_ended_lift() { return lapses_.take_ended_lift(); }

  // For a further hold: whether the node has not just failed to gain for one.
  [[nodiscard]] bool may_annex(NodeId node, Time now) const;
  void give_up_annex(NodeId node, Time until) { barren_until_[node] = until; }
  // Some nodes that are worth a look, on a cluster too large to compare all: one on which a task
  // has just ended, and the next in rotation.
  [[nodiscard]] std::optional<NodeId> just_freed() const;
  [[nodiscard]] NodeId peek_in_rotation(std::uint32_t nodes, std::uint32_t ahead = 1) const {
    return NodeId{(cursor_ + ahead) % nodes};
  }
  NodeId next_in_rotation(std::uint32_t nodes) {
    return NodeId{cursor_ = raw(peek_in_rotation(nodes))};
  }
  // When time limits alone first leave the node that much room. The tasks of `but` do not count.
  [[nodiscard]] const FirstFit& find_first_fit(const Ledger& ledger, NodeId node, const Room& room,
                                               std::optional<QueueId> but);

 private:
  // Most holds are on the same nodes in each pass, and few of those nodes have changed.
  struct KnownFit {
    std::optional<NodeId> node;
    std::uint32_t changes = 0;
    Room free;
    Room room;
    std::optional<QueueId> but;
    FirstFit fit;
  };
  static constexpr std::size_t kKnownFits = 251;

  void withdraw(Ledger& ledger, const Claim& claim);

  std::vector<Hold> holds_;
  IdTable<NodeId, boost::container::small_vector<std::size_t, 2>> by_node_;  // Few nodes have any.
  std::vector<Reservation> reservations_;
  std::vector<Hold> holds_before_;  // Without the firm ones.
  std::vector<QueueId> claimed_in_pass_;
  std::vector<QueueId> claimed_before_;
  bool has_told_of_master_ = false;
  std::size_t lasting_ = 0;
  std::vector<JobSlot> withdrawn_;  // In this round.
  Lapses lapses_;
  std::map<NodeId, Time> barren_until_;
  std::vector<NodeId> freed_;  // The latest, since the last round.
  std::uint32_t cursor_ = 0;
  std::vector<KnownFit> known_fits_;  // By node, modulo their number.
};

}  // namespace heddle
