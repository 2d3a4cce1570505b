#include "store/sqlite/schema.h"

#include <array>

#include "base/text.h"

namespace heddle {
namespace {

constexpr std::int64_t kApplicationId = 0x6864'6c65;  // "hdle"

// Entry n takes a store from version n to n + 1. A released entry never changes.
constexpr auto kMigrations = std::to_array<std::string_view>({R"sql(
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    uid INTEGER NOT NULL,
    record TEXT NOT NULL,
    environment TEXT NOT NULL
  ) STRICT;
  CREATE TABLE statuses (
    job INTEGER PRIMARY KEY,
    unfinished INTEGER NOT NULL,
    record TEXT NOT NULL
  ) STRICT;
  CREATE INDEX unfinished_jobs ON statuses (job) WHERE unfinished;
  CREATE TABLE attempts (
    job INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    task_group INTEGER NOT NULL,
    task_index INTEGER NOT NULL,
    unfinished INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (job, serial)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX attempts_by_task ON attempts (job, task_group, task_index, serial);
)sql",
                                                              R"sql(
  ALTER TABLE jobs ADD COLUMN external_id TEXT;
  CREATE UNIQUE INDEX jobs_by_external_id ON jobs (external_id) WHERE external_id IS NOT NULL;
)sql",
                                                              R"sql(
  CREATE TABLE losses (
    queue TEXT PRIMARY KEY,
    record TEXT NOT NULL
  ) STRICT, WITHOUT ROWID;
)sql",
                                                              R"sql(
  CREATE TABLE nodes (
    name TEXT PRIMARY KEY,
    record TEXT NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE entries (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
  ) STRICT, WITHOUT ROWID;
)sql",
                                                              R"sql(
  CREATE TABLE accounts (
    number INTEGER PRIMARY KEY,
    queue TEXT NOT NULL,
    rate INTEGER,
    file_rate INTEGER
  ) STRICT;
  CREATE TABLE balances (
    page INTEGER PRIMARY KEY,
    amounts TEXT NOT NULL
  ) STRICT;
  CREATE TABLE postings (
    serial INTEGER PRIMARY KEY,
    at_ms INTEGER NOT NULL,
    kind TEXT NOT NULL,
    author TEXT NOT NULL
  ) STRICT;
  CREATE INDEX postings_by_kind ON postings (kind, serial);
  CREATE TABLE posted (
    serial INTEGER NOT NULL,
    page INTEGER NOT NULL,
    amounts TEXT NOT NULL,
    PRIMARY KEY (serial, page)
  ) STRICT;
  CREATE TABLE market (
    name TEXT PRIMARY KEY,
    value INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
)sql",
                                                              R"sql(
  ALTER TABLE statuses ADD COLUMN ended INTEGER;
  ALTER TABLE statuses ADD COLUMN attempts INTEGER;
  UPDATE statuses SET ended = ifnull(record ->> '$.ended_ms', 0),
                      attempts = ifnull(record ->> '$.attempts', 0) WHERE NOT unfinished;
  CREATE INDEX finished_jobs ON statuses (ended, job, attempts) WHERE ended NOT NULL;
  CREATE TABLE expired (job INTEGER PRIMARY KEY) STRICT;
  CREATE TABLE highest_expired (job INTEGER PRIMARY KEY) STRICT;
  INSERT INTO highest_expired VALUES (0);
)sql",
                                                              R"sql(
  CREATE TABLE audit (
    serial INTEGER PRIMARY KEY,
    at_ms INTEGER NOT NULL,
    uid INTEGER NOT NULL,
    user TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    record TEXT NOT NULL
  ) STRICT;
  CREATE TABLE usage (
    day INTEGER NOT NULL,
    user TEXT NOT NULL,
    queue TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (day, user, queue)
  ) STRICT, WITHOUT ROWID;

  -- The attempts that have ended are summed as add_stint() would have.
  CREATE TEMP TABLE shapes (job INTEGER, task_group INTEGER, user, queue, cores, mib, named,
                            PRIMARY KEY (job, task_group)) WITHOUT ROWID;
  INSERT INTO shapes
    SELECT j.id, g.key, j.record ->> '$.owner.name', j.record ->> '$.spec.queue',
           ifnull(g.value ->> '$.millicores', 1000) / 1000.0, g.value ->> '$.memory_mib',
           g.value -> '$.resources'
    FROM jobs j, json_each(j.record, '$.spec.groups') g;
  CREATE TEMP TABLE spent AS
    WITH RECURSIVE pieces (job, task_group, since, started, ended, cpu_us) AS (
      SELECT job, task_group, record ->> '$.started_ms', record ->> '$.started_ms',
             record ->> '$.outcome.ended_ms', record ->> '$.outcome.cpu_us' FROM attempts
      UNION ALL
      SELECT job, task_group, (since / 86400000 + 1) * 86400000, started, ended, cpu_us
      FROM pieces WHERE (since / 86400000 + 1) * 86400000 < ended),
    days AS (
      SELECT *, since / 86400000 AS day,
             max(min(ended, (since / 86400000 + 1) * 86400000) - since, 0) AS ms
      FROM pieces WHERE ended NOT NULL)
    SELECT * FROM (
      SELECT job, task_group, day, total(ms) / 1000 AS seconds,
             total(cpu_us / 1e6 * iif(ended > started, 1.0 * ms / (ended - started), 1)) AS cpu_s
      FROM days GROUP BY job, task_group, day)
    CROSS JOIN shapes USING (job, task_group);
  INSERT INTO usage
    SELECT day, user, queue, json_object('core_s', total(cores * seconds), 'cpu_s', total(cpu_s),
                                         'mib_s', total(mib * seconds))
    FROM spent GROUP BY day, user, queue;
  UPDATE usage SET record = json_set(record, '$.named_s', json(sums.named)) FROM (
    SELECT day, user, queue, json_group_object(name, amount) AS named FROM (
      SELECT day, user, queue, r.key AS name, total(r.value * seconds) AS amount
      FROM spent, json_each(named) r GROUP BY day, user, queue, r.key)
    GROUP BY day, user, queue) AS sums
  WHERE (usage.day, usage.user, usage.queue) = (sums.day, sums.user, sums.queue);
  DROP TABLE spent;
  DROP TABLE shapes;
)sql"});

Result<> check_pages(Sqlite& database) {
  return database.run("PRAGMA quick_check(1)", {}, [](const Sqlite::Row& row) -> Result<> {
    if (row.text(0) == "ok") return {};
    return fail({.cause = std::string(row.text(0))});
  });
}

}  // namespace

std::int64_t latest_schema() { return std::ssize(kMigrations); }

Result<std::int64_t> check_store(Sqlite& database) {
  database.allow_write_on_close(false);
  const std::int64_t version = TRY(database.read_integer("PRAGMA user_version"));
  const bool is_new = TRY(database.read_integer("SELECT count(*) FROM sqlite_schema")) == 0;
  const bool is_ours = TRY(database.read_integer("PRAGMA application_id")) == kApplicationId;
  if (version < 0 || (!is_new && !is_ours)) {
    return fail(database.damaged("it is another program's database"));
  }
  if (version > std::ssize(kMigrations)) {
    return fail({.code = ErrorCode::kConflict,
                 .place = printable(database.path()),
                 .cause = compose("the store has version {}, but this heddle reads only up to {}",
                                  version, kMigrations.size()),
                 .remedy = "run the newer heddle that wrote it, or choose another --dir"});
  }
  TRY(check_pages(database));
  return version;
}

Result<> upgrade_store(Sqlite& database) {
  database.allow_write_on_close(true);
  // A short log is soon reused, and syncing a file that has not grown is quicker. A large commit
  // must fit the cache and the log's limit, or it writes pages twice and grows the file anew.
  TRY(database.run_script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 256;"
      "PRAGMA journal_size_limit = 33554432; PRAGMA cache_size = -8192; PRAGMA temp_store = "
      "MEMORY"));
  return migrate_schema(database, TRY(database.read_integer("PRAGMA user_version")),
                        latest_schema());
}

Result<> migrate_schema(Sqlite& database, std::int64_t from, std::int64_t to) {
  for (std::int64_t step = from; step < to; ++step) {
    TRY(database.run_script(
        compose("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                kMigrations.at(static_cast<std::size_t>(step)), kApplicationId, step + 1)));
  }
  return {};
}

Result<std::optional<MoveMark>> read_move_mark(Sqlite& database) {
  std::optional<MoveMark> mark;
  if (TRY(database.read_integer("SELECT count(*) FROM sqlite_schema WHERE name = 'moved'")) == 0) {
    return mark;
  }
  TRY(database.run("SELECT id, place FROM moved", {}, [&](const Sqlite::Row& row) -> Result<> {
    mark = {.id = std::string(row.text(0)), .place = std::string(row.text(1))};
    return {};
  }));
  return mark;
}

Result<> put_move_mark(Sqlite& database, const MoveMark& mark) {
  return database.run("CREATE TABLE moved AS SELECT ? AS id, ? AS place", {mark.id, mark.place});
}

Result<> remove_move_mark(Sqlite& database) { return database.run("DROP TABLE IF EXISTS moved"); }

Error moved_away(const Sqlite& database, const MoveMark& mark) {
  return {.code = ErrorCode::kConflict,
          .place = printable(database.path()),
          .cause = "the store has moved to " + printable(mark.place),
          .remedy = "run `heddle manager` with that [etcd] in its config, or restore a backup"};
}

}  // namespace heddle
