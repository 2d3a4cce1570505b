#include "core/sched/preempt/ranks.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <span>

namespace heddle {
namespace {

using Run = Ranks::Run;

// This part of a share is rounding.
constexpr double kShareSlack = 1e-6;
constexpr int kHalvings = 48;

struct Extent {
  std::int64_t units = 0;
  bool has_a_rest = false;
};

std::int64_t count_up_to(const Run& run, double level) {
  if (run.level > level) return 0;
  const double more =
      run.step > 0 ? (level - run.level) / run.step : static_cast<double>(run.count);
  return more >= static_cast<double>(run.count) ? run.count : static_cast<std::int64_t>(more) + 1;
}

std::int64_t amount_up_to(std::span<Run* const> runs, Kind kind, double level) {
  std::int64_t sum = 0;
  for (const Run* const run : runs) sum += count_up_to(*run, level) * run->shape[kind];
  return sum;
}

// Lays one tier out against the extent, which it exceeds. Tells `note` how many of each run's tasks
// lie within it, and whether the next lies across its end.
void cut_tier(std::span<Run* const> runs, Kind kind, Extent extent, const auto& note) {
  const std::int64_t amount = extent.units;
  double low = -1;
  double high = 0;
  for (const Run* const run : runs) {
    high = std::max(high, run->level + (run->step * static_cast<double>(run->count)));
  }
  for (int halving = 0; halving < kHalvings && high > 0; ++halving) {
    const double middle = low < 0 ? 0 : std::midpoint(low, high);
    (amount_up_to(runs, kind, middle) <= amount ? low : high) = middle;
  }
  std::int64_t left = amount - amount_up_to(runs, kind, low);
  for (Run* const run : runs) {
    const std::int64_t below = count_up_to(*run, low);
    const std::int64_t tied = count_up_to(*run, high) - below;
    const std::int64_t fit = std::min(tied, left / run->shape[kind]);
    left -= fit * run->shape[kind];
    note(*run, below + fit, fit < tied && (left > 0 || extent.has_a_rest));
    if (fit == tied) continue;
    left = 0;
    extent.has_a_rest = false;
  }
}

// The same for all of a leaf's runs that need the resource, which are in order of tier.
void cut_layout(std::vector<Run*> runs, Kind kind, Extent extent, const auto& note) {
  constexpr double kAll = std::numeric_limits<double>::infinity();
  std::erase_if(runs, [&](const Run* run) { return run->shape[kind] == 0; });
  for (auto first = runs.begin(); first != runs.end();) {
    const auto last = std::ranges::upper_bound(first, runs.end(), (*first)->tier, {}, &Run::tier);
    const std::span<Run* const> tier(std::exchange(first, last), last);
    const std::int64_t all = amount_up_to(tier, kind, kAll);
    if (all > extent.units) cut_tier(tier, kind, extent, note);
    extent = all > extent.units ? Extent{} : Extent{extent.units - all, extent.has_a_rest};
  }
}

// Puts a user's jobs side by side, so that together they rise as one job of the user's weight
// would.
void share_among_users(const Ledger& ledger, std::vector<Run>& runs) {
  struct Jobs {
    double count = 0;
    double first_tasks = 0;
  };
  std::map<std::pair<MemberSlot, std::int64_t>, Jobs> users;
  const auto user_of = [&](const Run& run) -> Jobs& {
    return users[{ledger.jobs[run.job].member, run.tier}];
  };
  for (const Run& run : runs) user_of(run).count += run.level == 0 ? 1 : 0;
  double before = 0;
  for (Run& run : runs) {
    Jobs& jobs = user_of(run);
    const double weight = ledger.members[ledger.jobs[run.job].member].weight;
    if (run.level == 0) before = std::exchange(jobs.first_tasks, jobs.first_tasks + run.step);
    run.level = (before + (run.level * jobs.count)) / weight;
    run.step *= jobs.count / weight;
  }
}

}  // namespace

Ranks::Ranks(const Ledger& ledger)
    : ledger_(ledger),
      shares_(compute_standing_shares(ledger)),
      uses_(ledger.count_partitions()),
      free_(ledger.nodes.total_free()),
      runs_(ledger.queues.size()),
      is_laid_out_(ledger.queues.size()),
      first_runs_(ledger.jobs.size()),
      set_back_(ledger.queues.size()) {
  for (Partition partition = 0; partition < ledger.count_partitions(); ++partition) {
    uses_[partition].reserve(ledger.queues.size());
    for (const QueueAccount& queue : ledger.queues) {
      uses_[partition].push_back(queue.in(partition).used);
    }
  }
  for (const auto& [id, slot] : ledger.slots) {
    add_runs(slot);
    const JobAccount& job = ledger.jobs[slot];
    if (job.setback && job.used[kSlotKind] > 0 && ledger.has_weight(job.queue)) {
      set_back_[raw(job.queue)].push_back(slot);
    }
  }
  for (std::vector<JobSlot>& jobs : set_back_) {
    std::ranges::sort(jobs, {}, [&](JobSlot slot) { return ledger.jobs[slot].setback; });
  }
}

bool Ranks::is_sheltered(JobSlot slot) const {
  const JobAccount& job = ledger_.jobs[slot];
  if (!job.setback) return false;
  const std::vector<JobSlot>& jobs = set_back_[raw(job.queue)];
  if (!jobs.empty() && jobs.front() == slot) return true;
  const auto exposed = std::ranges::find_if(
      jobs, [&](JobSlot each) { return best_band_of(each) > Band::kWithinShare; });
  return exposed != jobs.end() && *exposed == slot;
}

void Ranks::add_runs(JobSlot slot) {
  const JobAccount& job = ledger_.jobs[slot];
  const QueueRules& rules = ledger_.cluster.at(job.queue).rules;
  const Standing standing = standing_of(ledger_, job, job.priority, standing_demand(ledger_, job));
  std::vector<Run>& runs = runs_[raw(job.queue)];
  first_runs_[slot] = runs.size();
  const std::size_t groups = job.gang_size > 0 ? 1 : job.groups.size();
  const double weight = rules.shares_among_users() ? 1 : standing.weight;
  double level = 0;
  for (const bool is_master : {true, false}) {
    for (std::uint32_t group = 0; group < groups; ++group) {
      if (job.groups[group].need.is_master != is_master) continue;
      std::int64_t count = count_standing(ledger_, job, group);
      if (job.gang_size > 0) count = std::min<std::int64_t>(count, 1);
      const Partition partition = job.groups[group].need.partition;
      const double admitted = shares_.partitions[partition].admitted[slot];
      Run run{.job = slot,
              .group = group,
              .partition = partition,
              .shape = job.room_at_once_in(group, partition),
              .count = std::llround(std::ceil(static_cast<double>(count) * admitted)),
              .tier = standing.tier + (job.groups[group].is_idle ? 4 * kMaxPriority : 0),
              .level = level};
      if (job.has_started) run.count = std::max(run.count, std::min<std::int64_t>(count, 1));
      if (run.count == 0) continue;
      if (rules.policy == Policy::kFair) run.step = ledger_.dominant(run.shape).second / weight;
      level += run.step * static_cast<double>(run.count);
      runs.push_back(run);
    }
  }
}

void Ranks::lay_out(QueueId leaf) const {
  if (is_laid_out_[raw(leaf)]) return;
  is_laid_out_[raw(leaf)] = true;
  std::vector<Run>& runs = runs_[raw(leaf)];
  if (ledger_.cluster.at(leaf).rules.shares_among_users()) share_among_users(ledger_, runs);
  for (Partition partition = 0; partition < ledger_.count_partitions(); ++partition) {
    cut_partition(leaf, partition);
  }
}

void Ranks::cut_partition(QueueId leaf, Partition partition) const {
  const Room& guarantee = ledger_.queue(leaf).in(partition).guarantee;
  std::vector<Run*> by_tier;
  for (Run& run : runs_[raw(leaf)]) {
    if (run.partition != partition) continue;
    run.within = run.across = run.count;
    run.guaranteed = (run.shape.kinds() & guarantee.kinds()) != 0 ? run.count : 0;
    by_tier.push_back(&run);
  }
  std::ranges::stable_sort(by_tier, {}, &Run::tier);
  for (Kind kind = 0; kind < ledger_.names.count(); ++kind) {
    if (kind == kSlotKind) continue;
    const double share =
        shares_.of(leaf, partition)[kind] * static_cast<double>(ledger_.nodes.total()[kind]);
    const std::int64_t amount = whole_units(share * (1 + kShareSlack));
    // A share may end inside a unit, such as a GPU.
    const bool has_a_rest = share * (1 - kShareSlack) > static_cast<double>(amount) + kShareSlack;
    cut_layout(by_tier, kind, {amount, has_a_rest},
               [](Run& run, std::int64_t within, bool is_across) {
                 run.within = std::min(run.within, within);
                 run.across = std::min(run.across, within + (is_across ? 1 : 0));
               });
    if (guarantee[kind] == 0) continue;
    cut_layout(by_tier, kind, {guarantee[kind]},
               [](Run& run, std::int64_t within, bool /*is_across*/) {
                 run.guaranteed = std::min(run.guaranteed, within);
               });
  }
}

Band Ranks::band_of(JobSlot slot, std::uint32_t group, std::int64_t position) const {
  const JobAccount& job = ledger_.jobs[slot];
  if (job.gang_size > 0) position = group = 0;
  lay_out(job.queue);
  for (const Run& run : std::span(runs_[raw(job.queue)]).subspan(first_runs_[slot])) {
    if (run.job != slot) break;
    if (run.group != group || position >= run.across) continue;
    if (position >= run.within) return Band::kAcrossShare;
    return position < run.guaranteed ? Band::kGuaranteed : Band::kWithinShare;
  }
  return Band::kBeyondShare;
}

Band Ranks::best_band_of(JobSlot slot) const {
  Band best = Band::kBeyondShare;
  for (std::uint32_t group = 0; group < ledger_.jobs[slot].groups.size(); ++group) {
    best = std::min(best, band_of(slot, group, 0));
  }
  return best;
}

}  // namespace heddle
