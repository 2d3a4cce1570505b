// The part of Timeline that chooses where to hold room.

#include <algorithm>
#include <queue>
#include <set>

#include "core/sched/ledger/label_limits.h"
#include "core/sched/place/fitter.h"
#include "core/sched/place/node_rules.h"
#include "core/sched/place/timeline.h"

namespace heddle {
namespace {

// Up to this many nodes, all are compared. A larger cluster would make every round slow, so there a
// hold chooses among the nodes that it had, one that was just freed, and a few more in rotation.
constexpr std::uint32_t kMostNodesCompared = 256;
constexpr std::size_t kSampleSize = 4;
constexpr int kMostAlignments = 8;

// The largest part of any resource that the hold still lacks.
double shortfall(const Hold& hold) {
  double most = 0;
  for (Kind kind = 0; kind < kKinds; ++kind) {
    if (hold.room[kind] == 0) continue;
    most = std::max(most,
                    static_cast<double>(-hold.spare[kind]) / static_cast<double>(hold.room[kind]));
  }
  return most;
}

// Lower is sooner.
std::pair<Time, double> lateness(const Hold& hold) {
  return {hold.start.value_or(kNoEnd), hold.start ? 0 : shortfall(hold)};
}

std::pair<Time, double> lateness(const std::vector<Hold>& holds) {
  double lacking = 0;
  for (const Hold& hold : holds) {
    lacking += lateness(hold).second * static_cast<double>(hold.room[kSlotKind]);
  }
  return {lateness(holds.front()).first, lacking};
}

bool could_hold(const Ledger& ledger, const Hold& wanted, NodeId id) {
  const NodeIndex::Node& node = ledger.nodes[id];
  return node.open && wanted.room.fits_in(node.capacity) &&
         !find_objection(ledger, ledger.jobs[wanted.job], wanted.group, id);
}

}  // namespace

// Finds the first instant from which the room is there for the whole time without delaying a hold.
Hold Timeline::plan(const Ledger& ledger, Hold wanted, Time from) const {
  const NodeTasks& tasks = ledger.tasks[raw(wanted.node)];
  Room free = ledger.nodes[wanted.node].free;
  auto next = tasks.begin();
  for (Time when = from; when != kNoEnd;) {
    for (; next != tasks.end() && next->end <= when; ++next) {
      free += ledger.request_of(*next).need.shape;
    }
    const Time end = ledger.jobs[wanted.job].end_of_task_started(when);
    Time later = next == tasks.end() ? kNoEnd : next->end;
    bool delays = false;
    for (const std::size_t at : holds_on(wanted.node)) {
      const Hold& hold = holds_[at];
      if (hold.end > when) later = std::min(later, hold.end);
      if (hold.start <= when) continue;
      later = std::min(later, *hold.start);
      delays = delays || (hold.meets(end) && !wanted.room.fits_in(hold.spare));
    }
    if (!delays && wanted.room.fits_in(free) &&
        wanted.room.fits_in(free - held_at(wanted.node, when))) {
      wanted.start = when;
      wanted.end = end;
      wanted.spare = free - held_at(wanted.node, when) - wanted.room;
      return wanted;
    }
    when = later;
  }
  wanted.start.reset();
  wanted.end = kNoEnd;
  wanted.spare = ledger.nodes[wanted.node].free - held_at(wanted.node, now_) - wanted.room;
  return wanted;
}

std::optional<Hold> Timeline::offer(const Ledger& ledger, Hold wanted) const {
  if (!could_hold(ledger, wanted, wanted.node)) return std::nullopt;
  wanted = plan(ledger, wanted, now_);
  return wanted.start || !is_lifted(wanted.node, ledger.jobs[wanted.job]) ? std::optional(wanted)
                                                                          : std::nullopt;
}

// Those that it had come first, so that a tie leaves the hold where it was.
std::vector<NodeId> Timeline::sample(const Ledger& ledger, const Hold& wanted, std::size_t size) {
  std::vector<NodeId> found;
  const std::uint32_t nodes = ledger.nodes.size();
  if (nodes <= std::max<std::size_t>(kMostNodesCompared, size)) return ledger.nodes.ids();
  const auto consider = [&](NodeId id) {
    if (could_hold(ledger, wanted, id)) found.push_back(id);
  };
  for (const Hold& before : holds_before_) {
    if (!before.is_firm && (before.owner == wanted.owner || before.room == wanted.room)) {
      consider(before.node);
    }
  }
  size = found.empty() ? size : std::max(found.size() + 1, size / 2);
  if (!freed_.empty()) consider(freed_[holds_.size() % freed_.size()]);
  for (std::uint32_t seen = 0; seen < nodes && found.size() < size; ++seen) {
    consider(NodeId{cursor_ = (cursor_ + 1) % nodes});
  }
  return found;
}

std::vector<Hold> Timeline::plan_task(const Ledger& ledger, Hold wanted) {
  std::vector<Hold> best;
  for (const NodeId node : sample(ledger, wanted, kSampleSize)) {
    wanted.node = node;
    const std::optional<Hold> hold = offer(ledger, wanted);
    if (hold && (best.empty() || lateness(*hold) < lateness(best[0]))) best = {*hold};
  }
  return best;
}

std::vector<Hold> Timeline::plan_gang(Ledger& ledger, const Hold& wanted) {
  const JobAccount& job = ledger.jobs[wanted.job];
  std::vector<Hold> best;
  if (const std::optional<Scope> near = job.job->spec.near) {
    std::set<Place> places;
    for (const NodeId node : sample(ledger, wanted, kSampleSize)) {
      places.insert(ledger.places.of(node, *near));
    }
    for (const Place place : places) {
      std::vector<Hold> holds = plan_gang_on(ledger, wanted, ledger.places.members(*near)[place]);
      if (!holds.empty() && (best.empty() || lateness(holds) < lateness(best))) {
        best = std::move(holds);
      }
    }
  } else {
    const std::vector<NodeId> nodes =
        sample(ledger, wanted, kSampleSize * static_cast<std::size_t>(job.gang_size));
    const std::set<NodeId> each_once(nodes.begin(), nodes.end());
    best = plan_gang_on(ledger, wanted, {each_once.begin(), each_once.end()});
  }
  return best.empty() ? plan_gang_as_if_empty(ledger, wanted) : best;
}

// Gives each task in turn the node on which it could start first, beside the gang's others there.
std::vector<Hold> Timeline::plan_gang_on(Ledger& ledger, Hold wanted,
                                         const std::vector<NodeId>& nodes) const {
  const JobAccount& job = ledger.jobs[wanted.job];
  const std::uint32_t listed_group = wanted.group;
  const auto is_later = [](const Hold& one, const Hold& other) {
    return std::pair(lateness(one), one.node) > std::pair(lateness(other), other.node);
  };
  std::map<NodeId, Hold> parts;
  std::vector<Spot> spots;
  for (const std::uint32_t group : gang_order(ledger, job)) {
    std::priority_queue<Hold, std::vector<Hold>, decltype(is_later)> offers(is_later);
    const auto ask = [&](NodeId node) {
      wanted.group = group;
      wanted.node = node;
      wanted.room =
          job.groups[group].need.shape + (parts.contains(node) ? parts[node].room : Room{});
      if (const std::optional<Hold> hold = offer(ledger, wanted)) offers.push(*hold);
    };
    std::ranges::for_each(nodes, ask);
    for (std::int64_t left = job.groups[group].waiting; left > 0 && !offers.empty();) {
      const Hold hold = offers.top();
      offers.pop();
      if (find_objection(ledger, job, group, hold.node)) continue;
      (parts[hold.node] = hold).group = listed_group;
      ledger.count_for_rules(hold.node, wanted.job, group, 1);
      spots.push_back({.group = group, .node = hold.node});
      ask(hold.node);
      --left;
    }
  }
  for (const Spot& spot : spots) ledger.count_for_rules(spot.node, wanted.job, spot.group, -1);
  return std::ssize(spots) == job.gang_size ? align(ledger, parts, now_) : std::vector<Hold>{};
}

std::vector<Hold> Timeline::plan_gang_as_if_empty(const Ledger& ledger, Hold wanted) const {
  const JobAccount& job = ledger.jobs[wanted.job];
  if (find_label_breach_of(ledger, job, job.spots_if_empty, job.queue)) return {};
  std::map<NodeId, Hold> parts;
  wanted.room = {};
  Time from = now_;
  for (const Spot& spot : job.spots_if_empty) {
    if (find_objection(ledger, job, spot.group, spot.node) == Objection::kAvoided) {
      // Only its own `avoid` can keep further such tasks away, and not from room that is promised.
      if (job.job->spec.groups[spot.group].avoid.empty() ||
          !ledger.sites[raw(spot.node)].promised.empty()) {
        return {};
      }
      from = kNoEnd;
    }
    wanted.node = spot.node;
    parts.emplace(spot.node, wanted).first->second.room += job.groups[spot.group].need.shape;
  }

  // Room is no use to a gang that waits for another job's tasks to be with.
  for (const GroupSpec& group : job.job->spec.groups) {
    for (const std::string& tag : group.with) {
      if (!any_has_tag(job.job->spec, tag)) return {};
    }
  }
  return align(ledger, parts, from);
}

// A gang starts on all its nodes at once.
std::vector<Hold> Timeline::align(const Ledger& ledger, const std::map<NodeId, Hold>& parts,
                                  Time start) const {
  std::vector<Hold> holds;
  for (int tries = 1;; ++tries) {
    holds.clear();
    Time latest = start;
    for (const auto& [node, part] : parts) {
      latest =
          std::max(latest, holds.emplace_back(plan(ledger, part, start)).start.value_or(kNoEnd));
    }
    if (latest == start) break;
    start = tries < kMostAlignments ? latest : kNoEnd;
  }
  const auto is_on_lifted = [&](const Hold& hold) {
    return is_lifted(hold.node, ledger.jobs[hold.job]);
  };
  return start == kNoEnd && std::ranges::any_of(holds, is_on_lifted) ? std::vector<Hold>{} : holds;
}

}  // namespace heddle
