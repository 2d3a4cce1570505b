#include "referee/model.h"

#include <algorithm>

namespace heddle::referee {

std::int64_t Job::tasks() const {
  std::int64_t sum = 0;
  for (const Group& group : groups) sum += group.count;
  return sum;
}

bool Model::is_within(std::size_t queue, std::size_t ancestor) const {
  while (queue > ancestor) queue = queues[queue].parent;
  return queue == ancestor;
}

std::vector<std::size_t> Model::lineage(std::size_t queue) const {
  std::vector<std::size_t> line{queue};
  while (line.back() != kRoot) line.push_back(queues[line.back()].parent);
  return line;
}

Millis Model::last_change() const {
  Millis last = 0;
  for (const Job& job : jobs) last = std::max(last, job.at);
  for (const Change& change : changes) {
    if (change.kind != Change::Kind::kSnapshot) last = std::max(last, change.at);
  }
  return last;
}

std::int64_t Model::share_by_weight(std::size_t queue) const {
  std::int64_t share = kWhole;
  for (; queue != kRoot; queue = queues[queue].parent) {
    std::int64_t total = 0;
    for (std::size_t sibling = 1; sibling < queues.size(); ++sibling) {
      if (queues[sibling].parent == queues[queue].parent) total += queues[sibling].weight;
    }
    share = share * queues[queue].weight / std::max<std::int64_t>(total, 1);
  }
  return share;
}

}  // namespace heddle::referee
