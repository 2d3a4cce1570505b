#include "store/sqlite/sqlite.h"

#include <sqlite3.h>

#include <cerrno>

#include "base/text.h"

namespace heddle {

Error full_disk_error(std::string_view path) {
  return {.code = ErrorCode::kNoSpace,
          .place = printable(path),
          .cause = "the disk is full, so nothing was changed",
          .remedy = "free some space on it and try again"};
}

std::int64_t Sqlite::Row::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Sqlite::Row::text(int column) const {
  const auto* const start = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {start, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Sqlite::Close::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Sqlite::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Result<Sqlite> Sqlite::open(const std::string& path) {
  Sqlite database;
  database.path_ = path;
  sqlite3* connection = nullptr;
  const int status =
      sqlite3_open_v2(path.c_str(), &connection,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  database.connection_.reset(connection);
  if (status != SQLITE_OK) return fail(database.last_error());
  return database;
}

Result<> Sqlite::run_script(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    return fail(last_error());
  }
  return {};
}

Result<> Sqlite::run(const char* sql, std::initializer_list<Argument> arguments,
                     const RowReader& read) {
  auto& prepared = statements_[sql];
  if (!prepared) prepared = TRY(prepare(sql));
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement(prepared.get(),
                                                                          &sqlite3_reset);
  int position = 0;
  for (const Argument& argument : arguments) {
    if (const auto* const text = std::get_if<std::string_view>(&argument)) {
      sqlite3_bind_text64(statement.get(), ++position, text->data(), text->size(), SQLITE_STATIC,
                          SQLITE_UTF8);
    } else {
      sqlite3_bind_int64(statement.get(), ++position, std::get<std::int64_t>(argument));
    }
  }
  int status = SQLITE_OK;
  while ((status = sqlite3_step(statement.get())) == SQLITE_ROW) {
    if (const Result<> row = read(Row(statement.get())); !row) {
      return fail(damaged(row.error().cause));
    }
  }
  if (status != SQLITE_DONE) return fail(last_error());
  return {};
}

Result<std::optional<std::int64_t>> Sqlite::find_integer(
    const char* sql, std::initializer_list<Argument> arguments) {
  std::optional<std::int64_t> value;
  TRY(run(sql, arguments, [&](const Row& row) -> Result<> {
    value = row.integer(0);
    return {};
  }));
  return value;
}

Result<> Sqlite::flush() {
  const int status = sqlite3_db_cacheflush(connection_.get());
  if (status == SQLITE_OK) return {};
  return fail(error_of(status, sqlite3_errstr(status)));
}

Result<Sqlite::Statement> Sqlite::prepare(const std::string& sql) {
  sqlite3_stmt* made = nullptr;
  if (sqlite3_prepare_v3(connection_.get(), sql.c_str(), -1, SQLITE_PREPARE_PERSISTENT, &made,
                         nullptr) != SQLITE_OK) {
    return fail(last_error());
  }
  return Statement(made);
}

void Sqlite::allow_write_on_close(bool allowed) {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, allowed ? 0 : 1, nullptr);
}

Error Sqlite::damaged(std::string_view how) const {
  return {.code = ErrorCode::kSystem,
          .place = printable(path_),
          .cause = compose("the store is damaged ({})", printable(how)),
          .remedy =
              "it was left as it is: restore a backup, salvage it with sqlite3's .recover, "
              "or move it away to start without its jobs"};
}

Error Sqlite::last_error() const {
  return error_of(sqlite3_errcode(connection_.get()), sqlite3_errmsg(connection_.get()));
}

Error Sqlite::error_of(int status, const std::string& message) const {
  const int reason = sqlite3_system_errno(connection_.get());
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB) return damaged(message);
  const bool by_system = status == SQLITE_IOERR || status == SQLITE_CANTOPEN;
  if (status == SQLITE_FULL || (by_system && (reason == ENOSPC || reason == EDQUOT))) {
    return full_disk_error(path_);
  }
  return {
      .code = ErrorCode::kSystem,
      .place = printable(path_),
      .cause = "the store failed: " + message,
      .remedy = "check the disk and the file's permissions, and that no other program writes it"};
}

}  // namespace heddle
