#include "core/sched/place/timeline.h"

#include <algorithm>
#include <queue>
#include <ranges>
#include <set>
#include <span>

#include "base/prefetch.h"
#include "core/sched/ledger/master_room.h"
#include "core/sched/ledger/node_rules.h"
#include "core/sched/order/order_key.h"
#include "core/sched/place/fitter.h"

namespace heddle {
namespace {

// Up to this many nodes, all are compared. A larger cluster would make every round slow, so there a
// hold chooses among the nodes that it had, one that was just freed, and a few more in rotation.
constexpr std::uint32_t kMostNodesCompared = 256;
constexpr std::size_t kSampleSize = 4;
constexpr int kMostAlignments = 8;
// With more, each is too small to shut a task out, and a look at all would slow every round.
constexpr std::size_t kMostGuaranteesCounted = 64;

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

// A guarantee is met once the queue has all of it in one resource.
Room guaranteed_use(const PartitionAccount& queue) {
  Room used = queue.used - queue.used_by_idle;
  used.raise_to({});
  double part = 1;
  for (Kind kind = 0; kind < kKinds; ++kind) {
    if (queue.guarantee[kind] == 0 || used[kind] == 0) continue;
    part = std::min(part,
                    static_cast<double>(queue.guarantee[kind]) / static_cast<double>(used[kind]));
  }
  for (std::int64_t& amount : used.of) amount = whole_units(part * static_cast<double>(amount));
  used.lower_to(queue.guarantee);
  return used;
}

Room room_of_idle_tasks(const Ledger& ledger, NodeId node) {
  Room room;
  for (const Task& task : ledger.tasks[raw(node)]) {
    if (ledger.request_of(task).is_idle) room += ledger.request_of(task).need.shape;
  }
  return room;
}

// The least that any tasks on the node free, if together they free this much of one resource.
Room least_freed_with(const Ledger& ledger, NodeId node, Kind lacking, std::int64_t lack) {
  std::optional<Room> least;
  for (const Task& task : ledger.tasks[raw(node)]) {
    Room freed = ledger.request_of(task).need.shape;
    if (freed[lacking] == 0) continue;
    const double times =
        std::max(static_cast<double>(lack) / static_cast<double>(freed[lacking]), 1.0);
    for (std::int64_t& amount : freed.of) amount = whole_units(static_cast<double>(amount) * times);
    if (least) freed.lower_to(*least);
    least = freed;
  }
  return least.value_or(Room{});
}

// The tasks that must end for a hold free other resources too: a GPU's holder has cores. So work
// that needs no GPU can have as many of the free ones, whichever tasks end first. Likewise for the
// memory of those that have the cores.
Hold with_what_must_free(const Ledger& ledger, Hold hold) {
  if (hold.start || ledger.nodes[hold.node].free[kMemoryKind] <= 0) return hold;
  const Room lack = hold.spare * -1;
  for (Kind kind = kKinds; kind-- > 0;) {
    if (lack[kind] <= 0 || hold.room[kind] == 0 || kind == kMemoryKind || kind == kSlotKind) {
      continue;
    }
    Room freed = least_freed_with(ledger, hold.node, kind, lack[kind]);
    freed[kind] = 0;
    hold.spare += freed;
    break;
  }
  return hold;
}

}  // namespace

bool fits_beside_guarantees(const Ledger& ledger, const JobAccount& job, std::uint32_t group) {
  if (ledger.guaranteed.empty() || ledger.guaranteed.size() > kMostGuaranteesCounted ||
      job.groups[group].need.partition != kDefaultPartition) {
    return true;
  }
  const Lineage& lineage = ledger.queue(job.queue).lineage;
  std::vector<Room> beneath(lineage.size());  // Each of its ancestors, and beside its own branch.
  const auto is_unmet = [&](QueueId id) {
    return ledger.guaranteed.contains(id) && guaranteed_key_of(ledger, id, kCoreKind).level < 1;
  };
  for (const QueueId id : ledger.guaranteed) {
    const QueueAccount& other = ledger.queue(id);
    const auto common = std::ranges::find_first_of(other.lineage, lineage);
    const auto has_min = [&](QueueId above) { return ledger.guaranteed.contains(above); };
    if (common == other.lineage.begin() ||
        std::any_of(other.lineage.begin() + 1, common, has_min)) {
      continue;
    }
    // Two guarantees that cannot be had at once take turns, unless one would kill for its own.
    const auto own_branch = std::span(lineage.begin(), std::ranges::find(lineage, *common));
    if (!ledger.cluster.at(id).rules.preempt_after && std::ranges::any_of(own_branch, is_unmet)) {
      continue;
    }
    const Room used = guaranteed_use(other.in(kDefaultPartition));
    beneath[static_cast<std::size_t>(std::ranges::find(lineage, *common) - lineage.begin())] +=
        used;
  }
  Room need = job.room_at_once_in(group, kDefaultPartition);
  need[kSlotKind] = 0;
  Room taken;
  for (std::size_t level = 1; level < lineage.size(); ++level) {
    taken += beneath[level];
    const Room& ceiling = ledger.queue(lineage[level]).in(kDefaultPartition).ceiling;
    if (!need.fits_in(ceiling - taken)) return false;
  }
  return true;
}

Timeline::Timeline(Ledger& ledger, Claims& claims, JobSlot slot, std::uint32_t group, Time now)
    : ledger_(ledger), claims_(claims), job_(ledger.jobs[slot]), now_(now), from_(now) {
  wanted_.owner = job_.job->id;
  wanted_.job = slot;
  wanted_.group = group;
  wanted_.room = job_.groups[group].need.shape;
  wanted_.leaf = job_.queue;
  wanted_.groups = Hold::bit_of(group);
}

bool Timeline::hold(Time from, bool is_owed_more) {
  from_ = from;
  Plan best;
  // The end of its leaf's own task would bring the leaf no nearer to its share.
  for (spares_own_ = is_owed_more;; spares_own_ = false) {
    best = job_.gang_size > 0 ? plan_gang() : plan_task();
    if (!best.holds.empty() || !spares_own_) break;
  }
  if (!best.holds.empty() && !best.holds[0].start) {
    claims_.note_stall(ledger_, wanted_.job, lateness(best.holds).lacking, now_);
  }
  for (const Hold& hold : best.holds) {
    claims_.add(ledger_, with_what_must_free(ledger_, hold), now_);
  }
  job_.claimed_spots = std::move(best.spots);
  return !best.holds.empty();
}

bool Timeline::annex(NodeId node, const Passer& passer) {
  if (claims_.is_held(node) || !claims_.may_annex(node, now_)) return false;
  std::optional<Hold> hold = offer(wanted_, node);
  if (!hold || !hold->meets(passer.until)) return false;
  hold = with_what_must_free(ledger_, *hold);
  if (passer.shape.fits_in(hold->spare)) return false;
  hold->annexed_until = now_ + Lapses::patience_of(ledger_, job_);
  claims_.add(ledger_, *hold, now_);
  return true;
}

std::int64_t Timeline::annex_again(std::int64_t most) {
  const Duration patience = Lapses::patience_of(ledger_, job_);
  std::int64_t count = 0;
  for (const Hold& before : claims_.holds_before()) {
    if (count == most) break;
    if (!before.annexed_until || before.leaf != job_.queue || claims_.is_held(before.node) ||
        before.room.kinds() != wanted_.room.kinds()) {
      continue;
    }
    std::optional<Hold> hold = offer(wanted_, before.node);
    if (!hold) continue;
    if (!hold->start && *before.annexed_until <= now_) {
      claims_.give_up_annex(before.node, now_ + patience);
      continue;
    }
    hold->annexed_until = std::min(*before.annexed_until, now_ + patience);
    claims_.add(ledger_, with_what_must_free(ledger_, *hold), now_);
    ++count;
  }
  return count;
}

LimitClaim Timeline::plan_limit(const Breach& breach) const {
  LimitClaim claim{Claim(wanted_), limit_of(breach, job_)};
  claim.room = room_toward(job_, wanted_.group, claim.on);
  claim.lacking = breach.needed > 0 ? breach.kind : kSlotKind;
  claim.left = Room::each(kUnlimited);
  claim.left[claim.lacking] = breach.lack > 0 ? breach.needed - breach.lack : 0;
  for (const auto& [ending, count] : ledger_.queue(breach.queue).endings) {
    if (breach.lack <= 0 || (claim.start && ending.when > *claim.start)) break;
    const JobAccount& job = ledger_.jobs[ending.job];
    if (!counts_toward(ledger_, job, {.group = ending.group, .node = ending.node}, claim.on)) {
      continue;
    }
    claim.freed += job.groups[ending.group].need.shape * count;
    if (claim.freed[breach.kind] >= breach.lack) claim.start = ending.when;
  }
  if (!claim.start) claim.freed = {};
  return claim;
}

void Timeline::claim(const Breach& breach, bool lasts) {
  LimitClaim claim = plan_limit(breach);
  claim.lasts = lasts;
  if (!claim.start) {
    const double lacking = static_cast<double>(breach.lack) /
                           static_cast<double>(std::max<std::int64_t>(breach.needed, 1));
    claims_.note_stall(ledger_, wanted_.job, lacking, now_);
  }
  claims_.add(ledger_, std::move(claim));
}

std::optional<Time> Timeline::keeps_hold_from(const Breach& breach) const {
  const auto is_own = [&](const Hold& hold) {
    return hold.owner == wanted_.owner && hold.group == wanted_.group && hold.start;
  };
  if (breach.held_for || std::ranges::none_of(claims_.holds_before(), is_own)) return std::nullopt;
  return plan_limit(breach).start;
}

void Timeline::keep(const LimitId& limit) {
  LimitClaim claim{Claim(wanted_), limit};
  claim.room = room_toward(job_, wanted_.group, claim.on);
  claim.lacking = kKinds - 1;
  claim.start = now_;
  claims_.add(ledger_, std::move(claim));
}

std::optional<Breach> Timeline::find_label_stop() const {
  if (!ledger_.queue(job_.queue).limits_labels) return std::nullopt;
  if (job_.gang_size > 0) {
    return find_label_breach_of(ledger_, job_, job_.spots_if_empty, job_.queue);
  }
  for (std::uint32_t id = 0; id < ledger_.nodes.size(); ++id) {
    const NodeIndex::Node& node = ledger_.nodes[NodeId{id}];
    if (!node.could_take(wanted_.room) ||
        find_objection(ledger_, job_, wanted_.group, NodeId{id}) != Objection::kLabelMax) {
      continue;
    }
    const std::optional<Breach> breach =
        find_label_breach(ledger_, {job_, job_.groups[wanted_.group].need}, node.spec.labels);
    if (breach && breach->needed <= breach->most) return breach;
  }
  return std::nullopt;
}

// Whether only other jobs' tasks and holds keep it from the node, so that a wait can help.
bool Timeline::could_hold(const Hold& wanted) const {
  if (!spares_own_) return could_hold_beside(wanted, own_masters_on(ledger_, job_, wanted.node));
  if (!ledger_.nodes[wanted.node].could_take(wanted.room)) return false;
  Room own;
  for (const Task& task : ledger_.tasks[raw(wanted.node)]) {
    if (task.leaf == job_.queue && !ledger_.request_of(task).is_idle) {
      own += ledger_.request_of(task).need.shape;
    }
  }
  return could_hold_beside(wanted, own);
}

bool Timeline::could_hold_beside(const Hold& wanted, const Room& staying) const {
  return ledger_.nodes[wanted.node].could_take(wanted.room + staying) &&
         find_objection(ledger_, job_, wanted.group, wanted.node).value_or(Objection::kAvoided) ==
             Objection::kAvoided;
}

// Whether enough tasks end on the node before the best start so far. That is far cheaper to see
// than a plan.
bool Timeline::may_be_sooner(NodeId node, const Lateness& best) const {
  if (best.start == kNoEnd || best.overrun != Time::min() || ledger_.idle_tasks > 0) return true;
  Room free = ledger_.nodes[node].free;
  for (const Task& task : ledger_.tasks[raw(node)].ending_before(best.start)) {
    free += ledger_.request_of(task).need.shape;
  }
  return wanted_.room.fits_in(free);
}

Timeline::Lateness Timeline::lateness(const Hold& hold) const {
  const auto overruns = job_.overruns.find(hold.node);
  const Time overrun = overruns == job_.overruns.end() ? Time::min() : overruns->second.last;
  if (hold.start) return {.overrun = overrun, .start = *hold.start};
  double lacking = shortfall(hold);
  // A task that clashes must end too. Each counts, so that the figure falls as they do.
  if (job_.groups[hold.group].has_rules || job_.gang_size > 0) {
    for (const Task& task : ledger_.tasks[raw(hold.node)]) {
      const GroupSpec& other = ledger_.jobs[task.job].job->spec.groups[task.group];
      if (clashes_with_hold(ledger_, other, hold)) ++lacking;
    }
  }
  return {.overrun = overrun,
          .lapse = claims_.lapses().last_lapse(hold.node, job_),
          .lacking = lacking};
}

Timeline::Lateness Timeline::lateness(const std::vector<Hold>& holds) const {
  Lateness all{.start = holds.front().start.value_or(kNoEnd)};
  for (const Hold& hold : holds) {
    const Lateness one = lateness(hold);
    all.overrun = std::max(all.overrun, one.overrun);
    all.lapse = std::max(all.lapse, one.lapse);
    all.lacking += one.lacking * static_cast<double>(hold.room[kSlotKind]);
  }
  return all;
}

void Timeline::keep_sooner(Plan& best, Plan other) const {
  if (!other.holds.empty() &&
      (best.holds.empty() || lateness(other.holds) < lateness(best.holds))) {
    best = std::move(other);
  }
}

Room Timeline::held_at(NodeId node, Time when) const {
  Room held;
  for (const std::size_t at : claims_.holds_on(node)) {
    const Hold& hold = claims_.holds()[at];
    if (hold.start.value_or(now_) <= when && when < hold.end) held += hold.room;
  }
  return held;
}

// From when no task on the node clashes with it.
Time Timeline::clear_from(const Hold& wanted) const {
  if (job_.gang_size == 0 && !job_.groups[wanted.group].has_rules) return now_;
  const Site& site = ledger_.sites[raw(wanted.node)];
  if (site.tags.empty() && site.avoided.empty()) return now_;
  for (const Task& task : std::views::reverse(ledger_.tasks[raw(wanted.node)])) {
    const GroupSpec& other = ledger_.jobs[task.job].job->spec.groups[task.group];
    if (clashes_with_hold(ledger_, other, wanted)) return std::max(task.end, now_);
  }
  return now_;
}

// For a start at `when`, which lasts until `end`.
Timeline::Outlook Timeline::look_ahead(const Hold& wanted, Time when, Time end) const {
  Outlook outlook;
  for (const std::size_t at : claims_.holds_on(wanted.node)) {
    const Hold& hold = claims_.holds()[at];
    if (hold.end > when) outlook.next_change = std::min(outlook.next_change, hold.end);
    if (hold.start <= when) continue;
    outlook.next_change = std::min(outlook.next_change, *hold.start);
    outlook.delays = outlook.delays || (hold.meets(end) && !wanted.room.fits_in(hold.spare));
  }
  return outlook;
}

// Finds the first instant from which the room is there for the whole time without delaying a hold.
Hold Timeline::plan(Hold wanted, Time from) const {
  const NodeTasks& tasks = ledger_.tasks[raw(wanted.node)];
  Room free = ledger_.nodes[wanted.node].free;
  // It is about to take the room of idle tasks, so what starts beside it must not count on their
  // time.
  const bool takes_idle = ledger_.idle_tasks > 0 && !job_.groups[wanted.group].is_idle;
  const auto is_idle = [&](const Task& task) {
    return takes_idle && ledger_.request_of(task).is_idle;
  };
  if (takes_idle) free += room_of_idle_tasks(ledger_, wanted.node);
  auto next = tasks.begin();
  Time when = std::max(from, clear_from(wanted));
  if (!takes_idle && claims_.holds_on(wanted.node).empty()) {
    // No hold can put it off, so the tasks that end later need no look.
    const FirstFit& fit = claims_.find_first_fit(
        ledger_, wanted.node, wanted.room, spares_own_ ? std::optional(job_.queue) : std::nullopt);
    if (fit.when >= when) {
      when = fit.when;
      free = fit.free;
      next = tasks.end();
    }
  }
  while (when != kNoEnd) {
    for (; next != tasks.end() && next->end <= when; ++next) {
      const bool is_own = spares_own_ && next->leaf == job_.queue;
      if (!is_idle(*next) && !is_own) free += ledger_.request_of(*next).need.shape;
    }
    const Time end = job_.end_of_task_started(when);
    const auto [later, delays] = look_ahead(wanted, when, end);
    const Room left = free - held_at(wanted.node, when);
    if (!delays && wanted.room.fits_in(left)) {
      wanted.start = when;
      wanted.end = end;
      wanted.spare = left - wanted.room;
      return wanted;
    }
    when = next == tasks.end() ? later : std::min(later, next->end);
  }
  return without_start(wanted);
}

Hold Timeline::without_start(Hold wanted) const {
  wanted.start.reset();
  wanted.end = kNoEnd;
  // Where it can only follow the other holds, it needs the same room again, and not more.
  Room all = held_at(wanted.node, now_);
  if (ledger_.nodes[wanted.node].could_take(all + wanted.room)) {
    all += wanted.room;
  } else {
    all.raise_to(wanted.room);
  }
  wanted.spare = ledger_.nodes[wanted.node].free - all;
  return wanted;
}

std::optional<Hold> Timeline::offer(Hold wanted, NodeId node) const {
  wanted.node = node;
  if (!could_hold(wanted)) return std::nullopt;
  wanted = plan(wanted, from_);
  if (!wanted.start && claims_.lapses().is_lifted(ledger_, node, job_, wanted.room)) {
    return std::nullopt;
  }
  return wanted;
}

// Those that it had come first, so that a tie leaves the hold where it was.
std::vector<NodeId> Timeline::sample(std::size_t size) {
  const std::uint32_t nodes = ledger_.nodes.size();
  if (nodes <= std::max<std::size_t>(kMostNodesCompared, size)) return ledger_.nodes.ids();
  std::vector<NodeId> found;
  found.reserve(2 * size);
  Hold wanted = wanted_;
  const auto consider = [&](NodeId id) {
    wanted.node = id;
    // Once it has one node, the look at its leaf's tasks on the others is left to offer().
    if (spares_own_ && !found.empty() && job_.gang_size == 0 ? could_hold_beside(wanted, {})
                                                             : could_hold(wanted)) {
      found.push_back(id);
    }
  };
  for (const Hold& before : claims_.holds_before()) {
    if (!before.annexed_until && (before.owner == wanted.owner || before.room == wanted.room)) {
      consider(before.node);
    }
  }
  size = found.empty() ? size : std::max(found.size() + 1, size / 2);
  if (const std::optional<NodeId> freed = claims_.just_freed()) consider(*freed);
  for (std::uint32_t seen = 0; seen < nodes && found.size() < size; ++seen) {
    consider(claims_.next_in_rotation(nodes));
  }
  // The next holds will look there.
  ledger_.tasks[raw(claims_.peek_in_rotation(nodes))].prefetch_first();
  const NodeId later = claims_.peek_in_rotation(nodes, 3);
  ledger_.nodes.prefetch_node(later);
  prefetch(ledger_.nodes[later].capacity);
  prefetch(ledger_.tasks[raw(claims_.peek_in_rotation(nodes, 4))]);
  ledger_.tasks[raw(later)].prefetch_keys();
  return found;
}

Timeline::Plan Timeline::plan_task() {
  std::optional<std::pair<Lateness, Hold>> best;
  for (const NodeId node : sample(kSampleSize)) {
    if (best && !may_be_sooner(node, best->first)) continue;
    const std::optional<Hold> hold = offer(wanted_, node);
    if (!hold) continue;
    if (const Lateness late = lateness(*hold); !best || late < best->first) best = {late, *hold};
  }
  return best ? Plan{.holds = {best->second}} : Plan{};
}

// It leaves the spots that it had only for better ones, or their room would never add up.
Timeline::Plan Timeline::plan_gang() {
  Plan best = plan_gang_at(job_.claimed_spots);
  if (const std::optional<Scope> near = job_.job->spec.near) {
    std::set<Place> places;
    for (const NodeId node : sample(kSampleSize)) places.insert(ledger_.places.of(node, *near));
    for (const Place place : places) {
      keep_sooner(best, plan_gang_on(ledger_.places.members(*near)[place]));
    }
  } else {
    const std::vector<NodeId> nodes =
        sample(kSampleSize * static_cast<std::size_t>(job_.gang_size));
    const std::set<NodeId> each_once(nodes.begin(), nodes.end());
    keep_sooner(best, plan_gang_on({each_once.begin(), each_once.end()}));
  }
  if (!best.holds.empty()) return best;
  std::vector<Spot> spots;
  for (const std::uint32_t group : gang_order(ledger_, job_)) {
    std::ranges::copy_if(job_.spots_if_empty, std::back_inserter(spots),
                         [&](const Spot& spot) { return spot.group == group; });
  }
  return plan_gang_at(spots);
}

// Gives each task in turn the node on which it could start first, beside the gang's others there.
Timeline::Plan Timeline::plan_gang_on(const std::vector<NodeId>& nodes) {
  using Offer = std::pair<Lateness, NodeId>;
  HoldsByNode parts;
  std::vector<Spot> spots;
  for (const std::uint32_t group : gang_order(ledger_, job_)) {
    const auto with_one_more = [&](NodeId node) {
      const auto part = parts.find(node);
      Hold more = part == parts.end() ? wanted_ : part->second;
      more.node = node;
      more.group = group;
      more.room = job_.groups[group].need.shape + (part == parts.end() ? Room{} : more.room);
      more.groups = Hold::bit_of(group) | (part == parts.end() ? 0 : more.groups);
      return more;
    };
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
    const auto ask = [&](NodeId node) {
      const auto part = parts.find(node);
      if (part != parts.end() &&
          clashes_with_hold(ledger_, job_.job->spec.groups[group], part->second)) {
        return;
      }
      if (const auto hold = offer(with_one_more(node), node)) offers.emplace(lateness(*hold), node);
    };
    std::ranges::for_each(nodes, ask);
    for (std::int64_t left = job_.groups[group].waiting; left > 0 && !offers.empty();) {
      const Hold more = with_one_more(offers.top().second);
      offers.pop();
      if (!could_hold(more)) continue;
      parts[more.node] = more;
      ledger_.count_for_rules(more.node, wanted_.job, group, 1);
      spots.push_back({.group = group, .node = more.node});
      ask(more.node);
      --left;
    }
  }
  for (const Spot& spot : spots) ledger_.count_for_rules(spot.node, wanted_.job, spot.group, -1);
  if (std::ssize(spots) < job_.gang_size) return {};
  return {.holds = align(parts), .spots = std::move(spots)};
}

Timeline::Plan Timeline::plan_gang_at(const std::vector<Spot>& spots) {
  if (std::ssize(spots) != job_.gang_size) return {};
  HoldsByNode parts;
  auto next = spots.begin();
  for (; next != spots.end(); ++next) {
    const auto [part, is_new] = parts.try_emplace(next->node, wanted_);
    Hold& hold = part->second;
    hold.node = next->node;
    hold.group = next->group;
    hold.room = job_.groups[next->group].need.shape + (is_new ? Room{} : hold.room);
    hold.groups = Hold::bit_of(next->group) | (is_new ? 0 : hold.groups);
    if (!could_hold(hold)) break;
    ledger_.count_for_rules(next->node, wanted_.job, next->group, 1);
  }
  for (const Spot& spot : std::span(spots.begin(), next)) {
    ledger_.count_for_rules(spot.node, wanted_.job, spot.group, -1);
  }
  return next == spots.end() ? Plan{.holds = align(parts), .spots = spots} : Plan{};
}

// A gang starts on all its nodes at once.
std::vector<Hold> Timeline::align(const HoldsByNode& parts) const {
  std::vector<Hold> holds;
  Time start = from_;
  for (int tries = 1;; ++tries) {
    holds.clear();
    Time latest = start;
    for (const auto& [node, part] : parts) {
      holds.push_back(plan(part, start));
      holds.back().group = wanted_.group;
      latest = std::max(latest, holds.back().start.value_or(kNoEnd));
    }
    if (latest == start) break;
    start = tries < kMostAlignments ? latest : kNoEnd;
  }
  const auto is_lifted = [&](const Hold& hold) {
    return claims_.lapses().is_lifted(ledger_, hold.node, job_, hold.room);
  };
  return start == kNoEnd && std::ranges::any_of(holds, is_lifted) ? std::vector<Hold>{} : holds;
}

}  // namespace heddle
