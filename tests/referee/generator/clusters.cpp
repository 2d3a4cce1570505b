#include "referee/generator/clusters.h"

#include <algorithm>

#include "base/text.h"
#include "referee/limits.h"

namespace heddle::referee {
namespace {

void add_nodes(Dice& dice, Model& model) {
  const bool are_alike = dice.chance(50);
  const bool has_gpus = dice.chance(35);
  const bool has_labels = dice.chance(35);
  Amount capacity{};
  for (int left = dice.pick({1, 1, 2, 2, 3, 4}); left > 0; --left) {
    if (model.nodes.empty() || !are_alike) {
      capacity = {kUnit[kCores] * dice.pick({3, 4, 6, 8}),
                  kUnit[kMemory] * dice.pick({6, 8, 10, 16}),
                  has_gpus ? dice.pick({0, 1, 2, 4}) : 0};
    }
    model.nodes.push_back({.capacity = capacity,
                           .labels = has_labels ? dice.pick({0U, 0U, 1U, 1U, 2U, 3U}) : 0,
                           .rack = dice.below(2)});
  }
  model.has_exclusive_label = has_labels && dice.chance(40);
}

// From `least` to `most` percent of `whole`, written as a percentage or as amounts.
Quota random_quota(Dice& dice, const Amount& whole, std::int64_t least, std::int64_t most) {
  if (dice.chance(35)) return {.percent = dice.pick({least, (least + most) / 2, most})};
  Quota quota;
  for (const std::size_t resource : kResources) {
    if (whole[resource] < kUnit[resource] || !dice.chance(resource == kMemory ? 75 : 40)) continue;
    const std::int64_t units = whole[resource] * dice.between(least, most) / 100 / kUnit[resource];
    quota.amounts[resource] = std::max<std::int64_t>(units, 1) * kUnit[resource];
  }
  return quota;
}

// Gives one queue its keys. Each seed has its own odds, so that some configs are nearly plain.
class KeyDealer {
 public:
  KeyDealer(Dice& dice, Model& model, std::size_t position, std::int64_t odds)
      : dice_(dice),
        model_(model),
        position_(position),
        queue_(model.queues[position]),
        odds_(odds) {}

  void deal() {
    queue_.rules = model_.queues[queue_.parent].rules;
    if (position_ != kRoot) deal_shares();
    deal_user_limits();
    deal_order();
    deal_preemption();
    if (queue_.is_leaf) deal_admission();
  }

 private:
  bool often() { return dice_.chance(2 * odds_); }
  bool sometimes() { return dice_.chance(odds_); }
  bool seldom() { return dice_.chance(odds_ / 3); }
  void set(const char* key, std::initializer_list<const char*> values) {
    queue_.other_keys[key] = dice_.pick(values);
  }
  [[nodiscard]] Amount ceiling() const {
    return resolve_limits(model_.queues, model_.nodes, Rounding::kDown)[position_].ceiling;
  }

  void deal_shares() {
    if (dice_.chance(50)) queue_.weight = dice_.between(1, 4);
    if (seldom()) queue_.weight = 0;
    if (sometimes()) queue_.max = random_quota(dice_, ceiling(), 50, 90);
    if (often()) queue_.min = random_quota(dice_, ceiling(), 20, queue_.max.is_set() ? 50 : 80);
    const bool has_labels = std::ranges::any_of(
        model_.nodes, [](const Node& node) { return (node.labels & kLimitedLabel) != 0; });
    if (has_labels && sometimes()) {
      queue_.label_max = random_quota(dice_, model_.nodes[0].capacity, 0, 100);
    }
  }

  void deal_user_limits() {
    if (seldom()) queue_.user_max = random_quota(dice_, ceiling(), 40, 80);
    if (seldom()) queue_.max_running_jobs = dice_.between(1, 3);
    if (seldom()) queue_.user_max_running_jobs = dice_.between(1, 2);
    if (seldom()) queue_.first_user_running_jobs = dice_.between(1, 3);
    if (seldom()) queue_.rules.user_limit_factor = dice_.between(1, 2);
    if (seldom()) queue_.rules.min_user_percent = dice_.pick({25, 50});
    if (seldom()) queue_.other_keys["user_weights"] = compose("{{ u0 = {} }}", kMostUserWeight);
    if (seldom()) queue_.rules.master_percent = dice_.pick({10, 30, 100});
  }

  void deal_order() {
    Rules& rules = queue_.rules;
    if (sometimes()) rules.policy = dice_.pick({"fair", "fifo", "fifo", "turnaround"});
    if (seldom()) rules.backfill = !rules.backfill;
    if (seldom()) rules.priority_mode = dice_.pick({"factor", "factor", "order"});
    if (seldom()) rules.age_step = kSecond * dice_.pick({10, 30});
    if (seldom()) rules.cpu = dice_.pick({Cpu::kShared, Cpu::kIdle});
    if (sometimes()) set("max_hold", {"'5s'", "'20s'", "'1m'", "'5m'"});
    if (seldom()) set("demand_weight", {"'log'", "'sqrt'", "'linear'"});
    if (seldom()) set("demand_cap", {"'4GiB'", "'32GiB'"});
    if (seldom()) set("share_by", {"'history'", "'history'", "'present'"});
    if (sometimes()) set("share_among", {"'users'", "'users'", "'jobs'"});
    if (seldom()) set("usage_half_life", {"'1m'", "'10m'", "'7d'"});
    if (seldom()) set("max_cpu_shares", {"1", "4"});
  }

  void deal_preemption() {
    const bool is_root = position_ == kRoot;
    if (is_root ? dice_.chance(model_.family == Family::kStanding ? 90 : 50) : sometimes()) {
      queue_.rules.preempt_after = dice_.pick<Millis>({0, 0, 5 * kSecond, 30 * kSecond});
    } else if (seldom()) {
      queue_.rules.preempt_after = kNever;
    }
    if (seldom()) queue_.rules.preemptible = !queue_.rules.preemptible;
    if (seldom()) queue_.rules.max_grace = kSecond * dice_.pick({0, 2, 8});
    if (seldom()) set("max_preempt_cost", {"0", "2"});
  }

  void deal_admission() {
    if (!sometimes()) return;
    if (often()) set("max_jobs", {"2", "5"});
    if (often()) set("user_max_jobs", {"1", "3"});
    if (often()) set("max_task", {"{ memory = '4GiB' }", "{ cores = 3, gpu = 1 }"});
    if (often()) set("default_priority", {"1", "2"});
    if (often()) set("max_priority", {"2", "5"});
    if (sometimes()) set("priority_acl", {"[{ users = ['u0'], max = 2, default = 1 }]"});
    if (sometimes()) set("submit_acl", {"['u0', 'u1']"});
    if (seldom()) set("state", {"'stopped'"});
    if (sometimes()) set("allowed_labels", {"['l0']"});
    if (sometimes() && (model_.nodes[0].labels & kLimitedLabel) != 0) {
      queue_.rules.default_labels = kLimitedLabel;
    }
    if (model_.family != Family::kFinite) return;
    if (sometimes()) set("default_lifetime", {"'2m'"});
    if (sometimes()) set("max_lifetime", {"'5m'"});
  }

  Dice& dice_;
  Model& model_;
  std::size_t position_;
  Queue& queue_;
  std::int64_t odds_;
};

}  // namespace

std::size_t add_queue(Model& model, std::size_t parent) {
  const std::size_t position = model.queues.size();
  Queue& above = model.queues[parent];
  above.is_leaf = false;
  Queue child{.path = compose("{}q{}", parent == kRoot ? "" : above.path + ".", position),
              .parent = parent,
              .rules = above.rules};
  model.queues.push_back(std::move(child));
  return position;
}

void add_tree(Dice& dice, Model& model, std::int64_t queues) {
  const int nesting = dice.pick({0, 50, 90});
  for (; queues > 0; --queues) {
    add_queue(model, dice.chance(nesting) ? dice.below(model.queues.size()) : kRoot);
  }
}

std::vector<std::size_t> leaves_of(const Model& model) {
  std::vector<std::size_t> leaves;
  for (std::size_t queue = 0; queue < model.queues.size(); ++queue) {
    if (model.queues[queue].is_leaf) leaves.push_back(queue);
  }
  return leaves;
}

void add_market(Dice& dice, Model& model, bool may_run_out) {
  model.market =
      compose("interval = '{}', charge = '{}'", model.family == Family::kStanding ? "10m" : "2m",
              dice.pick({"used", "flat", "none"}));
  for (std::size_t position = 1; position < model.queues.size(); ++position) {
    Queue& queue = model.queues[position];
    if (queue.parent != kRoot) continue;
    queue.other_keys["budget"] = may_run_out ? dice.pick({"0", "3", "10", "1000"}) : "1000000";
  }
}

void add_cluster(Dice& dice, Model& model) {
  add_nodes(dice, model);
  add_tree(dice, model, dice.pick({1, 2, 2, 3, 3, 4, 5, 6, 8}));
  const int odds = dice.pick({6, 15, 15, 30});
  for (std::size_t queue = 0; queue < model.queues.size(); ++queue) {
    KeyDealer(dice, model, queue, odds).deal();
  }
  if (dice.chance(10)) add_market(dice, model, model.family == Family::kFinite);
}

void add_contested_cluster(Dice& dice, Model& model) {
  add_nodes(dice, model);
  model.nodes.resize(std::min<std::size_t>(model.nodes.size(), 2));
  model.queues[kRoot].rules.preempt_after = dice.pick<Millis>({0, 5 * kSecond});
  add_tree(dice, model, dice.pick({2, 2, 3, 4, 5}));
  for (std::size_t position = 1; position < model.queues.size(); ++position) {
    Queue& queue = model.queues[position];
    queue.weight = dice.pick({1, 1, 1, 2, 3});
    const auto siblings = std::ranges::count(model.queues.begin() + 1, model.queues.end(),
                                             queue.parent, &Queue::parent);
    if (dice.chance(80)) queue.min.percent = 100 / siblings;
  }
}

void add_label_guarantees(Dice& dice, Model& model) {
  const auto deal = [&](Quota Queue::* key, int percent, std::int64_t least, std::int64_t most) {
    for (std::size_t position = 1; position < model.queues.size(); ++position) {
      if (dice.chance(100 - percent)) continue;
      const Quota quota = random_quota(dice, model.nodes[0].capacity, least, most);
      model.queues[position].*key = quota;
      for (Change& change : model.changes) {
        if (change.kind == Change::Kind::kSetQueue && change.subject == position) {
          change.queue.*key = quota;
        }
      }
    }
  };
  deal(&Queue::label_min, 70, 20, 80);
  deal(&Queue::partition_max, 15, 50, 90);
}

Queue edited_queue(Dice& dice, const Model& model, std::size_t position) {
  Queue queue = model.queues[position];
  queue.weight = dice.between(0, 5);
  if (!queue.is_leaf) return queue;
  if (!queue.min.is_set() && dice.chance(50)) {
    const Quota max = random_quota(dice, model.nodes[0].capacity, 50, 100);
    if (max.is_set()) queue.max = max;
  }
  if (dice.chance(40)) queue.rules.preempt_after = dice.pick<Millis>({0, 10 * kSecond, kNever});
  return queue;
}

void add_reloads(Dice& dice, Model& model) {
  const std::size_t leaf = dice.pick(leaves_of(model));
  const Millis period = kSecond * dice.between(60, 300);
  for (Millis at = 6 * kMinute; at < model.until; at += period) {
    model.changes.push_back(
        {.at = at, .kind = Change::Kind::kSetQueue, .subject = leaf, .queue = model.queues[leaf]});
  }
}

}  // namespace heddle::referee
