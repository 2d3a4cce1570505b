#include "store/sqlite/tables.h"

namespace heddle {
namespace {

// Each is counted once for each connection, and then kept up to date, through rollbacks too.
Result<> start_counting(Sqlite& database, std::string_view table, const std::string& script) {
  if (TRY(database.find_integer("SELECT 1 FROM sqlite_temp_schema WHERE name = ?", {table}))) {
    return {};
  }
  return database.run_script(script);
}

Result<> start_totals(Sqlite& database) {
  return start_counting(database, "kept", R"sql(
    CREATE TEMP TABLE kept AS
      SELECT count(*) AS jobs, ifnull(sum(attempts), 0) AS attempts FROM statuses WHERE ended NOT NULL;
    CREATE TEMP TRIGGER kept_on_insert AFTER INSERT ON statuses WHEN new.ended NOT NULL BEGIN
      UPDATE kept SET jobs = jobs + 1, attempts = attempts + new.attempts;
    END;
    CREATE TEMP TRIGGER kept_on_update AFTER UPDATE ON statuses WHEN new.ended NOT NULL BEGIN
      UPDATE kept SET jobs = jobs + (old.ended IS NULL),
                      attempts = attempts + new.attempts - ifnull(old.attempts, 0);
    END;
    CREATE TEMP TRIGGER kept_on_delete AFTER DELETE ON statuses WHEN old.ended NOT NULL BEGIN
      UPDATE kept SET jobs = jobs - 1, attempts = attempts - old.attempts;
    END)sql");
}

// The store has no index by user. This one is made only once the history is too long.
Result<> start_totals_by_user(Sqlite& database) {
  return start_counting(database, "kept_by_user", R"sql(
    CREATE TEMP TABLE kept_by_user (
      uid INTEGER, ended INTEGER, job INTEGER, attempts INTEGER, PRIMARY KEY (uid, ended, job)
    ) WITHOUT ROWID;
    INSERT INTO kept_by_user
      SELECT uid, ended, job, attempts FROM statuses JOIN jobs ON id = job WHERE ended NOT NULL;
    CREATE TEMP TABLE keepers (uid INTEGER PRIMARY KEY, jobs INTEGER, attempts INTEGER);
    INSERT INTO keepers SELECT uid, count(*), sum(attempts) FROM kept_by_user GROUP BY uid;

    CREATE TEMP TRIGGER keeper_gains AFTER INSERT ON kept_by_user BEGIN
      INSERT INTO keepers VALUES (new.uid, 1, new.attempts)
        ON CONFLICT DO UPDATE SET jobs = jobs + 1, attempts = attempts + new.attempts;
    END;
    CREATE TEMP TRIGGER keeper_loses AFTER DELETE ON kept_by_user BEGIN
      UPDATE keepers SET jobs = jobs - 1, attempts = attempts - old.attempts WHERE uid = old.uid;
    END;
    CREATE TEMP TRIGGER by_user_on_insert AFTER INSERT ON statuses WHEN new.ended NOT NULL BEGIN
      INSERT INTO kept_by_user SELECT uid, new.ended, id, new.attempts FROM jobs WHERE id = new.job;
    END;
    CREATE TEMP TRIGGER by_user_on_update AFTER UPDATE ON statuses WHEN new.ended NOT NULL BEGIN
      DELETE FROM kept_by_user
        WHERE uid = (SELECT uid FROM jobs WHERE id = old.job) AND ended = old.ended AND job = old.job;
      INSERT INTO kept_by_user SELECT uid, new.ended, id, new.attempts FROM jobs WHERE id = new.job;
    END;
    CREATE TEMP TRIGGER by_user_on_delete AFTER DELETE ON statuses WHEN old.ended NOT NULL BEGIN
      DELETE FROM kept_by_user
        WHERE uid = (SELECT uid FROM jobs WHERE id = old.job) AND ended = old.ended AND job = old.job;
    END)sql");
}

// For rows of a job's id, its end and its attempts.
auto entry_adder(KeptJobs& kept) {
  return [&kept](const Sqlite::Row& row) -> Result<> {
    kept.oldest.push_back({.id = static_cast<JobId>(row.integer(0)),
                           .ended = Time(Duration(row.integer(1))),
                           .attempts = row.integer(2)});
    return {};
  };
}

}  // namespace

Result<JobId> read_last_job(Sqlite& database) {
  return static_cast<JobId>(TRY(database.read_integer(
      "SELECT max(ifnull((SELECT max(id) FROM jobs), 0), job) FROM highest_expired")));
}

Result<KeptJobs> read_kept_jobs(Sqlite& database, std::int64_t limit) {
  TRY(start_totals(database));
  KeptJobs kept{.jobs = TRY(database.read_integer("SELECT jobs FROM kept"))};
  kept.attempts = TRY(database.read_integer("SELECT attempts FROM kept"));
  TRY(database.run(
      "SELECT job, ended, attempts FROM statuses WHERE ended NOT NULL ORDER BY ended, job LIMIT ?",
      {limit}, entry_adder(kept)));
  return kept;
}

Result<std::vector<KeptJobs>> read_heaviest_users(Sqlite& database, std::int64_t users,
                                                  std::int64_t limit) {
  TRY(start_totals_by_user(database));
  std::vector<KeptJobs> found;
  TRY(
      database.run("SELECT * FROM (SELECT * FROM keepers ORDER BY jobs DESC LIMIT ?1) UNION "
                   "SELECT * FROM (SELECT * FROM keepers ORDER BY attempts DESC LIMIT ?1)",
                   {users}, [&](const Sqlite::Row& row) {
                     found.push_back({.jobs = row.integer(1), .attempts = row.integer(2)});
                     return database.run(
                         "SELECT job, ended, attempts FROM kept_by_user WHERE uid = ? ORDER BY "
                         "ended, job LIMIT ?",
                         {row.integer(0), limit}, entry_adder(found.back()));
                   }));
  return found;
}

Result<> drop_job(Sqlite& database, JobId id) {
  const auto job = static_cast<std::int64_t>(raw(id));
  TRY(database.run("DELETE FROM statuses WHERE job = ? AND NOT unfinished", {job}));
  if (TRY(database.read_integer("SELECT changes()")) == 0) return {};
  TRY(database.run("DELETE FROM jobs WHERE id = ?", {job}));
  TRY(database.run("INSERT INTO expired VALUES (?)", {job}));
  return database.run("UPDATE highest_expired SET job = ?1 WHERE job < ?1", {job});
}

Result<bool> drop_attempts(Sqlite& database, std::int64_t most) {
  while (most > 0) {
    const std::int64_t job = TRY(database.read_integer("SELECT min(job) FROM expired"));
    if (job == 0) return false;
    TRY(
        database.run("DELETE FROM attempts WHERE job = ?1 AND serial IN "
                     "(SELECT serial FROM attempts WHERE job = ?1 ORDER BY serial LIMIT ?2)",
                     {job, most}));
    const std::int64_t dropped = TRY(database.read_integer("SELECT changes()"));
    if (dropped < most) TRY(database.run("DELETE FROM expired WHERE job = ?", {job}));
    most -= dropped + 1;
  }
  return true;
}

}  // namespace heddle
