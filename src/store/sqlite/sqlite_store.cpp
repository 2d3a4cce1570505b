#include "store/sqlite/sqlite_store.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "codec/model_records.h"
#include "store/secret_entries.h"
#include "store/sqlite/schema.h"
#include "store/sqlite/scrubbing.h"
#include "store/sqlite/sqlite.h"
#include "store/sqlite/store_room.h"
#include "store/sqlite/tables.h"

namespace heddle {
namespace {

using Row = Sqlite::Row;
using Arguments = std::initializer_list<Sqlite::Argument>;

std::int64_t sql(JobId id) { return static_cast<std::int64_t>(raw(id)); }
std::int64_t sql(std::uint64_t serial) { return static_cast<std::int64_t>(serial); }
std::int64_t sql(bool flag) { return flag ? 1 : 0; }

std::string job_listing(std::string_view source, std::string_view order) {
  return compose(
      "SELECT j.record, s.record, '{{}}' FROM {}"
      " AND (?3 IN (-1, j.uid) OR (?4 != '[]' AND j.record ->> '$.spec.queue' IN "
      "(SELECT value FROM json_each(?4))) OR EXISTS (SELECT 1 FROM json_each(?5) "
      "WHERE instr(j.record ->> '$.spec.queue', value) = 1) "
      "OR (?8 != '[]' AND j.external_id IS NOT NULL AND ("
      "EXISTS (SELECT 1 FROM json_each(j.record, '$.spec.master.viewers.users') "
      "WHERE value IN (SELECT value FROM json_each(?8))) OR "
      "EXISTS (SELECT 1 FROM json_each(j.record, '$.spec.master.viewers.groups') "
      "WHERE value IN (SELECT value FROM json_each(?9)))))) "
      "AND (j.external_id IS NOT NULL OR NOT ?6) ORDER BY {} LIMIT ?7",
      source, order);
}

const char* listing_for(const JobQuery& query) {
  constexpr std::string_view kAll =
      "jobs j CROSS JOIN statuses s ON j.id = s.job WHERE j.id > ?1 AND j.id < ?2";
  static const std::string kOldestFirst = job_listing(kAll, "j.id");
  static const std::string kNewestFirst = job_listing(kAll, "j.id DESC");
  // The partial index serves only a statement that always says `unfinished`.
  static const std::string kUnfinished = job_listing(
      "statuses s CROSS JOIN jobs j ON j.id = s.job WHERE s.unfinished AND s.job > ?1", "s.job");
  if (query.before) return kNewestFirst.c_str();
  return (query.unfinished_only ? kUnfinished : kOldestFirst).c_str();
}

// Each one's id and position. Rows that are written in order share their pages.
std::vector<std::pair<AttemptId, std::size_t>> latest_by_id(const std::vector<Attempt>& attempts) {
  std::vector<std::pair<AttemptId, std::size_t>> places;
  places.reserve(attempts.size());
  for (std::size_t at = attempts.size(); at-- > 0;) places.emplace_back(attempts[at].id, at);
  const auto id_of = [](const auto& place) { return place.first; };
  std::ranges::stable_sort(places, {}, id_of);
  places.erase(std::ranges::unique(places, {}, id_of).begin(), places.end());
  return places;
}

class SqliteStore final : public Store {
 public:
  SqliteStore(std::shared_ptr<Sqlite> database, std::unique_ptr<Replica> replica)
      : owner_(std::move(database)),
        database_(*owner_),
        replica_(std::move(replica)),
        room_(database_.path()) {}

  Result<Snapshot> load() override {
    Snapshot snapshot;
    snapshot.last_job = TRY(last_job());
    snapshot.jobs = TRY(select_jobs(
        "SELECT j.record, s.record, j.environment FROM statuses s JOIN jobs j ON j.id = s.job "
        "WHERE s.unfinished ORDER BY s.job",
        {}));
    snapshot.attempts = TRY(select_records<Attempt>(
        "SELECT a.record FROM statuses s CROSS JOIN attempts a ON a.job = s.job "
        "WHERE s.unfinished AND a.unfinished AND NOT EXISTS ("
        "  SELECT 1 FROM attempts later INDEXED BY attempts_by_task"
        "  WHERE later.job = a.job AND later.task_group = a.task_group"
        "    AND later.task_index = a.task_index AND later.serial > a.serial) "
        "ORDER BY s.job, a.serial"));
    TRY(database_.run("SELECT queue, record FROM losses", {}, [&](const Row& row) -> Result<> {
      snapshot.losses[std::string(row.text(0))] = TRY(record::read<Losses>(row.text(1)));
      return {};
    }));
    snapshot.nodes = TRY(select_records<NodeRecord>("SELECT record FROM nodes ORDER BY name"));
    snapshot.market = TRY(load_market(database_));
    return snapshot;
  }

  Result<std::map<std::string, std::string>> entries(std::string_view prefix) override {
    std::map<std::string, std::string> found;
    TRY(database_.run(
        "SELECT name, value FROM entries WHERE name >= ?1 AND name < ?1 || char(1114111)", {prefix},
        [&](const Row& row) -> Result<> {
          found.emplace(row.text(0), row.text(1));
          return {};
        }));
    return found;
  }

  Result<> commit(const Batch& batch) override {
    TRY(transact([&] { return write(batch); }));
    tell_watchers(batch);
    return {};
  }

  Result<> check_room() override { return room_.check(); }

  Result<bool> scrub() override {
    if (!replica_) return scrub_write_ahead_log(database_);
    return replica_->scrub(std::exchange(has_dropped_secrets_, false));
  }

  [[nodiscard]] std::optional<Error> warning() const override {
    return replica_ ? replica_->warning() : std::nullopt;
  }

  [[nodiscard]] bool is_held() const override { return !replica_ || replica_->is_held(); }

  Result<std::optional<JobRecord>> find_job(JobId id) override {
    std::vector<JobRecord> found = TRY(
        select_jobs("SELECT j.record, s.record, '{}' FROM statuses s JOIN jobs j ON j.id = s.job "
                    "WHERE s.job = ?",
                    {sql(id)}));
    return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
  }

  Result<std::optional<JobId>> find_external(std::string_view external_id) override {
    const auto id =
        TRY(database_.find_integer("SELECT id FROM jobs WHERE external_id = ?", {external_id}));
    return id ? std::optional(static_cast<JobId>(*id)) : std::nullopt;
  }

  Result<std::vector<JobRecord>> list_jobs(const JobQuery& query) override {
    const std::int64_t uid = query.owner_uid ? std::int64_t{*query.owner_uid} : -1;
    const std::int64_t before =
        query.before ? sql(*query.before) : std::numeric_limits<std::int64_t>::max();
    return select_jobs(
        listing_for(query),
        {sql(query.after), before, uid, record::write(query.or_in_queues),
         record::write(query.or_beneath), sql(query.with_master_only), query.limit,
         record::write(query.or_viewed_by.users), record::write(query.or_viewed_by.groups)});
  }

  Result<std::vector<JobRecord>> latest_finished(std::int64_t count) override {
    return select_jobs(
        "SELECT j.record, s.record, '{}' FROM ("
        "  SELECT job, record FROM statuses WHERE NOT unfinished ORDER BY job DESC LIMIT ?"
        ") s CROSS JOIN jobs j ON j.id = s.job ORDER BY s.record ->> '$.ended_ms', s.job",
        {count});
  }

  Result<Environment> environment_of(JobId id) override {
    auto found =
        TRY(select_records<Environment>("SELECT environment FROM jobs WHERE id = ?", {sql(id)}));
    return found.empty() ? Environment() : std::move(found[0]);
  }

  Result<std::vector<LedgerEntry>> ledger_of(AccountId account) override {
    return read_ledger(database_, account);
  }

  Result<AuditPage> audit_log(const AuditQuery& query) override {
    return read_audit(database_, query);
  }

  Result<std::int64_t> usage_in(
      DayRange days, const std::function<void(const UsageKey&, const UsageSum&)>& take) override {
    return read_usage(database_, days, take);
  }

  void limit_accounting(const Retention& rule) override { retention_ = rule; }

  Result<std::vector<Attempt>> attempts_from(AttemptId first, std::int64_t limit) override {
    return select_records<Attempt>(
        "SELECT record FROM attempts WHERE job = ? AND serial >= ? ORDER BY serial LIMIT ?",
        {sql(first.job), sql(first.serial), limit});
  }

  Result<std::vector<Attempt>> attempts_of(const TaskRange& tasks) override {
    return select_records<Attempt>(
        "SELECT record FROM attempts INDEXED BY attempts_by_task WHERE job = ? AND task_group = ? "
        "AND task_index >= ? AND task_index < ? ORDER BY task_index, serial",
        {sql(tasks.group.job), std::int64_t{tasks.group.position}, tasks.first, tasks.end});
  }

  Result<JobId> last_job() override { return read_last_job(database_); }

  Result<KeptJobs> kept_jobs(std::int64_t limit) override {
    return read_kept_jobs(database_, limit);
  }

  Result<std::vector<KeptJobs>> heaviest_users(std::int64_t users, std::int64_t limit) override {
    return read_heaviest_users(database_, users, limit);
  }

  Result<bool> drop_expired_attempts(std::int64_t most) override {
    bool has_more = false;
    TRY(transact([&]() -> Result<> {
      has_more = TRY(drop_attempts(database_, most));
      return {};
    }));
    return has_more;
  }

 private:
  Result<> transact(const std::function<Result<>()>& change) {
    Result<> done = database_.run("BEGIN IMMEDIATE");
    if (done) done = change();
    if (done) done = replica_ ? replica_->commit() : database_.run("COMMIT");
    if (done) return done;
    // SQLite may have rolled back by itself, and then refuses this.
    std::ignore = database_.run("ROLLBACK");
    if (replica_) replica_->forget();
    return done;
  }

  Result<> write(const Batch& batch) {
    for (const auto& job : batch.new_jobs) {
      TRY(database_.run(
          "INSERT INTO jobs VALUES (?, ?, ?, ?, nullif(?, ''))",
          {sql(job->id), std::int64_t{job->owner.uid}, record::write(*job),
           record::write(job->spec.env), job->spec.master ? job->spec.master->external_id : ""}));
    }
    for (const auto& [id, job] : batch.changed_jobs) {
      TRY(database_.run("UPDATE jobs SET record = ? WHERE id = ?", {record::write(*job), sql(id)}));
    }
    for (const auto& [id, status] : batch.statuses) {
      TRY(database_.run(
          "INSERT INTO statuses VALUES (?1, ?2, ?3, iif(?2, NULL, ?4), iif(?2, NULL, ?5)) "
          "ON CONFLICT DO UPDATE SET unfinished = ?2, record = ?3, ended = excluded.ended, "
          "attempts = excluded.attempts",
          {sql(id), sql(!is_over(status.state)), record::write(status),
           status.ended.value_or(Time()).time_since_epoch().count(), sql(status.attempts)}));
      if (is_over(status.state)) {
        TRY(database_.run("UPDATE jobs SET environment = '{}' WHERE id = ?", {sql(id)}));
        has_dropped_secrets_ = true;
      }
    }
    for (const auto& [id, position] : latest_by_id(batch.attempts)) {
      const Attempt& attempt = batch.attempts[position];
      TRY(
          database_.run("INSERT INTO attempts VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
                        "ON CONFLICT DO UPDATE SET unfinished = ?5, record = ?6",
                        {sql(id.job), sql(id.serial), std::int64_t{attempt.group}, attempt.index,
                         sql(!is_over(attempt.state)), record::write(attempt)}));
    }
    for (const auto& [queue, losses] : batch.losses) {
      TRY(database_.run("INSERT OR REPLACE INTO losses VALUES (?, ?)",
                        {queue, record::write(losses)}));
    }
    for (const auto& [name, node] : batch.nodes) {
      TRY(node ? database_.run("INSERT OR REPLACE INTO nodes VALUES (?, ?)",
                               {name, record::write(*node)})
               : database_.run("DELETE FROM nodes WHERE name = ?", {name}));
    }
    for (const auto& [name, value] : batch.entries) {
      TRY(value ? database_.run("INSERT OR REPLACE INTO entries VALUES (?, ?)", {name, *value})
                : database_.run("DELETE FROM entries WHERE name = ?", {name}));
    }
    if (removes_secret_entries(batch)) has_dropped_secrets_ = true;
    TRY(write_market(database_, batch.market));
    TRY(write_accounting(database_, batch, retention_, audit_shares_));
    for (const JobId id : batch.expired_jobs) TRY(drop_job(database_, id));
    return {};
  }

  Result<std::vector<JobRecord>> select_jobs(const char* statement, Arguments arguments) {
    std::vector<JobRecord> records;
    TRY(database_.run(statement, arguments, [&](const Row& row) -> Result<> {
      Job job = TRY(record::read<Job>(row.text(0)));
      JobStatus status = TRY(record::read<JobStatus>(row.text(1)));
      job.spec.env = TRY(record::read<Environment>(row.text(2)));
      records.push_back(
          {.job = std::make_shared<const Job>(std::move(job)), .status = std::move(status)});
      return {};
    }));
    return records;
  }

  template <class T>
  Result<std::vector<T>> select_records(const char* statement, Arguments arguments = {}) {
    std::vector<T> records;
    TRY(database_.run(statement, arguments, [&](const Row& row) -> Result<> {
      records.push_back(TRY(record::read<T>(row.text(0))));
      return {};
    }));
    return records;
  }

  std::shared_ptr<Sqlite> owner_;
  Sqlite& database_;
  std::unique_ptr<Replica> replica_;
  StoreRoom room_;
  std::optional<Retention> retention_;
  std::optional<AuditShares> audit_shares_;
  bool has_dropped_secrets_ = false;
};

}  // namespace

Result<std::unique_ptr<Store>> open_sqlite_store(const std::string& path) {
  Sqlite database = TRY(Sqlite::open(path));
  TRY(check_store(database));
  if (const auto mark = TRY(read_move_mark(database))) return fail(moved_away(database, *mark));
  TRY(upgrade_store(database));
  return replicated_store(std::make_shared<Sqlite>(std::move(database)), nullptr);
}

std::unique_ptr<Store> replicated_store(std::shared_ptr<Sqlite> database,
                                        std::unique_ptr<Replica> replica) {
  return std::make_unique<SqliteStore>(std::move(database), std::move(replica));
}

}  // namespace heddle
