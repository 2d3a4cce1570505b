#include "faults/memory_store.h"

#include <algorithm>
#include <tuple>

namespace heddle::faults {

void Tables::apply(const Batch& batch) {
  for (const auto& job : batch.new_jobs) {
    ensure(jobs.emplace(job->id, JobRecord{.job = job}).second, "a job's id is new");
  }
  for (const auto& [id, job] : batch.changed_jobs) jobs.at(id).job = job;
  for (const auto& [id, status] : batch.statuses) jobs.at(id).status = status;
  for (const Attempt& attempt : batch.attempts) attempts.insert_or_assign(attempt.id, attempt);
  for (const auto& [queue, sum] : batch.losses) losses[queue] = sum;
  market.apply(batch.market);
  for (const auto& [name, node] : batch.nodes) {
    if (node) {
      nodes[name] = *node;
    } else {
      nodes.erase(name);
    }
  }
  for (const auto& [name, value] : batch.entries) {
    entries.erase(name);
    if (value) entries[name] = *value;
  }
}

const Attempt* Tables::find(AttemptId id) const {
  const auto found = attempts.find(id);
  return found == attempts.end() ? nullptr : &found->second;
}

Result<Snapshot> MemoryStore::load() {
  Snapshot snapshot{.losses = tables->losses, .market = tables->market};
  for (const auto& [id, record] : tables->jobs) {
    snapshot.last_job = id;
    if (!is_over(record.status.state)) snapshot.jobs.push_back(record);
  }
  std::map<std::tuple<JobId, std::uint32_t, std::int64_t>, const Attempt*> latest;
  for (const auto& [id, attempt] : tables->attempts) {
    if (is_over(tables->jobs.at(id.job).status.state)) continue;
    latest[{id.job, attempt.group, attempt.index}] = &attempt;
  }
  for (const auto& [task, attempt] : latest) {
    if (!is_over(attempt->state)) snapshot.attempts.push_back(*attempt);
  }
  std::ranges::sort(snapshot.attempts, {}, &Attempt::id);
  snapshot.nodes.reserve(tables->nodes.size());
  for (const auto& [name, node] : tables->nodes) snapshot.nodes.push_back(node);
  return snapshot;
}

Result<> MemoryStore::commit(const Batch& batch) {
  tables->apply(batch);
  tell_watchers(batch);
  return {};
}

Result<std::optional<JobRecord>> MemoryStore::find_job(JobId id) {
  const auto found = tables->jobs.find(id);
  return found == tables->jobs.end() ? std::nullopt : std::optional(found->second);
}

Result<std::optional<JobId>> MemoryStore::find_external(std::string_view external_id) {
  for (const auto& [id, record] : tables->jobs) {
    const std::optional<MasterSpec>& master = record.job->spec.master;
    if (master && master->external_id == external_id) return std::optional(id);
  }
  return std::optional<JobId>();
}

Result<std::vector<JobRecord>> MemoryStore::list_jobs(const JobQuery& query) {
  if (query.owner_uid || query.with_master_only) return unused();
  std::vector<JobRecord> found;
  for (const auto& [id, record] : tables->jobs) {
    if (std::ssize(found) == query.limit) break;
    if (id > query.after && !(query.unfinished_only && is_over(record.status.state))) {
      found.push_back(record);
    }
  }
  return found;
}

Result<std::vector<JobRecord>> MemoryStore::latest_finished(std::int64_t count) {
  std::vector<JobRecord> found;
  for (const auto& [id, record] : tables->jobs) {
    if (is_over(record.status.state)) found.push_back(record);
  }
  found.erase(found.begin(), found.end() - std::min<std::int64_t>(count, std::ssize(found)));
  std::ranges::sort(found, {}, [](const JobRecord& record) {
    return std::pair(record.status.ended, record.job->id);
  });
  return found;
}

Result<std::map<std::string, std::string>> MemoryStore::entries(std::string_view prefix) {
  std::map<std::string, std::string> found = tables->entries;
  std::erase_if(found, [&](const auto& entry) { return !entry.first.starts_with(prefix); });
  return found;
}

tl::unexpected<Error> MemoryStore::unused() {
  ensure(false, "MemoryStore has each read that Manager makes");
  return fail({});
}

}  // namespace heddle::faults
