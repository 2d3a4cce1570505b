#include "core/sched/place/timeline.h"

#include <algorithm>
#include <queue>
#include <set>

#include "core/sched/ledger/limits.h"
#include "core/sched/ledger/node_rules.h"
#include "core/sched/place/fitter.h"

namespace heddle {
namespace {

constexpr std::size_t kMostFreedKept = 4;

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
  return StartCheck(ledger, ledger.jobs[wanted.job])
      .fits_once_freed({.group = wanted.group, .node = id}, wanted.room);
}

}  // namespace

void Timeline::begin_round(Time now) {
  now_ = now;
  for (const Hold& hold : holds_) by_node_[raw(hold.node)].clear();
  holds_before_.swap(holds_);
  holds_.clear();
  reservations_.clear();
  next_lift_.reset();
}

void Timeline::end_round() {
  freed_.clear();
  const auto is_stalled = [&](std::size_t at) { return !holds_[at].start && !holds_[at].is_firm; };
  for (const Hold& before : holds_before_) {
    const auto stall = stalls_.find(before.node);
    if (stall != stalls_.end() && stall->second.lift_at > now_ &&
        std::ranges::none_of(holds_on(before.node), is_stalled)) {
      stalls_.erase(stall);
    }
  }
}

void Timeline::note_start(NodeId node, const Room& shape, Time until) {
  for (const std::size_t at : holds_on(node)) {
    if (holds_[at].meets(until)) holds_[at].spare -= shape;
  }
}

void Timeline::note_end(NodeId node, const Room& shape) {
  const auto stall = stalls_.find(node);
  if (stall != stalls_.end() &&
      (stall->second.lift_at <= now_ || (stall->second.lacking & shape.kinds()) != 0)) {
    std::erase_if(stalls_, [owner = stall->second.owner](const auto& other) {
      return other.second.owner == owner;
    });
  }
  if (freed_.size() == kMostFreedKept) freed_.erase(freed_.begin());
  freed_.push_back(node);
}

const Hold* Timeline::find_delayed(NodeId node, const Room& shape, Time until, bool passes_holds,
                                   std::optional<JobId> but) const {
  const Hold* first = nullptr;
  for (const std::size_t at : holds_on(node)) {
    const Hold& hold = holds_[at];
    if ((passes_holds && !hold.is_firm) || hold.owner == but || !hold.meets(until) ||
        shape.fits_in(hold.spare)) {
      continue;
    }
    if (first == nullptr || hold.start < first->start) first = &hold;
  }
  return first;
}

bool Timeline::hold(Ledger& ledger, JobSlot slot, std::uint32_t group) {
  const JobAccount& job = ledger.jobs[slot];
  const Hold wanted{
      .owner = job.job->id, .job = slot, .group = group, .room = job.groups[group].need.shape};
  const std::vector<Hold> holds =
      job.gang_size > 0 ? plan_gang(ledger, wanted) : plan_task(ledger, wanted);
  for (const Hold& hold : holds) {
    for (const std::size_t at : holds_on(hold.node)) {
      const Time begins = holds_[at].start.value_or(now_);
      if (hold.start.value_or(now_) <= begins && begins < hold.end) holds_[at].spare -= hold.room;
    }
    add(hold);
    if (!hold.start) note_stall(ledger, hold);
  }
  return !holds.empty();
}

void Timeline::note_stall(const Ledger& ledger, const Hold& hold) {
  const JobAccount& job = ledger.jobs[hold.job];
  const Stall fresh{.owner = hold.owner,
                    .since = now_,
                    .lift_at = now_ + ledger.cluster.at(job.queue).rules.max_hold};
  Stall& stall = stalls_.emplace(hold.node, fresh).first->second;
  if (!stall.covers(job)) stall = fresh;
  stall.lacking |= (hold.spare * -1).kinds();
  next_lift_ = std::min(next_lift_.value_or(kNoEnd), stall.lift_at);
}

void Timeline::hold_firmly(const std::vector<Hold>& holds) {
  for (const Hold& hold : holds) add(hold);
}

void Timeline::add(const Hold& hold) {
  if (raw(hold.node) >= by_node_.size()) by_node_.resize(raw(hold.node) + 1);
  by_node_[raw(hold.node)].push_back(holds_.size());
  holds_.push_back(hold);
  if (!reservations_.empty() && reservations_.back().owner == hold.owner &&
      reservations_.back().group == hold.group && reservations_.back().is_firm == hold.is_firm) {
    reservations_.back().room += hold.room;
  } else {
    reservations_.push_back(hold);
  }
}

std::vector<NodeId> Timeline::nodes_of(JobId owner) const {
  std::vector<NodeId> nodes;
  for (const Hold& hold : holds_) {
    if (hold.owner == owner) nodes.push_back(hold.node);
  }
  return nodes;
}

bool Timeline::is_lifted(NodeId node, const JobAccount& job) const {
  const auto stall = stalls_.find(node);
  return stall != stalls_.end() && stall->second.lift_at <= now_ && stall->second.covers(job);
}

const std::vector<std::size_t>& Timeline::holds_on(NodeId node) const {
  static const std::vector<std::size_t> kNone;
  return raw(node) < by_node_.size() ? by_node_[raw(node)] : kNone;
}

Room Timeline::held_at(NodeId node, Time when) const {
  Room held;
  for (const std::size_t at : holds_on(node)) {
    const Hold& hold = holds_[at];
    if (hold.start.value_or(now_) <= when && when < hold.end) held += hold.room;
  }
  return held;
}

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
