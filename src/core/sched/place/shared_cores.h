#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/sched/ledger/limits.h"

namespace heddle {

// Keeps reserving from being a way round the queues. The cores that running shared tasks name count
// as their queue's demand, and no other queue may reserve beyond its share what is thus theirs.
// Each partition's cores are divided by themselves.
class SharedCores {
 public:
  void note_change() { ++changes_; }
  // A queue has left this position, or is new in it.
  void note_vacancy(QueueId id);
  // Dividing the cores takes a look at every queue. So where there are many, it waits until enough
  // tasks have started or ended to be worth it, or else until due_at().
  // Returns whether the shares may have changed.
  bool refresh(const Ledger& ledger, Time now);
  [[nodiscard]] std::optional<Time> due_at() const { return due_at_; }

  // For a task or a gang of the job.
  [[nodiscard]] std::optional<Breach> check(const Ledger& ledger, const JobAccount& job,
                                            const Need& need) const;
  [[nodiscard]] std::optional<Breach> check(const Ledger& ledger, QueueId leaf, Partition partition,
                                            std::int64_t millicores) const;

 private:
  struct Leaf {
    std::int64_t share_millicores = 0;
    std::int64_t owed_millicores = 0;  // To its shared tasks.
  };

  struct Division {
    std::vector<Leaf> leaves;  // By queue. Empty while the partition has cores for all.
    std::int64_t owed_millicores = 0;
  };

  static Division divide(const Ledger& ledger, Partition partition);

  std::vector<Division> divisions_;  // By partition. Empty while each has cores for all.
  std::size_t changes_ = 0;
  std::optional<Time> due_at_;
};

}  // namespace heddle
