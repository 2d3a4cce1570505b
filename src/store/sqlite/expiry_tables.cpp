#include "store/sqlite/tables.h"

namespace heddle {
namespace {

// Counted once for each connection, and then kept up to date, through rollbacks too.
Result<> start_totals(Sqlite& database) {
  if (TRY(database.read_integer("SELECT count(*) FROM sqlite_temp_schema WHERE name = 'kept'")) !=
      0) {
    return {};
  }
  return database.run_script(R"sql(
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
      {limit}, [&](const Sqlite::Row& row) -> Result<> {
        kept.oldest.push_back({.id = static_cast<JobId>(row.integer(0)),
                               .ended = Time(Duration(row.integer(1))),
                               .attempts = row.integer(2)});
        return {};
      }));
  return kept;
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
