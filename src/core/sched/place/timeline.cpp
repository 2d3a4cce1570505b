// The part of Timeline that keeps the holds.

#include "core/sched/place/timeline.h"

#include <algorithm>

namespace heddle {
namespace {

constexpr std::size_t kMostFreedKept = 4;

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

}  // namespace heddle
