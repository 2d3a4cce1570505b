#include "manager/metrics/job_traces.h"

#include <algorithm>
#include <utility>

namespace heddle {
namespace {

void blend(JobSample& mean, const JobSample& sample, float part) {
  for (const auto figure : {&JobSample::cores, &JobSample::memory_mib, &JobSample::asked_cores,
                            &JobSample::asked_memory_mib}) {
    mean.*figure += part * (sample.*figure - mean.*figure);
  }
}

}  // namespace

bool JobTraces::offer(JobId id) {
  if (traces_.contains(id)) return true;
  if (traces_.size() == kMostJobs) {
    const JobId other = least_wanted();
    if (!traces_.at(other).is_finished) return false;
    traces_.erase(other);
  }
  traces_.try_emplace(id);
  return true;
}

void JobTraces::demand(JobId id, Time now) {
  if (traces_.size() == kMostJobs && !traces_.contains(id)) traces_.erase(least_wanted());
  traces_[id].looked_at = now;
}

JobId JobTraces::least_wanted() const {
  return std::ranges::min_element(traces_, {},
                                  [](const auto& entry) {
                                    return std::pair(!entry.second.is_finished,
                                                     entry.second.looked_at);
                                  })
      ->first;
}

void JobTraces::finish(JobId id) {
  if (const auto found = traces_.find(id); found != traces_.end()) found->second.is_finished = true;
}

void JobTraces::add(JobId id, const JobSample& sample) {
  Trace& trace = traces_.at(id);
  std::vector<JobSample>& samples = trace.samples;
  if (!samples.empty() && (trace.in_last < trace.stride || sample.at <= samples.back().at)) {
    blend(samples.back(), sample, 1 / static_cast<float>(++trace.in_last));
    return;
  }
  if (samples.size() == kMostSamples) {
    for (std::size_t i = 0; i < kMostSamples / 2; ++i) {
      samples[i] = samples[2 * i];
      blend(samples[i], samples[(2 * i) + 1], 0.5F);
    }
    samples.resize(kMostSamples / 2);
    trace.stride *= 2;
  }
  samples.push_back(sample);
  trace.in_last = 1;
}

std::vector<JobId> JobTraces::live() const {
  std::vector<JobId> ids;
  for (const auto& [id, trace] : traces_) {
    if (!trace.is_finished) ids.push_back(id);
  }
  return ids;
}

std::vector<JobSample> JobTraces::samples_of(JobId id) const {
  const auto found = traces_.find(id);
  return found == traces_.end() ? std::vector<JobSample>() : found->second.samples;
}

}  // namespace heddle
