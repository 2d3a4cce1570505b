#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/sched/order/order.h"

namespace heddle {

// Lets a job that has had its turn, and lost it for want of room, keep that turn.
//
// A claim binds only those that are later in order, and the order changes with every start and end.
// So smaller work could take the room again each time that some has added up. A senior's claim is
// entered first in each pass instead, after the work within a guarantee and the older seniors.
//
// A leaf's first job or its eldest gets a seat at once if its queues and its user are owed room.
// Otherwise the eldest, which each waiting job comes to be, gets one on credit, which a leaf has
// only now and then, so that seniority does not become a way round the shares.
class Seniority {
 public:
  struct Seat {
    JobSlot job = 0;
    std::uint32_t group = 0;
    std::vector<LimitId> limits;  // Those that have blocked it. It goes on claiming them all.
    bool is_served = false;       // In this pass.
  };

  // After a reload, which has put the same jobs in another ledger.
  void carry_over(const Seniority& before, const Ledger& old, Ledger& ledger);
  // Unseats those that are no longer their leaf's eldest, and seats again those that were suspended
  // if a lift has ended.
  void begin_pass(Ledger& ledger, const Order& order, bool lift_has_ended, Time now);
  // Oldest first.
  [[nodiscard]] std::vector<Seat>& seats() { return seats_; }

  // Whether this pass has seated one that something stopped which does not stop a senior.
  [[nodiscard]] bool may_start_now() const { return may_start_now_; }

  // Call before the turn's task starts. It may be passing the eldest of some leaf.
  void note_turn(Ledger& ledger, const Order& order, const Turn& turn, Time now);
  // The request has made a claim on room that these tasks together have.
  void note_claim(Ledger& ledger, const Order& order, const Turn& turn, const Room& in_the_way,
                  Time now);
  void note_start(Ledger& ledger, JobSlot slot, std::uint32_t group, AttemptId id, Time now);
  void note_end(AttemptId id);
  // For a senior. Returns false if its leaf has no credit now.
  bool give_credit(JobAccount& job, Time now);
  void unseat(Ledger& ledger, JobSlot slot);
  // For a senior whose claim cannot stand. It rests for twice as long each time, so that a few such
  // jobs do not take turns at the seat while the next in their leaf never gets it.
  void suspend(Ledger& ledger, const Order& order, JobSlot slot, Time now);
  // A queue has left this position.
  void note_vacancy(QueueId id) { credits_.erase(id); }

 private:
  // A leaf's latest start on credit.
  struct Credit {
    Time started;
    double rest = 0;                 // For each second that the task runs.
    std::optional<Time> renewed_at;  // None while it runs.
  };

  // It has had its turn, and gets its seat back without waiting for another once a lift ends.
  struct Suspended {
    JobId job{};
    std::uint32_t group = 0;
    bool was_on_credit = false;
    bool is_due = false;
  };

  void renew_credits(Time now);
  void note_suspended(const JobAccount& job, const Seat& seat);
  void seat_due(Ledger& ledger, const Order& order, Time now);
  void look_at(Ledger& ledger, const Order& order, QueueId leaf, const Turn& turn, Time now);
  bool seat_if_passed(Ledger& ledger, JobSlot slot, const Turn& turn, bool may_use_credit,
                      Time now);
  [[nodiscard]] bool has_seat_for(const Ledger& ledger, QueueId leaf) const;
  void seat(Ledger& ledger, const Turn& turn, Time now);

  std::vector<Seat> seats_;
  std::vector<Suspended> suspended_;  // Oldest first.
  std::map<QueueId, Credit> credits_;
  std::map<AttemptId, QueueId> running_on_credit_;
  std::vector<QueueId> ended_on_credit_;
  bool may_start_now_ = false;
  QueueId cursor_{};
  std::size_t turns_ = 0;
};

}  // namespace heddle
