#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/sched/place/claims.h"

namespace heddle {

// Whether a task of the group, or the gang, could start while the other queues use as much of their
// guarantees as they do. If not, a claim would only keep room idle.
bool fits_beside_guarantees(const Ledger& ledger, const JobAccount& job, std::uint32_t group);

// The future as far as time limits tell it. It works out where and when one waiting request could
// start first, beside the claims that are made already, and enters its claim.
class Timeline {
 public:
  Timeline(Ledger& ledger, Claims& claims, JobSlot slot, std::uint32_t group, Time now);

  // Holds room for a task, or for the whole gang. Returns false if no node can be held for it.
  bool hold(Time from, bool is_owed_more);
  // Tasks that have passed its hold may fill a limit until their time is up. That must not cost it
  // the hold. Returns when the limit is free again.
  [[nodiscard]] std::optional<Time> keeps_hold_from(const Breach& breach) const;
  // Holds one more node for a task like this, if that keeps `passer` out of room which it needs.
  bool annex(NodeId node, const Passer& passer);
  // Holds again up to `most` of the further nodes that its leaf had. Returns how many.
  std::int64_t annex_again(std::int64_t most);
  void claim(const Breach& breach, bool lasts);
  // Claims a limit that it is within now.
  void keep(const LimitId& limit);
  // The label_max that closes a node to it, if there is one.
  [[nodiscard]] std::optional<Breach> find_label_stop() const;

 private:
  // What the other holds on a node mean for a start.
  struct Outlook {
    Time next_change = kNoEnd;  // When one of them next begins or ends.
    bool delays = false;        // The start would put one of them off.
  };

  [[nodiscard]] Outlook look_ahead(const Hold& wanted, Time when, Time end) const;
  using HoldsByNode = std::map<NodeId, Hold>;
  struct Plan {
    std::vector<Hold> holds;
    std::vector<Spot> spots;
  };
  // Lower is better. A hold leaves a node where work within a guarantee takes the room, and tries
  // the others before one where it has lapsed.
  struct Lateness {
    Time overrun = Time::min();
    Time start = kNoEnd;
    Time lapse = Time::min();
    double lacking = 0;

    auto operator<=>(const Lateness&) const = default;
  };

  [[nodiscard]] LimitClaim plan_limit(const Breach& breach) const;
  [[nodiscard]] bool could_hold(const Hold& wanted) const;
  [[nodiscard]] bool could_hold_beside(const Hold& wanted, const Room& staying) const;
  [[nodiscard]] bool may_be_sooner(NodeId node, const Lateness& best) const;
  [[nodiscard]] Lateness lateness(const Hold& hold) const;
  [[nodiscard]] Lateness lateness(const std::vector<Hold>& holds) const;
  void keep_sooner(Plan& best, Plan other) const;
  [[nodiscard]] Room held_at(NodeId node, Time when) const;
  [[nodiscard]] Time clear_from(const Hold& wanted) const;
  [[nodiscard]] Hold plan(Hold wanted, Time from) const;
  [[nodiscard]] Hold without_start(Hold wanted) const;
  // Nothing if the node cannot be held for that.
  [[nodiscard]] std::optional<Hold> offer(Hold wanted, NodeId node) const;

  [[nodiscard]] std::vector<NodeId> sample(std::size_t size);
  [[nodiscard]] Plan plan_task();
  [[nodiscard]] Plan plan_gang();
  [[nodiscard]] Plan plan_gang_on(const std::vector<NodeId>& nodes);
  [[nodiscard]] Plan plan_gang_at(const std::vector<Spot>& spots);
  [[nodiscard]] std::vector<Hold> align(const HoldsByNode& parts) const;

  Ledger& ledger_;
  Claims& claims_;
  JobAccount& job_;
  Hold wanted_;  // For one task, on no node yet.
  Time now_;
  bool spares_own_ = false;  // It looks only where it fits beside its leaf's tasks.
  Time from_;                // It cannot start earlier.
};

}  // namespace heddle
