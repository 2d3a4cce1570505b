#include "referee/properties/fairness.h"

#include <algorithm>

#include "base/text.h"

namespace heddle::referee {

std::size_t FairOverTime::party_of(std::size_t job) const {
  return model.family == Family::kUserBacklogs ? model.jobs[job].user : model.jobs[job].queue;
}

// A hole is free room on a node that no other queue's task fits.
void FairOverTime::before(const Entry& entry) {
  if (entry.kind != Entry::Kind::kStart || model.family != Family::kQueueBacklogs) return;
  std::int64_t free = model.nodes[entry.node].capacity[model.contested];
  for (const Task& task : state.tasks) {
    free -= task.node == entry.node ? task.need[model.contested] : 0;
  }
  const Job& own = model.jobs[entry.job];
  if (std::ranges::all_of(model.jobs, [&](const Job& other) {
        const std::int64_t need = other.groups[0].need[model.contested];
        return other.queue == own.queue || need == 0 || need > free;
      })) {
    used_of_holes_[own.queue] +=
        static_cast<double>(own.groups[0].need[model.contested] * own.groups[0].duration);
  }
}

void FairOverTime::after_instant(Millis next) {
  const Millis span = std::min(next, log.end) - state.now;
  for (const Task& task : state.tasks) {
    used_[task.job] += static_cast<double>(task.need[model.contested] * span);
  }
}

void FairOverTime::at_end() {
  const bool of_users = model.family == Family::kUserBacklogs;
  if (!of_users && model.family != Family::kQueueBacklogs) return;
  std::map<std::size_t, double> by_party;
  double total = 0;
  for (std::size_t job = 0; job < used_.size(); ++job) {
    by_party[party_of(job)] += used_[job];
    total += used_[job];
  }
  for (const auto& [party, used] : by_party) {
    const double due = of_users ? 1 / static_cast<double>(by_party.size())
                                : static_cast<double>(model.share_by_weight(party)) / kWhole;
    const double part = used / std::max(total, 1.0);
    const double of_holes = used_of_holes_[party] / std::max(total, 1.0);
    if (part >= 0.9 * due && part - of_holes <= 1.1 * due) continue;
    verdict.add(kFairOverTime, log.end,
                compose("{} has had {:.1f} % of what was used, and its share is {:.1f} %",
                        of_users ? compose("user u{}", party) : model.queues[party].path,
                        100 * part, 100 * due));
  }
}

}  // namespace heddle::referee
