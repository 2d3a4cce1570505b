#include "agent/logs/log_ledger.h"

#include <algorithm>
#include <utility>

namespace heddle {

void LogLedger::charge(std::uint32_t uid, std::int64_t bytes) {
  owners_[uid].bytes += bytes;
  total_bytes_ += bytes;
}

void LogLedger::add_running(AttemptId id, std::uint32_t uid, bool is_attached) {
  running_.emplace(id, Running{.uid = uid, .is_attached = is_attached});
}

void LogLedger::set_running_bytes(AttemptId id, std::int64_t bytes) {
  Running& attempt = running_.at(id);
  charge(attempt.uid, bytes - std::exchange(attempt.bytes, bytes));
}

void LogLedger::remove_running(AttemptId id) {
  set_running_bytes(id, 0);
  running_.erase(id);
}

void LogLedger::add_ended(AttemptId id, std::uint32_t uid, std::int64_t bytes) {
  if (bytes == 0) return;
  Ended& job = ended_.emplace(id.job, Ended{.uid = uid, .first = id.serial}).first->second;
  job.bytes += bytes;
  job.first = std::min(job.first, id.serial);
  job.last = std::max(job.last, id.serial);
  charge(job.uid, bytes);
  owners_[job.uid].jobs.insert(id.job);
}

void LogLedger::remove_ended(AttemptId id, std::int64_t bytes) {
  Ended& job = ended_.at(id.job);
  const std::int64_t counted = std::min(bytes, job.bytes);
  job.bytes -= counted;
  charge(job.uid, -counted);
  job.first = id.serial + 1;
  if (id.serial >= job.last) forget_ended(id.job);
}

void LogLedger::forget_ended(JobId job) {
  const auto removed = ended_.extract(job);
  if (removed.empty()) return;
  charge(removed.mapped().uid, -removed.mapped().bytes);
  owners_[removed.mapped().uid].jobs.erase(job);
}

void LogLedger::forget_all_ended() {
  while (!ended_.empty()) forget_ended(ended_.begin()->first);
}

void LogLedger::spare(JobId job, Duration until) {
  const auto found = ended_.find(job);
  if (found != ended_.end()) found->second.spared_until = until;
}

std::optional<LogLedger::Choice> LogLedger::next_to_go(Duration now) const {
  if (total_bytes_ == 0) return std::nullopt;
  const auto& [uid, owner] =
      *std::ranges::max_element(owners_, {}, [](const auto& entry) { return entry.second.bytes; });
  const auto first_of = [&](JobId job) {
    const Ended& ended = ended_.at(job);
    return Choice{
        .attempt = {.job = job, .serial = ended.first}, .is_among_ended = true, .uid = ended.uid};
  };
  for (const JobId job : owner.jobs) {
    if (ended_.at(job).spared_until <= now) return first_of(job);
  }
  if (const auto unattached = largest_running(uid, /*is_attached=*/false)) return unattached;
  if (!owner.jobs.empty()) return first_of(*owner.jobs.begin());
  return largest_running(uid, /*is_attached=*/true);
}

std::optional<LogLedger::Choice> LogLedger::largest_running(std::uint32_t uid,
                                                            bool is_attached) const {
  std::optional<Choice> largest;
  std::int64_t most = 0;
  for (const auto& [id, attempt] : running_) {
    if (attempt.uid != uid || attempt.is_attached != is_attached || attempt.bytes <= most) continue;
    largest = Choice{.attempt = id, .uid = uid};
    most = attempt.bytes;
  }
  return largest;
}

}  // namespace heddle
