#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/sched/scheduler_state.h"

namespace heddle {

struct Placement {
  AttemptId attempt;
  std::uint32_t group = 0;
  NodeId node{};
};

// One pass over the waiting jobs, in order: each starts its tasks, makes a claim, or is passed
// over. It owns what it finds out on the way, which is good only until room is freed again.
class Pass {
 public:
  Pass(SchedulerState& state, std::vector<Placement>& placements, Time now)
      : state_(state), ledger_(state.ledger), placements_(placements), now_(now) {}

  // Returns whether its starts may have let a task start that it had passed over.
  [[nodiscard]] bool run();

 private:
  // Each hold keeps room idle, and costs every round some time.
  static constexpr std::size_t kMostHolders = 8;
  static constexpr std::int64_t kMostAnnexed = 64;
  // With more claims than these on a queue, those that would bind nobody are not made.
  static constexpr std::size_t kFewClaims = 32;
  using Requests = std::set<std::pair<JobSlot, std::uint32_t>>;

  struct Holder {
    Turn turn;
    QueueId leaf{};
    unsigned kinds = 0;
    std::int64_t more = 0;  // How many further nodes its leaf may hold.
  };

  void serve_takers();
  bool overtake(const PreemptClaim& claim);
  void serve_seniors();
  [[nodiscard]] bool has_unserved_senior(QueueId leaf) const;
  // The oldest that has not had its turn in this pass, and that no guarantee lets the leaf pass.
  // Returns whether there was one.
  bool serve_senior_before(QueueId leaf);
  void claim_for_senior(Seniority::Seat& seat);
  void take_turns(Reach reach = {});
  bool judge(Turn& turn);
  // Gives the turn a node, if its task or gang can start. Returns false if it waits by choice.
  bool find_node(Turn& turn);
  void start(const Turn& turn);
  // For one that cannot start. Returns whether it has a claim.
  bool claim(const Turn& turn);
  bool claim_limit(const Turn& turn, const Breach& breach);
  [[nodiscard]] std::optional<Time> holds_from(const Turn& turn,
                                               const std::optional<Breach>& breach) const;
  bool hold(const Turn& turn, Time from);
  [[nodiscard]] bool is_holding(const JobAccount& job, std::uint32_t group) const;
  bool annex(const Turn& turn);
  void note_limit(const Turn& turn, const Breach& breach);
  [[nodiscard]] bool is_at_user_max(const Turn& turn, const Breach& breach) const;
  [[nodiscard]] bool is_needless_claim(const Turn& turn, const Breach& breach) const;
  void bar_behind_claims(const Turn& turn, const Breach& breach);
  [[nodiscard]] bool stops_class(const Turn& turn, const Breach& breach) const;
  [[nodiscard]] std::optional<Breach> find_limit(const Turn& turn) const;
  [[nodiscard]] bool is_taking(const JobAccount& job, std::uint32_t group) const;
  [[nodiscard]] bool may_hold(const Turn& turn) const;
  [[nodiscard]] bool may_claim(const Turn& turn, const Breach& breach) const;
  void let_users_go_on(QueueId leaf);
  void rule_out(ShapeClass member);
  void place(JobSlot slot, std::span<const Spot> spots);

  SchedulerState& state_;
  Ledger& ledger_;
  std::vector<Placement>& placements_;
  Time now_;
  bool pass_again_ = false;
  bool gang_may_fit_later_ = false;
  bool serves_idle_ = false;
  bool idle_waits_ = false;
  bool held_to_share_ = false;  // SharedCores has stopped a request.
  RuledOut ruled_out_;
  std::vector<Holder> holders_;
  std::int64_t annexed_ = 0;
  Requests without_claim_;
  // By leaf and user, those that a min_user_share has stopped.
  std::map<QueueId, std::map<std::string, Requests>> held_back_;
};

}  // namespace heddle
