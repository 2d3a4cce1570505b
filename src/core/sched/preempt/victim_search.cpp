#include "core/sched/preempt/victim_search.h"

#include <algorithm>
#include <ranges>

#include "core/sched/ledger/limits.h"
#include "core/sched/ledger/node_rules.h"
#include "core/sched/place/fitter.h"

namespace heddle {
namespace {

// These put such tasks before all others, and keep them in order among themselves.
constexpr Duration kLeastAtStake{1};
// Of workers that have nothing in hand, the older may hold more results that are still needed.
constexpr double kIdleWorkerLoss = 1e-6;
constexpr double kIdleLoss = 1e-9;
constexpr double kNoticedLoss = 1e-18;
// Tasks that cost nothing are still not killed without need.
constexpr double kLeastCost = 1e-6;
// After its first answer, a node's search goes on for this many steps.
constexpr int kMostSteps = 256;
// On a large cluster, the best are chosen among this many nodes that could serve, or twice the
// tasks.
constexpr std::int64_t kEnoughOffers = 512;
// A job that is no gang gets the rest of its room in a later search.
constexpr std::int64_t kMostEffortForTasks = 1'000'000;

// No further victim helps against it, but other victims may not bring it about.
bool meets_user_share(const Ledger& ledger, const TrialState& trial, JobSlot taker,
                      std::uint32_t group) {
  if (!ledger.cluster.at(ledger.jobs[taker].queue).rules.min_user_share) return false;
  const std::optional<Breach> breach = trial.find_limit(taker, group);
  return breach && breach->limit == Limit::kUserShare;
}

double total_loss(const std::vector<PreemptClaim>& claims) {
  double sum = 0;
  for (const PreemptClaim& claim : claims) sum += claim.loss;
  return sum;
}

// With a possible victim for every so many nodes, a look at each in turn soon finds enough.
constexpr std::size_t kNodesPerVictim = 4;

void sort_each_once(std::vector<NodeId>& nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
}

}  // namespace

VictimSearch::VictimSearch(Ledger& ledger, TrialState& trial, VictimIndex& index,
                           const SharedCores& shared_cores, Footing footing, JobSlot taker,
                           Time now)
    : ledger_(ledger),
      trial_(trial),
      victim_index_(index),
      shared_cores_(shared_cores),
      footing_(footing),
      taker_(taker),
      now_(now) {}

// Each tactic is greedy, and wrong in its own way, so those that could differ are compared.
std::vector<PreemptClaim> VictimSearch::for_tasks(std::uint32_t group, std::int64_t count,
                                                  std::span<const NodeId> nodes) {
  const std::size_t before = trial_.mark();
  std::vector<PreemptClaim> best = one_by_one(group, count, nodes, {});
  Tactic best_tactic;
  bool is_in_trial = true;
  for (const Tactic tactic : {Tactic{.pools = true}, Tactic{.limits_last = true}}) {
    if (tactic.pools ? count == 1 || !saw_larger_ || best.empty() : under_limits_.empty()) continue;
    trial_.undo_to(before);
    std::vector<PreemptClaim> other = one_by_one(group, count, nodes, tactic);
    is_in_trial = other.size() > best.size() ||
                  (other.size() == best.size() && total_loss(other) <= total_loss(best));
    if (!is_in_trial) continue;
    best = std::move(other);
    best_tactic = tactic;
  }
  if (is_in_trial) return best;
  trial_.undo_to(before);
  return one_by_one(group, count, nodes, best_tactic);
}

double VictimSearch::count_served(const Task& task, const Room& shape) const {
  const Room& gives =
      goes_whole(task) ? ledger_.jobs[task.job].used : ledger_.request_of(task).need.shape;
  std::int64_t served = pooled_;
  for (Kind kind = 0; kind < kKinds; ++kind) {
    // What is not scarce bounds nothing.
    if (shape[kind] * pooled_ <= ledger_.nodes.total_free()[kind] || shape[kind] == 0) continue;
    served = std::min(served, gives[kind] / shape[kind]);
  }
  return static_cast<double>(std::max<std::int64_t>(served, 1));
}

std::vector<PreemptClaim> VictimSearch::one_by_one(std::uint32_t group, std::int64_t count,
                                                   std::span<const NodeId> nodes, Tactic tactic) {
  const JobAccount& job = ledger_.jobs[taker_];
  std::vector<PreemptClaim> claims;
  Offers offers;
  const auto ask = [&](NodeId node) {
    if (const auto choice = choose({.group = group, .node = node})) {
      offers.emplace(choice->loss, node);
    }
  };
  auto unasked = nodes.begin();
  std::size_t before = trial_.mark();
  const std::int64_t tired_at = job.gang_size > 0 ? kUnlimited : effort_ + kMostEffortForTasks;
  while (std::ssize(claims) < count && effort_ < tired_at) {
    if (job.gang_size == 0) grounds_.emplace(ledger_, footing_, taker_, group);
    pooled_ = tactic.pools ? count - std::ssize(claims) : 1;
    PreemptClaim claim{.taker = job.job->id, .position = job.groups[group].running};
    if (!tactic.limits_last && !clear_limits(group, claim)) break;
    for (const Victim& victim : claim.victims) ask(victim.node);
    for (; unasked != nodes.end() && std::ssize(offers) < std::max(kEnoughOffers, 2 * count);
         ++unasked) {
      ask(*unasked);
    }

    const std::optional<Choice> choice = take_best(group, offers);
    if (!choice || !carry_out(*choice, claim)) break;
    const Spot spot = choice->spot;

    std::set<NodeId> changed{spot.node};
    for (const Victim& victim : claim.victims) changed.insert(victim.node);
    std::ranges::for_each(changed, ask);
    claims.push_back(std::move(claim));
    before = trial_.mark();
  }
  trial_.undo_to(before);
  return claims;
}

// Offers go stale as shares are used up, so the best is worked out again before it is taken.
std::optional<VictimSearch::Choice> VictimSearch::take_best(std::uint32_t group, Offers& offers) {
  while (!offers.empty()) {
    const NodeId node = offers.extract(offers.begin()).value().second;
    std::optional<Choice> choice = choose({.group = group, .node = node});
    if (!choice) continue;
    if (offers.empty() || choice->loss <= offers.begin()->first) return choice;
    offers.emplace(choice->loss, node);
  }
  return std::nullopt;
}

bool VictimSearch::carry_out(const Choice& choice, PreemptClaim& claim) {
  for (const Unit& unit : choice.units) {
    claim.loss += loss_of(*unit.task);
    end(unit, &claim.victims);
  }
  claim.spots = {choice.spot};
  const JobAccount& job = ledger_.jobs[taker_];
  return clear_limits(choice.spot.group, claim) &&
         !shared_cores_.check(ledger_, job, job.groups[choice.spot.group].need) &&
         trial_.start(taker_, choice.spot);
}

// Clears away all that it may, and lets placement pack the gang. A review spares the needless.
std::optional<PreemptClaim> VictimSearch::for_gang_by_packing(std::span<const NodeId> nodes) {
  const JobAccount& job = ledger_.jobs[taker_];
  const std::size_t before = trial_.mark();
  PreemptClaim claim{.taker = job.job->id};
  for (const Unit& unit : units_by_loss(nodes, kRootQueue)) {
    if (!ground_against(*unit.task)) continue;
    claim.loss += unit.loss;
    end(unit, &claim.victims);
  }
  const Claims no_claims;
  const std::vector<Spot> spots = Fitter(ledger_, no_claims, taker_, now_).fit_gang();
  for (const std::uint32_t group : gang_order(ledger_, job)) {
    std::ranges::copy_if(spots, std::back_inserter(claim.spots),
                         [&](const Spot& spot) { return spot.group == group; });
  }
  if (std::ssize(spots) == job.gang_size &&
      !shared_cores_.check(ledger_, job, job.need_at_once(0)) &&
      trial_.start_all(taker_, claim.spots)) {
    return claim;
  }
  trial_.undo_to(before);
  return std::nullopt;
}

std::vector<VictimSearch::Unit> VictimSearch::units_by_loss(std::span<const NodeId> nodes,
                                                            QueueId beneath) {
  std::vector<Unit> units;
  for (const NodeId node : nodes) {
    effort_ += std::ssize(ledger_.tasks[raw(node)]);
    for (Task& task : ledger_.tasks[raw(node)]) {
      if (ledger_.is_within(ledger_.jobs[task.job].queue, beneath) && may_take(node, task)) {
        units.push_back({.node = node, .task = &task, .loss = loss_of(task)});
      }
    }
  }
  std::ranges::stable_sort(units, {}, &Unit::loss);
  return units;
}

std::optional<PreemptClaim> VictimSearch::for_gang(std::span<const NodeId> nodes) {
  const JobAccount& job = ledger_.jobs[taker_];
  grounds_.emplace(ledger_, footing_, taker_, 0);
  const std::size_t before = trial_.mark();
  PreemptClaim whole{.taker = job.job->id};
  for (const std::uint32_t group : gang_order(ledger_, job)) {
    const std::vector<PreemptClaim> parts = for_tasks(group, job.groups[group].waiting, nodes);
    if (std::ssize(parts) < job.groups[group].waiting) {
      trial_.undo_to(before);
      return job.groups.size() > 1 && std::ssize(nodes) <= kEnoughOffers
                 ? for_gang_by_packing(nodes)
                 : std::nullopt;
    }
    for (const PreemptClaim& part : parts) {
      whole.spots.push_back(part.spots[0]);
      whole.victims.insert(whole.victims.end(), part.victims.begin(), part.victims.end());
      whole.loss += part.loss;
    }
  }
  return whole;
}

bool VictimSearch::goes_whole(const Task& task) const {
  return ledger_.jobs[task.job].gang_size > 0 || ledger_.request_of(task).need.is_master;
}

double VictimSearch::own_loss(const Task& task) const {
  const JobAccount& job = ledger_.jobs[task.job];
  const double cost =
      std::min(task.preempt_cost, ledger_.cluster.at(job.queue).rules.max_preempt_cost);
  const double at_stake =
      task.idleness.is_idle()
          ? to_seconds(kLeastAtStake) + (to_seconds(now_ - task.started) * kIdleWorkerLoss)
          : to_seconds(std::max(now_ - task.saved, kLeastAtStake));
  const double loss = std::max(cost, kLeastCost) *
                      ledger_.dominant(job.groups[task.group].need.shape).second * at_stake;
  if (task.is_noticed) return loss * kNoticedLoss;
  return job.job->cpu == CpuClass::kIdle ? loss * kIdleLoss : loss;
}

double VictimSearch::loss_of(const Task& task) {
  if (!goes_whole(task)) return own_loss(task);
  const auto [known, is_new] = whole_losses_.emplace(task.job, 0);
  if (is_new) {
    const auto& members = ledger_.jobs[task.job].members;
    for (const std::uint64_t serial : members.sorted_ids()) {
      known->second +=
          own_loss(*ledger_.find_task(members.at(serial), {.job = task.id.job, .serial = serial}));
    }
  }
  return known->second;
}

std::optional<Right> VictimSearch::ground_against(const Task& task) const {
  // The end of its master would leave a job's own victims to die in vain.
  if (task.is_gone || trial_.is_shielded(task.id) ||
      (goes_whole(task) && trial_.has_started(task.job))) {
    return std::nullopt;
  }
  return grounds_->against(task.job, task.group);
}

bool VictimSearch::may_take(NodeId node, const Task& task) const {
  const std::optional<Right> right = ground_against(task);
  return right && (right->ground == Ground::kPriority || !only_for_priority_.contains(node));
}

void VictimSearch::end(const Unit& unit, std::vector<Victim>* victims) {
  const Right right = victims == nullptr ? Right{} : ground_against(*unit.task).value();
  const auto end_one = [&](NodeId node, Task& task) {
    if (victims != nullptr && !task.is_gone) {
      victims->push_back({.node = node, .id = task.id, .right = right, .unit = unit.task->id});
    }
    trial_.end(node, task);
    ++effort_;
  };
  if (!goes_whole(*unit.task)) {
    end_one(unit.node, *unit.task);
    return;
  }
  const auto& members = ledger_.jobs[unit.task->job].members;
  for (const std::uint64_t serial : members.sorted_ids()) {
    const NodeId node = members.at(serial);
    end_one(node, *ledger_.find_task(node, {.job = unit.task->id.job, .serial = serial}));
  }
}

// The part of what the spot lacks that the task's end would give. One that a rule is about gives
// all.
double VictimSearch::help_from(const Spot& spot, const Task& task) const {
  const JobAccount& taker = ledger_.jobs[taker_];
  const Request& request = taker.groups[spot.group];
  if (request.has_rules && clash(taker.job->spec.groups[spot.group],
                                 ledger_.jobs[task.job].job->spec.groups[task.group])) {
    return kKinds;
  }
  const Room lack = request.need.shape - ledger_.nodes[spot.node].free;
  const Room& gives = ledger_.request_of(task).need.shape;
  double help = 0;
  const std::optional<Breach> breach =
      find_label_breach(ledger_, {taker, request.need}, ledger_.nodes[spot.node].spec.labels);
  if (breach && counts_toward(ledger_, ledger_.jobs[task.job], {task.group, spot.node},
                              limit_of(*breach, taker))) {
    help =
        std::min(static_cast<double>(gives[breach->kind]) / static_cast<double>(breach->lack), 1.0);
  }
  for (Kind kind = 0; kind < kKinds; ++kind) {
    if (lack[kind] <= 0 || request.need.shape[kind] == 0) continue;
    help += std::min(static_cast<double>(gives[kind]) / static_cast<double>(lack[kind]), 1.0);
  }
  return help;
}

void VictimSearch::extend(Cover& cover, std::size_t from) {
  if (trial_.has_place(taker_, cover.trying.spot)) {
    if (!meets_user_share(ledger_, trial_, taker_, cover.trying.spot.group)) {
      cover.best = cover.trying;
    }
    return;
  }
  const Room& shape = ledger_.jobs[taker_].groups[cover.trying.spot.group].need.shape;
  for (std::size_t i = from;
       i < cover.units.size() && cover.steps < kMostSteps + std::ssize(cover.units); ++i) {
    const Unit& unit = cover.units[i];
    if (!shape.fits_in(ledger_.nodes[cover.trying.spot.node].free + unit.onward)) return;
    const double before = cover.trying.loss;
    if ((cover.best && before + unit.loss >= cover.best->loss) ||
        help_from(cover.trying.spot, *unit.task) == 0 || !ground_against(*unit.task)) {
      continue;
    }
    ++cover.steps;
    const std::size_t mark = trial_.mark();
    end(unit, nullptr);
    cover.trying.loss += unit.loss;
    cover.trying.units.push_back(unit);
    extend(cover, i + 1);
    cover.trying.units.pop_back();
    cover.trying.loss = before;
    trial_.undo_to(mark);
  }
}

std::optional<VictimSearch::Choice> VictimSearch::choose(const Spot& spot) {
  if (closed_.contains(spot.node)) return std::nullopt;
  if (trial_.has_place(taker_, spot)) return Choice{.spot = spot};
  const JobAccount& taker = ledger_.jobs[taker_];
  const Room& shape = taker.groups[spot.group].need.shape;
  const NodeIndex::Node& node = ledger_.nodes[spot.node];
  ++effort_;
  if (!node.could_take(shape)) return std::nullopt;
  const std::optional<Objection> objection = find_objection(ledger_, taker, spot.group, spot.node);
  if (objection && objection != Objection::kAvoided && objection != Objection::kLabelMax) {
    return std::nullopt;
  }
  const Kind kind = ledger_.dominant(shape).first;
  Cover cover{.trying = {.spot = spot}};
  Room at_most = node.free;
  for (Task& task : ledger_.tasks[raw(spot.node)]) {
    ++effort_;
    if (!may_take(spot.node, task)) continue;
    at_most += ledger_.request_of(task).need.shape;
    const double help = help_from(spot, task);
    if (help == 0) continue;
    saw_larger_ = saw_larger_ || goes_whole(task) ||
                  ledger_.request_of(task).need.shape[kind] >= 2 * shape[kind];
    const double loss = pooled_ == 1 ? loss_of(task) : loss_of(task) / count_served(task, shape);
    cover.units.push_back({.node = spot.node, .task = &task, .loss = loss, .merit = loss / help});
  }
  if (!shape.fits_in(at_most)) return std::nullopt;
  std::ranges::sort(cover.units, [](const Unit& one, const Unit& other) {
    return std::tie(one.merit, other.task->id) < std::tie(other.merit, one.task->id);
  });
  Room onward;
  for (Unit& unit : std::views::reverse(cover.units)) {
    onward += ledger_.request_of(*unit.task).need.shape;
    unit.onward = onward;
  }
  extend(cover, 0);
  return std::move(cover.best);
}

// A queue at its maximum gets room only from those beneath the same maximum, wherever they run.
bool VictimSearch::clear_limits(std::uint32_t group, PreemptClaim& claim) {
  while (const std::optional<Breach> breach = trial_.find_limit(taker_, group)) {
    if (breach->lack == 0) return false;
    const Unit* const found = best_for_limit(*breach);
    if (found == nullptr) return false;
    end(*found, &claim.victims);
    claim.loss += found->loss;
  }
  return true;
}

// Of the cheapest few, the one that loses least for each unit that it frees of what is lacking.
const VictimSearch::Unit* VictimSearch::best_for_limit(const Breach& breach) {
  const auto [units, is_new] = under_limits_.try_emplace(breach.queue);
  if (is_new) {
    units->second = units_by_loss(nodes_with_victims(*grounds_, breach.queue), breach.queue);
  }
  const LimitId limit = limit_of(breach, ledger_.jobs[taker_]);
  const Unit* best = nullptr;
  double least = 0;
  int seen = 0;
  for (const Unit& unit : units->second) {
    ++effort_;
    const std::int64_t frees =
        std::min(ledger_.request_of(*unit.task).need.shape[breach.kind], breach.lack);
    if (frees == 0 || !ground_against(*unit.task) ||
        !counts_toward(ledger_, ledger_.jobs[unit.task->job], {unit.task->group, unit.node},
                       limit)) {
      continue;
    }
    const double merit = unit.loss / static_cast<double>(frees);
    if (best == nullptr || merit < least) {
      best = &unit;
      least = merit;
    }
    if (++seen == kMostSteps) break;
  }
  return best;
}

bool VictimSearch::has_ground_against(const Grounds& grounds, JobSlot victim) {
  ++effort_;
  const JobAccount& job = ledger_.jobs[victim];
  if (job.used[kSlotKind] == 0) return false;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    if (job.groups[group].running > 0 && grounds.against(victim, group)) return true;
  }
  return false;
}

bool VictimSearch::has_any_ground(std::uint32_t group) {
  const Grounds grounds(ledger_, footing_, taker_, group);
  return victim_index_.any_job(grounds, kRootQueue,
                               [&](JobSlot job) { return has_ground_against(grounds, job); });
}

std::vector<NodeId> VictimSearch::nodes_with_victims(const Grounds& grounds, QueueId top) {
  std::vector<JobSlot> victims;
  std::size_t tasks = 0;
  const auto add_until_many = [&](JobSlot job) {
    if (!has_ground_against(grounds, job)) return false;
    victims.push_back(job);
    tasks += static_cast<std::size_t>(ledger_.jobs[job].used[kSlotKind]);
    return tasks * kNodesPerVictim > ledger_.nodes.size();
  };
  if (ledger_.nodes.size() <= kFewNodes || victim_index_.any_job(grounds, top, add_until_many)) {
    return ledger_.nodes.ids();
  }
  std::vector<NodeId> nodes;
  for (const JobSlot job : victims) {
    std::ranges::copy(victim_index_.nodes_of(job), std::back_inserter(nodes));
  }
  sort_each_once(nodes);
  return nodes;
}

std::vector<NodeId> VictimSearch::nodes_worth_a_look(std::uint32_t group) {
  const JobAccount& job = ledger_.jobs[taker_];
  std::vector<NodeId> nodes =
      nodes_with_victims(Grounds(ledger_, footing_, taker_, group), kRootQueue);
  if (nodes.size() == ledger_.nodes.size()) return nodes;
  for (std::uint32_t each = 0; each < job.groups.size(); ++each) {
    if (job.groups[each].waiting == 0) continue;
    // A gang's other groups may need the first nodes that this one would.
    std::int64_t left = std::max(job.groups[each].waiting, job.gang_size);
    // A rule that closes a free node now may yield to a victim elsewhere, or to the gang's others.
    std::ignore = ledger_.nodes.find(job.groups[each].need.shape, [&](NodeId node) {
      ++effort_;
      if (!could_take(ledger_, job, each, node)) return false;
      nodes.push_back(node);
      return --left == 0 && !job.groups[each].has_rules;
    });
  }
  sort_each_once(nodes);
  return nodes;
}

}  // namespace heddle
