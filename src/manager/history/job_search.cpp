#include "manager/history/job_search.h"

namespace heddle {
namespace {

constexpr std::int64_t kJobsIndexedPerStep = 250;

}  // namespace

Subscription JobSearch::when_ready(Ready call) {
  if (is_whole_) {
    call({});
    return nullptr;
  }
  if (!commits_) commits_ = store_.watch_commits(std::bind_front(&JobSearch::follow, this));
  if (!step_) step_ = timers_.after({}, [this] { take_step(); });
  auto held = std::make_shared<Ready>(std::move(call));
  waiting_.push_back(held);
  return held;
}

// Those who waited are answered one in each turn too.
void JobSearch::take_step() {
  const Result<> loaded = is_whole_ ? Result<>() : load_some();
  if (is_whole_ || !loaded) {
    const std::shared_ptr<Ready> first = waiting_.front().lock();
    waiting_.pop_front();
    if (first) (*first)(loaded);
  }
  step_ = waiting_.empty() ? nullptr : timers_.after({}, [this] { take_step(); });
}

Result<> JobSearch::load_some() {
  const std::vector<JobRecord> records = TRY(store_.list_jobs(
      {.unfinished_only = false, .after = last_loaded_, .limit = kJobsIndexedPerStep}));
  for (const JobRecord& record : records) {
    index_.add(*record.job, record.status.state);
    last_loaded_ = record.job->id;
  }
  is_whole_ = std::ssize(records) < kJobsIndexedPerStep;
  return {};
}

// Until the index is whole, the load has yet to come to new jobs.
void JobSearch::follow(const Batch& batch) {
  if (is_whole_) {
    for (const auto& job : batch.new_jobs) index_.add(*job, State::kPending);
  }
  index_.update(batch);
}

}  // namespace heddle
