#include "referee/properties/fairness.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace heddle::referee {

std::size_t FairOverTime::party_of(std::size_t job) const {
  return model.family == Family::kUserBacklogs ? model.jobs[job].user : model.jobs[job].queue;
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
    if (std::abs(part - due) <= due / 10) continue;
    verdict.add(kFairOverTime, log.end,
                compose("{} has had {:.1f} % of what was used, and its share is {:.1f} %",
                        of_users ? compose("user u{}", party) : model.queues[party].path,
                        100 * part, 100 * due));
  }
}

}  // namespace heddle::referee
