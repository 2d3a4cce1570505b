#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "base/large_vector.h"
#include "base/summary_tree.h"
#include "base/work_list.h"
#include "core/sched/ledger/ledger.h"
#include "core/sched/order/order_key.h"

namespace heddle {

struct Turn {
  JobSlot job = 0;
  std::uint32_t group = 0;
  std::optional<NodeId> node;  // Where there is room for a task, if anywhere.
};

// Whose turn it is.
//
// Each queue keeps its waiting children in order of dominant share over weight, and a change moves
// only the entries on its path. There is one such lane for tasks that need only memory, one for
// those that reserve cores too, and one for each named resource, and a queue stands in each by the
// resources that the lane is about. So having all the cores costs a queue no GPUs, nor the reverse:
// the aim of hierarchical DRF (Bhattacharya et al., SoCC 2013), without rescaling any subtree. Each
// partition but the default one has a lane of its own.
//
// A leaf keeps its users in order of their first jobs, and each user keeps their own jobs. So a
// change in a user's use moves one entry, however many jobs they have.
class Order {
 public:
  explicit Order(const Ledger& ledger);

  // Its figures have changed.
  void touch(JobSlot job);
  void touch_member(MemberSlot member);
  void touch(QueueId queue);
  // Call before the job leaves the ledger.
  void remove(const Ledger& ledger, JobSlot job);
  void add(const Ledger& ledger, QueueId id);
  // Call before the queue, which has no job, leaves the ledger.
  void remove(const Ledger& ledger, QueueId id);

  // The queue's limit stops these classes until unbar().
  void bar(QueueId queue, const ShapeSet& classes);
  // Claims on the queue's limit stop these classes for the rest of the pass, but for the tasks
  // whose time limit is at most `longest`.
  void bar_if_long(QueueId queue, const ShapeSet& classes, Duration longest);
  // A limit on the user stops this class for the rest of the pass.
  void bar_member(MemberSlot member, ShapeClass stopped);
  // The user_max of their leaf stops this class until one of their jobs is touched.
  void cap_member(MemberSlot member, ShapeClass stopped);
  // They would take the leaf past its share of cores, until unbar().
  void mark_past_share(QueueId leaf, const ShapeSet& classes);
  void unmark_all();
  // For the leaf and all above it.
  void unbar(const Ledger& ledger, QueueId leaf);

  void end_pass(Ledger& ledger);
  // Takes in what has been touched. Those below are as of the last call, which end_pass() and each
  // search make.
  void settle(Ledger& ledger);

  // The first few of the leaf's waiting jobs whose own priority is above this one.
  [[nodiscard]] std::vector<JobSlot> jobs_above(const Ledger& ledger, QueueId leaf,
                                                std::int64_t priority) const;
  // The job that stands first in the leaf.
  [[nodiscard]] std::optional<JobSlot> first_in(QueueId leaf) const;
  // The same among the jobs that wait in this partition.
  [[nodiscard]] std::optional<JobSlot> first_in(const Ledger& ledger, QueueId leaf,
                                                Partition partition) const;
  // Of the leaf's highest priority: in a `fair` leaf the job that has gone longest without a start,
  // and otherwise the first. Those that are `unseated_until` later are left out.
  [[nodiscard]] std::optional<JobSlot> eldest_in(const Ledger& ledger, QueueId leaf, Time now,
                                                 std::optional<MemberSlot> of_user = {}) const;
  // For one that was. Only a higher priority displaces it in a `fair` leaf.
  [[nodiscard]] bool is_still_eldest(const Ledger& ledger, JobSlot slot, Time now) const;
  // Those that have a waiting job of another class than `idle`.
  [[nodiscard]] const std::set<QueueId>& waiting_leaves() const { return waiting_leaves_; }
  // Whether the one request stands before the other, guarantees aside. Both must be listed.
  [[nodiscard]] static bool precedes(const Ledger& ledger, const Turn& one, const Turn& other);
  // The shortest time limit of a job that waits beneath the queue.
  [[nodiscard]] Duration shortest_in(QueueId queue) const;

 private:
  friend class TurnSearch;

  static constexpr auto kEnterAll = [](const auto& /*summary*/) { return true; };

  struct Summary {
    ShapeSet shapes;
    ShapeSet within_share;  // Those of leaves that are not known to be past their share of cores.
    Duration shortest{};    // Of the time limits.
    JobId oldest{};
    // These are of the lowest tier alone.
    std::int64_t tier = 0;
    double use = 0;
    double weight = 0;  // 0 where the level is not a use over a weight.
    double heaviest_weight = 0;
    std::uint32_t heaviest = 0;

    void add(const Summary& other);
    bool exchange(const Summary& before, const Summary& after);
  };

  // A job among its user's, a user in a leaf, or a queue in one of its parent's lanes.
  struct Entry {
    OrderKey key;
    Summary waiting;

    bool operator<(const Entry& other) const { return key < other.key; }
    [[nodiscard]] const Summary& summary() const { return waiting; }
  };

  using Line = SummaryTree<Entry>;
  using Age = std::tuple<std::int64_t, double, JobId, JobSlot>;

  // A queue below its guarantee has a second entry, for the shapes that the guarantee is about.
  struct Places {
    Line::Handle plain = Line::kNone;
    Line::Handle guaranteed = Line::kNone;
  };

  struct Queue {
    boost::container::small_vector<Places, kKinds> places;  // By lane.
    ShapeSet barred;
    ShapeSet past_share;
    ShapeSet spent;  // In this leaf, these can have no turn in this pass.
    boost::container::small_vector<Line, 1> lanes;  // A leaf has only one.
    std::set<Age> by_age;
  };

  struct Member {
    Line::Handle handle = Line::kNone;
    bool is_capped = false;
    ShapeSet barred;
    Line jobs;
  };

  struct JobPlace {
    Line::Handle handle = Line::kNone;
    std::uint64_t declined_in = 0;  // The pass.
    int times_passed = 0;
    std::optional<Age> age;
  };

  struct LongBar {
    QueueId queue{};
    ShapeSet classes;
    Duration longest{};
  };

  static const Entry* first_of(const Line& line);
  static Entry entry_of(const OrderKey& key, double weight, Summary waiting);
  void uncap(MemberSlot member);
  void relist_stale(const Ledger& ledger);
  void prefetch_standing(const Ledger& ledger, QueueId id) const;
  void relist_job(const Ledger& ledger, JobSlot slot);
  void set_age(QueueId leaf, JobPlace& place, const std::optional<Age>& age);
  void relist_member(const Ledger& ledger, MemberSlot slot);
  void relist_queue(const Ledger& ledger, QueueId id);
  void list_in_lane(const Ledger& ledger, QueueId id, Kind lane, Line& line);
  [[nodiscard]] static std::optional<Entry> guaranteed_entry(const Ledger& ledger, QueueId id,
                                                             Kind lane, const Summary& waiting);

  LargeVector<Queue> queues_;
  LargeVector<Member> members_;
  LargeVector<JobPlace> jobs_;
  std::vector<std::uint32_t> depths_;  // By queue. The root's is 0.
  WorkList<JobSlot> stale_jobs_;
  WorkList<MemberSlot> stale_members_;
  std::vector<WorkList<QueueId>> stale_queues_;  // By depth.
  std::set<QueueId> barring_;  // Those with a class that is barred, or past their share.
  std::set<QueueId> waiting_leaves_;
  std::vector<JobSlot> jobs_aside_;
  std::vector<MemberSlot> barred_members_;
  std::map<MemberSlot, ShapeSet> caps_;
  std::uint64_t limit_changes_ = 0;  // The ledger's, as of the last settle().
  std::vector<LongBar> long_bars_;
  std::vector<QueueId> spent_leaves_;
  std::uint64_t pass_ = 1;
};

}  // namespace heddle
