#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/slab.h"
#include "core/sched/ledger/ledger.h"
#include "core/sched/order/dues.h"

namespace heddle {

// What one queue, or one user in a leaf, has used. Both sums are of dominant-resource seconds with
// the whole cluster as the unit, and halve in each usage_half_life.
struct PastUse {
  double used = 0;
  double due = 0;  // Its share of what it and its siblings used, for as long as it had demand.
  Time at;
  Duration half_life = std::chrono::hours(24);
  // How fast each has grown since.
  double use_rate = 0;
  double due_rate = 0;

  [[nodiscard]] PastUse as_of(Time now) const;
  [[nodiscard]] bool is_growing() const { return use_rate != 0 || due_rate != 0; }
  [[nodiscard]] bool is_blank() const { return used == 0 && due == 0 && !is_growing(); }
};

// A queue's path, and a user's name or else nothing.
using PastUseKey = std::pair<std::string, std::string>;

// The memory of use. It samples the ledger, and writes each account's Balance there. Its records go
// by name, so they outlive a reload, and a queue or a user that has no job for a while.
//
// A queue that has all the cores must still get its turns at the GPUs. So while jobs differ in
// appetite, a queue's order goes by a further record for each. It also has one for each partition
// but the default one. Those are not stored.
class UsageMemory {
 public:
  // Those whose place in the order has changed.
  struct Moved {
    std::vector<QueueId> queues;
    std::vector<MemberSlot> members;
  };

  // For an account that is new.
  void recall(Ledger& ledger, MemberSlot slot);
  // Call at both ends of a round in which something has changed. A sample takes a look at every
  // queue and user, so where there are many it waits until due_at().
  Moved begin_round(Ledger& ledger, Time now);
  void end_round(const Ledger& ledger);
  [[nodiscard]] std::optional<Time> due_at() const { return due_at_; }

  [[nodiscard]] std::map<PastUseKey, PastUse> records(Time now) const;
  [[nodiscard]] PastUse of(const PastUseKey& key, Time now) const;
  // The record by which jobs of that appetite are put in order.
  [[nodiscard]] PastUse of_queue(const std::string& path, Appetite appetite, Time now) const;
  // Calls with each key, in order, and its record as of its last sample.
  void visit(const auto& call) const {
    for (const auto& [key, record] : by_key_) {
      if (key.second.empty()) call(key.first, records_[record]);
    }
  }
  // Call before the first round.
  void restore(const PastUseKey& key, const PastUse& past);
  // For another ledger.
  [[nodiscard]] UsageMemory detached() const;
  // A queue has left this position.
  void note_vacancy(QueueId id);

 private:
  using Record = std::uint32_t;

  using Key = std::pair<PastUseKey, std::string>;  // With the label of its partition.
  using RecordsByAppetite = std::array<Record, kAppetites>;

  struct QueueRecords {
    boost::container::small_vector<Record, 1> overall;  // By partition.
    std::optional<RecordsByAppetite> by_appetite;
  };

  [[nodiscard]] Record record_for(QueueId id, Appetite appetite) const;
  void find_records_by_appetite(const Ledger& ledger);
  Record record_of(const PastUseKey& key, const std::string& label = {});
  Balance bring_up_to_date(Record record, Duration half_life);
  void find_active(Ledger& ledger);
  [[nodiscard]] bool is_mixed_in(Partition partition) const {
    return is_mixed_ && partition == kDefaultPartition;
  }
  void balance_queues(Ledger& ledger, Partition partition, Moved& moved);
  void balance_members(Ledger& ledger, Moved& moved);
  void set_rates(Record record, double use, double due);
  void set_members_rates(const Ledger& ledger);
  void forget_faded();

  std::vector<ShareEstimator> shares_;  // By partition.
  Slab<PastUse> records_;
  std::map<Key, Record> by_key_;
  std::map<std::string, RecordsByAppetite> by_appetite_;  // By path.
  std::vector<Record> growing_;                           // Those with a rate.
  std::vector<QueueRecords> of_queues_;                   // By queue.
  std::vector<Record> of_members_;                        // By slot.
  std::vector<QueueId> active_;  // Those that had jobs at the last sample, parents first.
  std::size_t kept_ = 0;         // How many records were left when they were last thinned.
  std::optional<Time> sampled_at_;
  bool is_sampling_ = false;
  bool is_mixed_ = false;  // At the last sample, jobs differed in appetite.
  std::optional<Time> due_at_;
};

}  // namespace heddle
