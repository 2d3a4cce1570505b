#include "yarn/rm/clients/job_walk.h"

#include <algorithm>

#include "base/text.h"
#include "yarn/translate/reports.h"

namespace heddle::yarn {
namespace {

constexpr std::int64_t kJobsPerPage = 50;
// So that a page is quick even where few jobs are the reader's, or are applications.
constexpr std::uint64_t kIdsPerPage = 2000;
// Each read that is under way holds a part of its answer.
constexpr std::size_t kReadsUnderWay = 4;
constexpr std::size_t kMostReadsWaiting = 1024;

}  // namespace

Result<std::vector<JobRecord>> JobWalk::next() {
  return before_ ? next_finished() : next_unfinished();
}

Result<std::vector<JobRecord>> JobWalk::next_unfinished() {
  std::vector<JobRecord> page = TRY(manager_.list_jobs(
      reader_,
      {.with_master_only = reach_.applications_only, .after = after_, .limit = kJobsPerPage}));
  for (const JobRecord& record : page) given_.insert(record.job->id);
  if (std::ssize(page) == kJobsPerPage) {
    after_ = page.back().job->id;
  } else {
    before_ = JobId{raw(TRY(manager_.store().last_job())) + 1};
    is_done_ = reach_.most_finished == 0;
  }
  return page;
}

Result<std::vector<JobRecord>> JobWalk::next_finished() {
  const JobId floor =
      std::max(reach_.after, JobId{raw(*before_) - std::min(raw(*before_), kIdsPerPage)});
  const std::int64_t limit = std::min(kJobsPerPage, reach_.most_finished - finished_);
  std::vector<JobRecord> page =
      TRY(manager_.list_jobs(reader_, {.unfinished_only = false,
                                       .with_master_only = reach_.applications_only,
                                       .after = floor,
                                       .before = before_,
                                       .limit = limit}));
  before_ = std::ssize(page) == limit ? page.back().job->id : JobId{raw(floor) + 1};
  std::erase_if(page, [&](const JobRecord& record) { return given_.contains(record.job->id); });
  finished_ += std::ssize(page);
  is_done_ = finished_ == reach_.most_finished || raw(*before_) <= raw(reach_.after) + 1;
  return page;
}

Result<> LongReads::start(const std::string& client, Read read) {
  std::deque<Read>& reads = reads_[client];
  if (reads.size() == kMostReadsWaiting) {
    return unavailable(compose("you have {} lists under way, which is the limit", reads.size()),
                       "try again when some are through");
  }
  reads.push_back(std::move(read));
  if (reads.size() == 1) round_robin_.add(client, [this, client] { take_turn(client); });
  return {};
}

void LongReads::take_turn(const std::string& client) {
  std::deque<Read>& reads = reads_.at(client);
  if (advance(reads.front())) {
    reads.pop_front();
  } else {
    const auto under_way = static_cast<std::ptrdiff_t>(std::min(reads.size(), kReadsUnderWay));
    std::rotate(reads.begin(), reads.begin() + 1, reads.begin() + under_way);
  }
  if (reads.empty()) {
    reads_.erase(client);
  } else {
    round_robin_.add(client, [this, client] { take_turn(client); });
  }
}

bool LongReads::advance(const Read& read) {
  if (read.wanted.expired()) return true;
  const auto step = [&]() -> Result<bool> {
    TRY(settle(manager_));
    return read.step();
  };
  const Result<bool> has_answered = step();
  if (!has_answered) read.on_error(has_answered.error());
  return has_answered.value_or(true);
}

}  // namespace heddle::yarn
