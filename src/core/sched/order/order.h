#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "base/summary_tree.h"
#include "core/sched/ledger/ledger.h"

namespace heddle {

struct Turn {
  JobSlot job = 0;
  std::uint32_t group = 0;
  std::optional<NodeId> node;  // Where there is room for a task, if anywhere.
};

// The classes for which the present round has no more room.
struct RuledOut {
  ShapeSet for_all;
  ShapeSet past_share;  // For a leaf that they would take past its share of cores.
  ShapeSet if_long;     // For a task whose time limit is above `longest`.
  Duration longest{};

  void forget(const ShapeSet& classes) {
    for (ShapeSet* const set : {&for_all, &past_share, &if_long}) *set &= ~classes;
  }
};

// Whose turn it is.
//
// Each queue keeps its waiting children in order of dominant share over weight, and a change moves
// only the entries on its path. There is one such lane for tasks that need only memory, one for
// those that reserve cores too, and one for each named resource, and a queue stands in each by the
// resources that the lane is about. So having all the cores costs a queue no GPUs, nor the reverse:
// the aim of hierarchical DRF (Bhattacharya et al., SoCC 2013), without rescaling any subtree.
class Order {
 public:
  // Takes the request's turn, or returns false to let the search go on.
  using Judge = std::function<bool(Turn&)>;

  explicit Order(const Ledger& ledger) : queues_(ledger.queues.size()) {}

  // Its figures have changed.
  void touch(JobSlot job);
  void touch(QueueId queue);
  // Call before the job leaves the ledger.
  void remove(const Ledger& ledger, JobSlot job);
  void add(QueueId queue);
  // Call before the queue, which has no job, leaves the ledger.
  void remove(const Ledger& ledger, QueueId id);

  // The queue's limit stops these classes until unbar().
  void bar(QueueId queue, const ShapeSet& classes);
  // They would take the leaf past its share of cores, until unbar().
  void mark_past_share(QueueId leaf, const ShapeSet& classes);
  void unmark_all();
  // For the leaf and all above it.
  void unbar(const Ledger& ledger, QueueId leaf);

  // The first request in order that is not ruled out and that `judge` takes. The judge may rule out
  // more classes as it goes. It is not asked twice in a round about a job that it has turned down.
  std::optional<Turn> next(Ledger& ledger, const RuledOut& ruled_out, const Judge& judge);

  void end_round(Ledger& ledger);

  // The first few of the leaf's waiting jobs whose own priority is above this one.
  [[nodiscard]] std::vector<JobSlot> jobs_above(Ledger& ledger, QueueId leaf,
                                                std::int64_t priority);
  // The job that stands first in the leaf, between rounds.
  [[nodiscard]] std::optional<JobId> first_in(QueueId leaf) const;

 private:
  struct Summary {
    ShapeSet shapes;
    ShapeSet within_share;  // Those of leaves that are not known to be past their share of cores.
    Duration shortest{};    // Of the time limits.
    JobId oldest{};
    // These are of the lowest tier alone.
    std::int64_t tier = 0;
    double use = 0;
    double weight = 0;
    double heaviest_weight = 0;
    std::uint32_t heaviest = 0;

    void add(const Summary& other);
  };

  // A job in its leaf, or a queue in one of its parent's lanes.
  struct Entry {
    std::int64_t tier = 0;
    double level = 0;
    JobId oldest{};  // Of the jobs that wait there, which makes ties go by arrival.
    std::uint32_t who = 0;
    ShapeSet shapes;
    ShapeSet within_share;
    Duration shortest{};
    double weight = 0;  // 0 where the level is not a use over a weight.

    // Two queues have the same `oldest` while a job that has moved is listed in both.
    bool operator<(const Entry& other) const {
      return std::tie(tier, level, oldest, who) <
             std::tie(other.tier, other.level, other.oldest, other.who);
    }
    [[nodiscard]] Summary summary() const;
  };

  using Line = SummaryTree<Entry>;

  // A queue below its guarantee has a second entry, for the shapes that the guarantee is about.
  struct Places {
    Line::Handle plain = Line::kNone;
    Line::Handle guaranteed = Line::kNone;
  };

  struct Queue {
    std::array<Line, kKinds> lanes;  // A leaf uses only the first.
    std::array<Places, kKinds> places;
    ShapeSet barred;
    ShapeSet past_share;
    bool is_stale = false;
    ShapeSet spent;  // In this leaf, these can have no turn in this pass.
  };

  struct JobPlace {
    Line::Handle handle = Line::kNone;
    bool is_stale = false;
    std::uint64_t declined_in = 0;  // The round.
    int times_passed = 0;
  };

  struct Search {
    const Ledger& ledger;
    const RuledOut& ruled_out;
    const Judge& judge;
    Kind lane = 0;

    Turn turn;
  };

  void settle(Ledger& ledger);
  static const Entry* first_of(const Line& line);
  void relist_job(const Ledger& ledger, JobSlot slot);
  void relist_queue(const Ledger& ledger, QueueId id);
  void list_in_lane(const Ledger& ledger, QueueId id, Kind lane, const Summary& waiting);
  bool search_queue(Search& search, QueueId id, const ShapeSet& allowed);
  bool search_job(Search& search, JobSlot slot, const ShapeSet& allowed);
  [[nodiscard]] const Entry* find_lagging(const Search& search, QueueId id,
                                          const Entry& first) const;

  std::vector<Queue> queues_;
  std::vector<JobPlace> jobs_;
  std::vector<JobSlot> stale_jobs_;
  std::vector<QueueId> stale_queues_;  // A heap, so that children come before their parents.
  std::set<QueueId> barring_;          // Those with a class that is barred, or past their share.
  std::vector<JobSlot> jobs_aside_;
  std::vector<QueueId> spent_leaves_;
  std::uint64_t round_ = 1;
  std::vector<const Entry*> path_;  // From the job up, once a search has found a turn.
  std::vector<const Entry*> best_path_;
};

}  // namespace heddle
