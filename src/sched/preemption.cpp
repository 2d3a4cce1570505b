// The part of Preemption that follows seizures from their notices to their starts.

#include "sched/preemption.h"

#include <algorithm>

namespace heddle {
namespace {

// Each victim is tried without, which takes the square of their number.
constexpr std::size_t kMostTrimmed = 32;

// Leaves the future as it was if the taker cannot start.
bool carry_out(Books& books, Future& future, const Seizure& seizure,
               std::optional<AttemptId> but_unit) {
  const std::size_t before = future.mark();
  for (const Victim& victim : seizure.victims) {
    if (victim.unit != but_unit) future.end(victim.node, *books.find_task(victim.node, victim.id));
  }
  if (future.start_all(books.slots.at(seizure.taker), seizure.spots)) return true;
  future.undo_to(before);
  return false;
}

}  // namespace

void Preemption::note_noticed(NodeId node, AttemptId id) {
  noticed_[id] = {.node = node};
  unexplained_ = true;
}

void Preemption::note_leaving(NodeId node, AttemptId id) {
  noticed_.erase(id);
  leaving_[id] = node;
}

void Preemption::note_end(AttemptId id) {
  noticed_.erase(id);
  leaving_.erase(id);
}

void Preemption::reconsider(JobId id) {
  const auto involves = [&](const Seizure& seizure) {
    return seizure.taker == id || std::ranges::any_of(seizure.victims, [&](const Victim& victim) {
             return victim.id.job == id;
           });
  };
  unexplained_ = std::erase_if(seizures_, involves) > 0 || unexplained_;
  rests_until_ = {};
}

void Preemption::review(Books& books, const SharedCores& shared_cores) {
  withdraw_promises(books);
  seized_ = {};
  spare_.clear();
  if (seizures_.empty()) return;
  Future future(books, shared_cores);
  end_leaving(books, future);
  for (Seizure& seizure : std::exchange(seizures_, {})) {
    if (stands(books, future, seizure)) {
      add(seizure);
    } else {
      rests_until_ = {};
    }
  }
  for (const Seizure& seizure : seizures_) {
    for (const Spot& spot : seizure.spots) spare_[spot.node] = books.nodes[spot.node].free;
  }
}

void Preemption::end_leaving(Books& books, Future& future) const {
  for (const auto& [id, node] : leaving_) future.end(node, *books.find_task(node, id));
}

bool Preemption::stands(Books& books, Future& future, Seizure& seizure) {
  const JobSlot* const slot = books.slots.find(seizure.taker);
  if (slot == nullptr) return false;
  const std::uint32_t group = seizure.spots[0].group;
  const Request& request = books.jobs[*slot].groups[group];
  if (!request.is_listed || count_seized(seizure.taker, group) >= request.waiting) return false;
  std::erase_if(seizure.victims, [&](const Victim& victim) {
    const Task* const task = books.find_task(victim.node, victim.id);
    return task == nullptr || task->is_gone;
  });

  std::set<AttemptId> units;
  for (const Victim& victim : seizure.victims) units.insert(victim.unit);
  if (units.size() <= kMostTrimmed) {
    const std::size_t before = future.mark();
    for (const AttemptId unit : units) {
      if (!carry_out(books, future, seizure, unit)) continue;
      future.undo_to(before);
      std::erase_if(seizure.victims, [&](const Victim& victim) { return victim.unit == unit; });
    }
  }
  return carry_out(books, future, seizure, std::nullopt);
}

void Preemption::add(const Seizure& seizure) {
  for (const Spot& spot : seizure.spots)
    seized_.add({.job = seizure.taker, .position = spot.group}, 1);
  seizures_.push_back(seizure);
}

std::optional<Seizure> Preemption::take_ripe(Books& books, const SharedCores& shared_cores) {
  const auto ripe = std::ranges::find_if(seizures_, [&](const Seizure& seizure) {
    const JobSlot slot = books.slots.at(seizure.taker);
    return seizure.victims.empty() && books.jobs[slot].groups[seizure.spots[0].group].is_listed &&
           Future(books, shared_cores).start_all(slot, seizure.spots);
  });
  if (ripe == seizures_.end()) return std::nullopt;
  Seizure taken = std::move(*ripe);
  seizures_.erase(ripe);
  return taken;
}

void Preemption::hold_room(Books& books, Timeline& timeline) {
  std::vector<Hold> holds;
  for (const Seizure& seizure : seizures_) {
    const JobSlot slot = books.slots.at(seizure.taker);
    const JobAccount& job = books.jobs[slot];
    for (const auto& [group, node] : seizure.spots) {
      const Room& shape = job.groups[group].need.shape;
      if (job.groups[group].has_rules) {
        books.sites[raw(node)].promised.emplace_back(job.job, group);
        promised_.push_back(node);
      }
      if (!holds.empty() && holds.back().owner == seizure.taker && holds.back().node == node) {
        holds.back().room += shape;
        continue;
      }
      holds.push_back({.owner = seizure.taker,
                       .job = slot,
                       .node = node,
                       .room = shape,
                       .spare = spare_.at(node),
                       .is_firm = true});
    }
  }
  timeline.hold_firmly(holds);
}

void Preemption::withdraw_promises(Books& books) {
  for (const NodeId node : promised_) books.sites[raw(node)].promised.clear();
  promised_.clear();
}

void Preemption::settle(Books& books, std::vector<Doom>& doomed, std::vector<AttemptId>& spared) {
  unexplained_ = false;
  std::map<AttemptId, Noticed> before = std::exchange(noticed_, {});
  for (const Seizure& seizure : seizures_) {
    for (const Victim& victim : seizure.victims) {
      const auto known = before.extract(victim.id);
      if (!known || known.mapped().taker != seizure.taker) {
        doomed.push_back({.attempt = victim.id, .taker = seizure.taker, .ground = victim.ground});
      }
      noticed_[victim.id] = {.node = victim.node, .taker = seizure.taker};
      books.find_task(victim.node, victim.id)->is_noticed = true;
    }
  }
  for (const auto& [id, noticed] : before) {
    books.find_task(noticed.node, id)->is_noticed = false;
    spared.push_back(id);
  }
}

}  // namespace heddle
