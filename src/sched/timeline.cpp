#include "sched/timeline.h"

#include <algorithm>

#include "sched/node_rules.h"

namespace heddle {
namespace {

// Up to this many nodes, all are compared. A larger cluster would make every round slow, so there a
// hold chooses among the node that it had, one that was just freed, and a few more in rotation.
constexpr std::uint32_t kMostNodesCompared = 256;
constexpr std::size_t kSampleSize = 4;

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

bool is_sooner(const Hold& one, const Hold& other) {
  if (one.start != other.start) return one.start.value_or(kNoEnd) < other.start.value_or(kNoEnd);
  return !one.start && shortfall(one) < shortfall(other);
}

}  // namespace

void Timeline::begin_round(Time now) {
  now_ = now;
  holds_before_.swap(holds_);
  holds_.clear();
}

void Timeline::end_round() {
  freed_.clear();
  for (const Hold& before : holds_before_) {
    const NodeId node = before.node;
    const auto stall = stalls_.find(node);
    const bool goes_on = std::ranges::any_of(
        holds_, [&](const Hold& hold) { return hold.node == node && !hold.start; });
    if (stall != stalls_.end() && !goes_on && !is_lifted(node)) stalls_.erase(stall);
  }
}

void Timeline::note_start(NodeId node, const Room& shape, Time until) {
  for (Hold& hold : holds_) {
    if (hold.node == node && hold.meets(until)) hold.spare -= shape;
  }
}

void Timeline::note_end(NodeId node) {
  stalls_.erase(node);
  if (freed_.size() == kSampleSize) freed_.erase(freed_.begin());
  freed_.push_back(node);
}

const Hold* Timeline::find_delayed(NodeId node, const Room& shape, Time until) const {
  for (const Hold& hold : holds_) {
    if (hold.node == node && hold.meets(until) && !shape.fits_in(hold.spare)) return &hold;
  }
  return nullptr;
}

bool Timeline::hold(const Books& books, JobSlot slot, std::uint32_t group) {
  const JobAccount& job = books.jobs[slot];
  std::optional<Hold> best;
  for (const NodeId node : candidates(books, slot, group)) {
    const Hold hold = plan(books, {.owner = job.job->id,
                                   .job = slot,
                                   .group = group,
                                   .node = node,
                                   .room = job.groups[group].need.shape});
    if ((hold.start || !is_lifted(node)) && (!best || is_sooner(hold, *best))) best = hold;
  }
  if (!best) return false;

  for (Hold& other : holds_) {
    const Time begins = other.start.value_or(now_);
    if (other.node == best->node && best->start.value_or(now_) <= begins && begins < best->end) {
      other.spare -= best->room;
    }
  }
  if (!best->start) {
    stalls_.emplace(best->node, now_ + books.cluster.at(job.queue).rules.max_hold);
  }
  holds_.push_back(*best);
  return true;
}

bool Timeline::is_lifted(NodeId node) const {
  const auto stall = stalls_.find(node);
  return stall != stalls_.end() && stall->second <= now_;
}

std::optional<Time> Timeline::next_lift() const {
  std::optional<Time> first;
  for (const Hold& hold : holds_) {
    const auto stall = hold.start ? stalls_.end() : stalls_.find(hold.node);
    if (stall != stalls_.end()) first = std::min(first.value_or(kNoEnd), stall->second);
  }
  return first;
}

std::vector<NodeId> Timeline::candidates(const Books& books, JobSlot slot, std::uint32_t group) {
  const JobAccount& job = books.jobs[slot];
  std::vector<NodeId> found;
  const auto consider = [&](NodeId id) {
    const NodeIndex::Node& node = books.nodes[id];
    if (node.open && job.groups[group].need.shape.fits_in(node.capacity) &&
        !find_objection(books, job, group, id)) {
      found.push_back(id);
    }
  };
  const std::uint32_t nodes = books.nodes.size();
  if (nodes <= kMostNodesCompared) {
    for (std::uint32_t id = 0; id < nodes; ++id) consider(NodeId{id});
    return found;
  }
  for (const Hold& before : holds_before_) {
    if (before.room == job.groups[group].need.shape) consider(before.node);
  }
  const std::size_t wanted = found.empty() ? kSampleSize : found.size() + 1;
  if (!freed_.empty()) consider(freed_[holds_.size() % freed_.size()]);
  for (std::uint32_t seen = 0; seen < nodes && found.size() < wanted; ++seen) {
    consider(NodeId{cursor_ = (cursor_ + 1) % nodes});
  }
  return found;
}

Room Timeline::held_at(NodeId node, Time when) const {
  Room held;
  for (const Hold& hold : holds_) {
    if (hold.node == node && hold.start.value_or(now_) <= when && when < hold.end) {
      held += hold.room;
    }
  }
  return held;
}

// Finds the first instant from which the task fits for its whole length without delaying a hold.
Hold Timeline::plan(const Books& books, Hold wanted) const {
  const NodeTasks& tasks = books.tasks[raw(wanted.node)];
  Room free = books.nodes[wanted.node].free;
  auto next = tasks.begin();
  for (Time when = now_; when != kNoEnd;) {
    for (; next != tasks.end() && next->end <= when; ++next) {
      free += books.request_of(*next).need.shape;
    }
    const Time end = books.jobs[wanted.job].end_of_task_started(when);
    Time later = next == tasks.end() ? kNoEnd : next->end;
    bool delays = false;
    for (const Hold& hold : holds_) {
      if (hold.node != wanted.node) continue;
      if (hold.end > when) later = std::min(later, hold.end);
      if (hold.start <= when) continue;
      later = std::min(later, *hold.start);
      delays = delays || (hold.meets(end) && !wanted.room.fits_in(hold.spare));
    }
    if (!delays && wanted.room.fits_in(free)) {
      const Room room = free - held_at(wanted.node, when);
      if (wanted.room.fits_in(room)) {
        wanted.start = when;
        wanted.end = end;
        wanted.spare = room - wanted.room;
        return wanted;
      }
    }
    when = later;
  }
  wanted.spare = books.nodes[wanted.node].free - held_at(wanted.node, now_) - wanted.room;
  return wanted;
}

}  // namespace heddle
