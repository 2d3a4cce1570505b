#include "sim/masters.h"

#include <algorithm>

#include "base/text.h"

namespace heddle::sim {
namespace {

constexpr Duration kMasterPatience = std::chrono::years(1000);

}  // namespace

MasterSpec Masters::patient_master() {
  return {.silence_limit = kMasterPatience, .start_limit = kMasterPatience};
}

bool Masters::is_only_for_silence(Time wake_at) const {
  return !applications_.empty() && wake_at >= Time(kMasterPatience);
}

void Masters::add(JobId id, std::shared_ptr<const MasterScript> script) {
  applications_[id].script = std::move(script);
}

void Masters::remove(JobId id) {
  if (!applications_.contains(id)) return;
  plan_turn(id, std::nullopt);
  applications_.erase(id);
}

bool Masters::launch_granted(const std::vector<Attempt>& attempts) {
  bool has_launched = false;
  for (const Attempt& written : attempts) {
    const RunningAttempt* const attempt =
        written.launched ? nullptr : control_.view().find_running(written.id);
    if (attempt == nullptr || attempt->launched) continue;
    has_launched = control_.masters().launch(written.id, "").has_value() || has_launched;
  }
  return has_launched;
}

std::optional<Run> Masters::note_start(Time now, const Launch& launch) {
  Life& life = applications_.at(launch.job->id).life;
  if (launch.group == 0) {
    life = {.started = now};
    plan_turn(launch.job->id, now);
    return std::nullopt;
  }
  const auto group = parse_number<std::size_t>(launch.job->spec.groups[launch.group].ask);
  const auto wanted = group ? life.wanted.find(*group) : life.wanted.end();
  ensure(wanted != life.wanted.end(), "a worker that starts was asked for");
  const Run run = wanted->second.front();
  life.running[launch.attempt.serial] = {.group = wanted->first, .run = run, .started = now};
  wanted->second.pop_front();
  if (wanted->second.empty()) life.wanted.erase(wanted);
  return run;
}

void Masters::note_end(Time now, AttemptId id, bool is_done) {
  Life& life = applications_.at(id.job).life;
  auto ended = life.running.extract(id.serial);
  if (!ended) return;
  plan_turn(id.job, now);
  if (is_done) return;
  Worker& worker = ended.mapped();
  worker.run.duration = std::max(worker.run.duration - (now - worker.started), Duration::zero());
  life.wanted[worker.group].push_back(worker.run);
  life.to_ask.insert(worker.group);
}

std::optional<Time> Masters::next_turn() const {
  return turns_.empty() ? std::nullopt : std::optional(turns_.begin()->first);
}

Masters::Turn Masters::take_turn(Time now) {
  Turn turn;
  while (!turns_.empty() && turns_.begin()->first <= now) {
    const JobId id = turns_.begin()->second;
    plan_turn(id, std::nullopt);
    const RunningAttempt* const master = control_.view().find_master(id);
    if (master == nullptr) continue;
    const AttemptId attempt = master->id;
    turn.has_acted = true;
    ask(now, id, turn);
    end_or_wait(now, attempt, turn);
  }
  return turn;
}

void Masters::plan_turn(JobId id, std::optional<Time> when) {
  const std::optional<Time> before = std::exchange(applications_.at(id).turn_at, when);
  if (before) turns_.erase({*before, id});
  if (when) turns_.emplace(*when, id);
}

void Masters::ask(Time now, JobId id, Turn& turn) {
  const MasterScript& script = *applications_.at(id).script;
  Life& life = applications_.at(id).life;
  for (; life.workers_asked < script.workers.size(); ++life.workers_asked) {
    const MasterScript::Worker& worker = script.workers[life.workers_asked];
    if (life.started + worker.after > now) break;
    life.wanted[worker.group].push_back(worker.run);
    life.to_ask.insert(worker.group);
  }
  for (const std::size_t group : std::exchange(life.to_ask, {})) {
    const auto wanted = life.wanted.find(group);
    if (wanted == life.wanted.end()) continue;
    GroupSpec spec = script.groups.at(group);
    spec.ask = std::to_string(group);
    spec.count = std::ssize(wanted->second);
    const Result<> asked = control_.masters().ask(id, {spec});
    if (asked) continue;
    turn.refusals.emplace_back(id, asked.error());
    life.wanted.erase(wanted);
    spec.count = 0;
    std::ignore =
        control_.masters().ask(id, {spec});  // Withdraws what an earlier ask left open, if any.
  }
}

void Masters::end_or_wait(Time now, AttemptId master, Turn& turn) {
  const MasterScript& script = *applications_.at(master.job).script;
  const Life& life = applications_.at(master.job).life;
  if (life.workers_asked < script.workers.size()) {
    plan_turn(master.job, life.started + script.workers[life.workers_asked].after);
  } else if (const Time end = script.own.end_from(life.started); end > now) {
    plan_turn(master.job, end);
  } else if (life.wanted.empty() && life.running.empty()) {
    control_.masters().finish(now, master.job, {.succeeded = !script.own.fails});
    turn.ending.emplace_back(master, script.own.fails);
  }
}

}  // namespace heddle::sim
