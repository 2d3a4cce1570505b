// The work that preemption throws away: heddle's choice of victims against killing the newest
// containers first. A busy cluster runs for a simulated day. Now and then a job asks for room, both
// choose victims from that same state, and the job is withdrawn before anything is killed.

#include <algorithm>
#include <cstdio>
#include <map>
#include <random>
#include <set>

#include "base/text.h"
#include "driving.h"

namespace heddle::bench {
namespace {

using namespace std::chrono_literals;

constexpr int kNodes = 64;
constexpr std::int64_t kCoresPerNode = 16;
constexpr std::uint32_t kSeeds = 20;
constexpr Duration kTick = 5s;
constexpr Duration kWarmUp = 4h;
constexpr Duration kLength = 24h;
constexpr Duration kProbeEvery = 10min;
constexpr Duration kCheckpointEvery = 15min;
constexpr int kBacklog = 3;  // Jobs that are kept waiting, so that the cluster stays full.

// Bounds are inclusive.
struct Range {
  std::int64_t least = 0;
  std::int64_t most = 0;
};

struct Sort {
  Range tasks;
  Range log2_cores;
  Range seconds;
  bool gang = false;
  bool checkpoints = false;
};

constexpr Sort kGangs{
    .tasks = {4, 32}, .log2_cores = {2, 2}, .seconds = {3600, 14'400}, .gang = true};
constexpr Sort kLong{.tasks = {1, 8}, .log2_cores = {1, 2}, .seconds = {3600, 28'800}};
constexpr Sort kShort{.tasks = {10, 100}, .log2_cores = {0, 0}, .seconds = {30, 300}};

struct Running {
  AttemptId id;
  NodeId node{};
  std::int64_t cores = 0;
  bool gang = false;
  Time started;
  Time saved;  // Its start, or its last checkpoint.
  Time due;
};

struct Need {
  std::int64_t tasks = 0;
  std::int64_t cores_each = 0;
};

// A copy of the cluster in which tasks are killed on paper.
class Victims {
 public:
  Victims(const std::map<AttemptId, Running>& running, Time now)
      : alive_(running), free_(kNodes, kCoresPerNode), now_(now) {
    for (const auto& [id, task] : alive_) free_[raw(task.node)] -= task.cores;
  }

  // A gang cannot go on without a member, so all its work is lost, and all its room is gained.
  void kill(AttemptId id) {
    const auto found = alive_.find(id);
    if (found == alive_.end()) return;
    const bool gang = found->second.gang;
    auto next = gang ? alive_.lower_bound({.job = id.job}) : found;
    while (next != alive_.end() && (gang ? next->first.job == id.job : next->first == id)) {
      const Running& task = next->second;
      free_[raw(task.node)] += task.cores;
      lost_core_s_ += static_cast<double>(task.cores) * to_seconds(now_ - task.saved);
      next = alive_.erase(next);
    }
  }

  // Goes down the list, and kills those seen on a node once that gives room for another task there.
  // So no kill is wasted, which is kinder to YARN than its Capacity Scheduler is.
  void kill_in_order(const std::vector<Running>& order, const Need& need) {
    std::vector<std::vector<Running>> marked(kNodes);
    for (const Running& task : order) {
      if (room_for(need) == need.tasks) return;
      std::vector<Running>& here = marked[raw(task.node)];
      here.push_back(task);
      std::erase_if(here, [&](const Running& each) { return !alive_.contains(each.id); });
      std::int64_t cores = free_[raw(task.node)] % need.cores_each;
      for (const Running& each : here) cores += each.cores;
      if (cores < need.cores_each) continue;
      for (const Running& each : here) kill(each.id);
    }
  }

  // No choice of victims loses less: this takes single cores, wherever they are.
  [[nodiscard]] double floor_for(const Need& need) const {
    std::int64_t lack = need.tasks * need.cores_each;
    for (const std::int64_t cores : free_) lack -= cores;
    std::multimap<Time, std::int64_t, std::greater<>> cores_by_save;
    for (const auto& [id, task] : alive_) cores_by_save.emplace(task.saved, task.cores);
    double core_s = 0;
    for (const auto& [saved, cores] : cores_by_save) {
      core_s +=
          static_cast<double>(std::clamp<std::int64_t>(lack, 0, cores)) * to_seconds(now_ - saved);
      lack -= cores;
    }
    return core_s;
  }

  [[nodiscard]] std::int64_t room_for(const Need& need) const {
    std::int64_t tasks = 0;
    for (const std::int64_t cores : free_) tasks += cores / need.cores_each;
    return std::min(tasks, need.tasks);
  }
  [[nodiscard]] double lost_core_s() const { return lost_core_s_; }

 private:
  std::map<AttemptId, Running> alive_;
  std::vector<std::int64_t> free_;
  Time now_;
  double lost_core_s_ = 0;
};

struct Totals {
  double cores_asked = 0;
  double cores_gained = 0;
  double floor = 0;  // This and the rest in core-seconds.
  double by_heddle = 0;
  double by_node = 0;
  double by_newest_job = 0;
  double by_newest_task = 0;

  void add(const Totals& other) {
    cores_asked += other.cores_asked;
    cores_gained += other.cores_gained;
    floor += other.floor;
    by_heddle += other.by_heddle;
    by_node += other.by_node;
    by_newest_job += other.by_newest_job;
    by_newest_task += other.by_newest_task;
  }

  void print(const std::string& label) const {
    const auto beside = [&](double theirs) {
      return compose("{:.0f} ({:.2f})", theirs / 3600, by_heddle / theirs);
    };
    std::printf("  %-6s %8.1f%% %7.0f %7.0f %17s %17s %17s\n", label.c_str(),
                100 * cores_gained / cores_asked, floor / 3600, by_heddle / 3600,
                beside(by_node).c_str(), beside(by_newest_job).c_str(),
                beside(by_newest_task).c_str());
  }
};

class Day {
 public:
  Day(const std::vector<Sort>& mix, std::uint32_t seed)
      : mix_(mix), core_s_(mix.size()), random_(seed), control_(batch_and_urgent(), {}) {
    for (int i = 0; i < kNodes; ++i) {
      control_.reconciler().observe_node(now_, {.spec = node_of(compose("n{}", i), kCoresPerNode)});
    }
  }

  Totals run() {
    for (; now_ < Time(kLength); now_ += kTick) {
      if (now_ >= Time(kWarmUp) && now_.time_since_epoch() % kProbeEvery == 0s) probe();
      advance_tasks();
      while (std::ssize(waiting_) < kBacklog) submit();
      decide();
    }
    control_.view().audit();
    return totals_;
  }

 private:
  struct Plan {
    const Sort* sort = nullptr;
    Duration duration{};
  };

  std::int64_t within(Range range) {
    return range.least + (static_cast<std::int64_t>(random_()) % (range.most - range.least + 1));
  }

  // Each sort gets an equal part of the core time.
  void submit() {
    const auto position =
        static_cast<std::size_t>(std::ranges::min_element(core_s_) - core_s_.begin());
    const Sort& sort = mix_[position];
    const std::int64_t tasks = within(sort.tasks);
    const std::int64_t cores = std::int64_t{1} << within(sort.log2_cores);
    const std::int64_t seconds = within(sort.seconds);
    core_s_[position] += tasks * cores * seconds;
    const JobId id = must_submit(control_, now_,
                                 {.queue = "batch",
                                  .gang = sort.gang,
                                  .groups = {{.count = tasks, .millicores = cores * 1000}}});
    plans_[id] = {.sort = &sort, .duration = std::chrono::seconds(seconds)};
    waiting_.insert(id);
  }

  void advance_tasks() {
    for (auto& [id, task] : running_) {
      if (task.due <= now_) {
        control_.tasks().observe_end(now_, task.node, id, {.exit_code = 0});
      } else if (now_ - task.saved >= kCheckpointEvery && plans_.at(id.job).sort->checkpoints) {
        ensure(control_.tasks().note_checkpoint(now_, id).has_value(),
               "a running task may checkpoint");
        task.saved = now_;
      }
    }
    std::erase_if(running_, [&](const auto& entry) { return entry.second.due <= now_; });
  }

  Round decide() {
    Round round = control_.decide(now_);
    for (const auto& [node, launch] : all_of_kind<Start>(round)) {
      const auto plan = plans_.find(launch.job->id);
      if (plan == plans_.end()) continue;
      running_[launch.attempt] = {.id = launch.attempt,
                                  .node = node,
                                  .cores = launch.job->shape(0).millicores / 1000,
                                  .gang = launch.job->spec.gang,
                                  .started = now_,
                                  .saved = now_,
                                  .due = now_ + plan->second.duration};
    }
    for (const auto& [id, status] : round.writes.statuses) {
      if (status.total().left() == 0) waiting_.erase(id);
    }
    return round;
  }

  // Asks for 16 to 256 cores, in tasks of 1 to 8.
  void probe() {
    Need need{.cores_each = std::int64_t{1} << within({0, 3})};
    need.tasks = (std::int64_t{16} << within({0, 4})) / need.cores_each;
    const JobId taker =
        must_submit(control_, now_,
                    {.queue = "urgent",
                     .groups = {{.count = need.tasks, .millicores = need.cores_each * 1000}}});
    const Round round = decide();
    const Victims before(running_, now_);
    Victims ours = before;
    for (const Warn& victim : all_of_kind<Warn>(round)) ours.kill(victim.attempt);
    cancel_at_once(control_, now_, taker);

    totals_.cores_asked += static_cast<double>(need.tasks * need.cores_each);
    need.tasks = ours.room_for(need);
    totals_.cores_gained += static_cast<double>(need.tasks * need.cores_each);
    totals_.floor += before.floor_for(need);
    totals_.by_heddle += ours.lost_core_s();
    const auto lost_by = [&](const auto& newness) {
      std::vector<Running> order;
      order.reserve(running_.size());
      for (const auto& [id, task] : running_) order.push_back(task);
      std::ranges::sort(order, std::greater{}, newness);
      Victims theirs = before;
      theirs.kill_in_order(order, need);
      return theirs.lost_core_s();
    };
    // The Fair Scheduler takes the first node that can serve, whatever the age of its containers.
    totals_.by_node +=
        lost_by([](const Running& task) { return std::tuple(task.node, task.started, task.id); });
    // The Capacity Scheduler's order: the newest application, and in it the newest container.
    totals_.by_newest_job += lost_by([](const Running& task) { return task.id; });
    // Stricter than either: the newest container of the whole cluster.
    totals_.by_newest_task +=
        lost_by([](const Running& task) { return std::pair(task.started, task.id); });
  }

  const std::vector<Sort>& mix_;
  std::vector<std::int64_t> core_s_;  // Submitted so far, by sort.
  std::mt19937 random_;
  Control control_;
  Time now_;
  std::map<JobId, Plan> plans_;
  std::set<JobId> waiting_;
  std::map<AttemptId, Running> running_;
  Totals totals_;
};

void compare(const char* title, const std::vector<Sort>& mix) {
  std::printf("%s\n  %-6s %9s %7s %7s %17s %17s %17s\n", title, "seed", "room got", "floor",
              "heddle", "newest on a node", "newest job", "newest anywhere");
  Totals all;
  for (std::uint32_t seed = 1; seed <= kSeeds; ++seed) {
    const Totals totals = Day(mix, seed).run();
    totals.print(std::to_string(seed));
    all.add(totals);
  }
  all.print("all");
}

Sort with_checkpoints(Sort sort) {
  sort.checkpoints = true;
  return sort;
}

}  // namespace
}  // namespace heddle::bench

int main() {
  using namespace heddle::bench;
  std::puts("Core-hours lost. In brackets, heddle's loss as a fraction of the other's.");
  compare("Gangs, long tasks and short tasks", {kGangs, kLong, kShort});
  compare("Without gangs", {kLong, kShort});
  compare("All three, and the long tasks checkpoint every 15 minutes",
          {kGangs, with_checkpoints(kLong), kShort});
}
