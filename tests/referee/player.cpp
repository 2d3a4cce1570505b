#include "referee/player.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "referee/toml_writer.h"
#include "sim/scenario_reader.h"
#include "sim/simulation.h"

namespace heddle::referee {
namespace {

constexpr std::size_t kMostEntries = 1'000'000;
constexpr int kMostEntriesAtOnce = 20'000;

// In the order of Entry::Kind and of Entry::Ground.
constexpr std::array<std::string_view, 9> kEventNames{
    "submit", "reject", "start", "notice", "finish", "preempt", "stop", "lost", "done"};
constexpr std::array<std::string_view, 5> kGroundNames{"guarantee", "share", "priority", "idle",
                                                       "deadlock"};

template <class Enum, std::size_t kCount>
Enum from_name(const std::array<std::string_view, kCount>& names, std::string_view name) {
  const auto position = std::ranges::find(names, name) - names.begin();
  ensure(position < std::ssize(names), "the referee knows every event and ground");
  return static_cast<Enum>(position);
}

const std::string& text_in(const Json& fields, const char* key) {
  return fields.at(key).get_ref<const std::string&>();
}

// 12 of "j12", and of "q3.q12".
std::size_t position_in(std::string_view name) {
  return parse_number<std::size_t>(name.substr(name.find_last_not_of("0123456789") + 1)).value();
}

// The simulator has no other way to be stopped early.
struct Enough : std::exception {};

class LogReader {
 public:
  explicit LogReader(const Model& model) : model_(model) {
    for (std::size_t job = 0; job < model.jobs.size(); ++job) awaited_ += matters(job) ? 1 : 0;
  }

  void read_event(Millis at, std::string_view event, const Json& fields) {
    Entry entry{.at = at,
                .kind = from_name<Entry::Kind>(kEventNames, event),
                .job = position_in(text_in(fields, "job"))};
    if (entry.kind == Entry::Kind::kSubmit) {
      entry.priority = fields.at("priority");
    } else if (entry.kind == Entry::Kind::kReject || entry.kind == Entry::Kind::kDone) {
      if (matters(entry.job)) --awaited_;
      if (fields.value("state", "") == "cancelled") entry.kind = Entry::Kind::kCancelled;
    } else {
      entry.group = position_in(text_in(fields, "group"));
      entry.index = fields.at("index");
      entry.node = position_in(text_in(fields, "node"));
    }
    if (entry.kind == Entry::Kind::kNotice) {
      entry.taker = position_in(text_in(fields, "taker"));
      entry.ground = from_name<Entry::Ground>(kGroundNames, text_in(fields, "ground"));
      entry.kill_at = std::llround(fields.at("kill_at").get<double>() * kSecond);
    }
    log.entries.push_back(entry);
    if (++entries_at_once_ <= kMostEntriesAtOnce && log.entries.size() <= kMostEntries) return;
    log.is_runaway = true;
    log.end = at - 1;
    throw Enough();
  }

  void read_snapshot(Millis at, const Json& fields) {
    for (const auto& [name, job] : fields.at("jobs").items()) {
      log.sightings.push_back({.at = at,
                               .job = position_in(name),
                               .queue = position_in(text_in(job, "queue")),
                               .priority = job.at("priority"),
                               .why = job.at("why").is_null() ? "" : text_in(job, "why")});
    }
  }

  void end_instant() {
    entries_at_once_ = 0;
    if (awaited_ > 0) return;
    log.end = log.entries.back().at;
    throw Enough();
  }

  Log log;

 private:
  [[nodiscard]] bool matters(std::size_t job) const {
    return model_.family != Family::kStreams || model_.jobs[job].role == Role::kWatched;
  }

  const Model& model_;
  int awaited_ = 0;
  int entries_at_once_ = 0;
};

}  // namespace

Result<Log> play(const Model& model, Millis until, bool audit) {
  const TomlFile file = TRY(parse_toml(to_toml(model, until), "scenario", kMaxConfigBytes));
  const sim::Scenario scenario = TRY(sim::read_scenario(file));
  LogReader reader(model);
  const sim::Watchers watchers{.on_event =
                                   [&](Time at, std::string_view event, const Json& fields) {
                                     reader.read_event(at.time_since_epoch().count(), event,
                                                       fields);
                                   },
                               .on_snapshot =
                                   [&](Time at, std::string_view /*event*/, const Json& fields) {
                                     reader.read_snapshot(at.time_since_epoch().count(), fields);
                                   },
                               .on_progress = [&](double /*done*/) { reader.end_instant(); },
                               .audit = audit};
  try {
    sim::simulate(scenario.workload, scenario.settings, watchers);
  } catch (const Enough&) {
    return std::move(reader.log);
  }
  reader.log.end = until;
  return std::move(reader.log);
}

}  // namespace heddle::referee
