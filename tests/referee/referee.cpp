#include "referee/referee.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"
#include "referee/properties/fairness.h"
#include "referee/properties/idle_room.h"
#include "referee/properties/kills.h"
#include "referee/properties/progress.h"
#include "referee/properties/reasons.h"
#include "referee/properties/rest.h"
#include "referee/properties/safety.h"

namespace heddle::referee {
namespace {

template <class Timed>
Millis time_of_first(std::span<const Timed> items) {
  return items.empty() ? kNever : items.front().at;
}

// Removes those of the instant from the front, and returns them.
template <class Timed>
std::span<const Timed> take_due(std::span<const Timed>& items, Millis now) {
  std::size_t count = 0;
  while (count < items.size() && items[count].at == now) ++count;
  const std::span<const Timed> due = items.first(count);
  items = items.subspan(count);
  return due;
}

bool is_in_causal_order(const State& state, const Entry& entry) {
  if (entry.kind == Entry::Kind::kSubmit || entry.kind == Entry::Kind::kReject) return true;
  if (!state.jobs[entry.job].is_live) return false;
  if (entry.kind == Entry::Kind::kDone || entry.kind == Entry::Kind::kCancelled) return true;
  return (state.find(entry) == nullptr) == (entry.kind == Entry::Kind::kStart);
}

// Plays the scenario's changes and the log together, an instant at a time.
class Referee {
 public:
  Referee(const Model& model, const Log& log)
      : log_(log),
        state_(model),
        changes_(model.changes),
        entries_(log.entries),
        sightings_(log.sightings) {
    watch<Safety, Rest, NoWastedKill, Progress, FairOverTime, TrueReasons, NoIdleRoom>();
  }

  Verdict judge() {
    while (next_instant() <= log_.end) {
      state_.now = next_instant();
      if (!play_instant()) return verdict_;
    }
    for (const auto& property : properties_) property->at_end();
    return verdict_;
  }

 private:
  template <class... Properties>
  void watch() {
    (properties_.push_back(std::make_unique<Properties>(state_, log_, verdict_)), ...);
  }

  [[nodiscard]] Millis next_instant() const {
    return std::min({time_of_first(changes_), time_of_first(entries_), time_of_first(sightings_)});
  }

  // Returns whether the log still makes sense.
  bool play_instant() {
    for (const Change& change : take_due(changes_, state_.now)) state_.apply(change, log_);
    for (const Entry& entry : take_due(entries_, state_.now)) {
      if (!is_in_causal_order(state_, entry)) {
        verdict_.add(kSafety, entry.at, name_of_job(entry.job) + " has an event out of order");
        return false;
      }
      for (const auto& property : properties_) property->before(entry);
      state_.apply(entry);
    }
    for (const Sighting& sighting : take_due(sightings_, state_.now)) {
      for (const auto& property : properties_) property->see(sighting);
    }
    for (const auto& property : properties_) property->after_instant(next_instant());
    return true;
  }

  const Log& log_;
  State state_;
  Verdict verdict_;
  std::vector<std::unique_ptr<Property>> properties_;
  // What is still to come.
  std::span<const Change> changes_;
  std::span<const Entry> entries_;
  std::span<const Sighting> sightings_;
};

}  // namespace

void Verdict::add(std::string_view property, Millis at, std::string_view what) {
  if (std::ranges::find(faults, property, &Fault::property) != faults.end()) return;
  faults.push_back({std::string(property), compose("at {}, {}", in_seconds(at), what)});
}

Verdict judge(const Model& model, const Log& log) { return Referee(model, log).judge(); }

}  // namespace heddle::referee
