#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/sched/ledger/limits.h"

namespace heddle {

// Keeps reserving from being a way round the queues. The cores that running shared tasks name count
// as their queue's demand, and no other queue may reserve beyond its share what is thus theirs.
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

  [[nodiscard]] std::optional<Breach> check(const Ledger& ledger, QueueId leaf,
                                            std::int64_t millicores) const;

 private:
  struct Leaf {
    std::int64_t share_millicores = 0;
    std::int64_t owed_millicores = 0;  // To its shared tasks.
  };

  std::vector<Leaf> leaves_;  // By queue.
  std::int64_t owed_millicores_ = 0;
  std::size_t changes_ = 0;
  std::optional<Time> due_at_;
};

}  // namespace heddle
