#include "manager/metrics/use_meter.h"

#include <algorithm>

#include "base/units.h"

namespace heddle {
namespace {

constexpr std::size_t kReadingsPerTurn = 250;
// A rate over less than this is mostly noise.
constexpr Duration kShortestWindow{200};

}  // namespace

void UseMeter::reset(Time now) {
  readings_.clear();
  readings_.shrink_to_fit();
  ended_cpu_s_.clear();
  next_ = 0;
  since_ = now;
}

void UseMeter::note_end(const Attempt& attempt, Time now) {
  Reading last{.at = attempt.started};
  const auto found = std::ranges::lower_bound(readings_, attempt.id, {}, &Reading::id);
  if (found != readings_.end() && found->id == attempt.id) last = *found;
  const double unread_s = to_seconds(attempt.outcome.cpu_time - last.cpu_time);
  // What it used while its node or the manager was away does not all belong to this window.
  const double part = window_s(now) / std::max(to_seconds(now - last.at), window_s(now));
  if (unread_s > 0) ended_cpu_s_[attempt.id.job] += unread_s * part;
}

void UseMeter::begin_sweep(const ClusterView& view) {
  std::vector<Reading> readings;
  readings.reserve(readings_.size());
  auto known = readings_.begin();
  view.visit_jobs([&](const Job& job, const JobStatus& status, QueueId /*queue*/) {
    if (status.state != State::kRunning) return;
    for (const auto& [node, id] : view.running_attempts(job.id)) {
      while (known != readings_.end() && known->id < id) ++known;
      readings.push_back(known != readings_.end() && known->id == id
                             ? *known
                             : Reading{.id = id, .at = view.find_running(id)->started});
    }
  });
  readings_ = std::move(readings);
  next_ = 0;
}

bool UseMeter::sweep(const Manager& manager, Time now) {
  const std::size_t end = std::min(next_ + kReadingsPerTurn, readings_.size());
  for (; next_ < end; ++next_) read(manager, now, readings_[next_]);
  return next_ == readings_.size();
}

void UseMeter::read(const Manager& manager, Time now, Reading& reading) const {
  const RunningAttempt* const attempt = manager.view().find_running(reading.id);
  const Usage usage = manager.links().usage(reading.id);
  reading.memory_mib = static_cast<float>(usage.memory_bytes) / kMiB;
  // No CPU time at all is no reading: the node is away, or has yet to tell of the attempt.
  if (attempt == nullptr || usage.cpu_time == CpuTime::zero()) {
    reading.cores = 0;
    return;
  }
  const Time at =
      read_at_ ? read_at_(manager.view().spec_of_node(attempt->node).name).value_or(now) : now;
  if (std::chrono::abs(at - reading.at) < kShortestWindow) return;
  if (at > reading.at) {
    const CpuTime used = std::max(usage.cpu_time - reading.cpu_time, CpuTime::zero());
    reading.cores = static_cast<float>(to_seconds(used) / to_seconds(at - reading.at));
  }
  reading.cpu_time = usage.cpu_time;
  reading.at = at;
}

UseMeter::Totals UseMeter::take_totals(Time now, const std::vector<JobId>& jobs) {
  const auto add = [](MeasuredUse& sum, const Reading& reading) {
    sum.cores += reading.cores;
    sum.memory_mib += reading.memory_mib;
  };
  Totals totals{.all = {.cores = ended_cores(now)}};
  for (const Reading& reading : readings_) add(totals.all, reading);
  for (const JobId id : jobs) {
    MeasuredUse& use = totals.jobs[id];
    const auto job_of = [](const Reading& reading) { return reading.id.job; };
    for (const Reading& reading : std::ranges::equal_range(readings_, id, {}, job_of)) {
      add(use, reading);
    }
    if (const auto ended = ended_cpu_s_.find(id); ended != ended_cpu_s_.end()) {
      use.cores += ended->second / window_s(now);
    }
  }
  ended_cpu_s_.clear();
  since_ = now;
  return totals;
}

std::vector<JobId> UseMeter::running_jobs() const {
  std::vector<JobId> jobs;
  for (const Reading& reading : readings_) {
    if (jobs.empty() || jobs.back() != reading.id.job) jobs.push_back(reading.id.job);
  }
  return jobs;
}

double UseMeter::ended_cores(Time now) const {
  double cpu_s = 0;
  for (const auto& [job, own] : ended_cpu_s_) cpu_s += own;
  return cpu_s / window_s(now);
}

double UseMeter::window_s(Time now) const {
  return to_seconds(std::max(now - since_, kShortestWindow));
}

}  // namespace heddle
