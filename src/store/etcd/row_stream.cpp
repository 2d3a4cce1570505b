#include "store/etcd/row_stream.h"

#include <sqlite3.h>

#include <bit>
#include <cstring>
#include <span>

#include "base/text.h"
#include "store/sqlite/schema.h"

namespace heddle {
namespace {

static_assert(std::endian::native == std::endian::little);
using Size = std::uint32_t;

template <class Number>
void put_number(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void put_value(std::string& out, sqlite3_value* value) {
  const int type = sqlite3_value_type(value);
  out += static_cast<char>(type);
  if (type == SQLITE_INTEGER) {
    put_number(out, sqlite3_value_int64(value));
  } else if (type == SQLITE_FLOAT) {
    put_number(out, sqlite3_value_double(value));
  } else if (type != SQLITE_NULL) {
    const auto* const start = static_cast<const char*>(sqlite3_value_blob(value));
    const auto size = static_cast<Size>(sqlite3_value_bytes(value));
    put_number(out, size);
    out += std::string_view(start, size);
  }
}

void put_record(std::string& out, std::span<sqlite3_value*> values) {
  const std::size_t start = out.size();
  put_number(out, Size{});
  for (sqlite3_value* const value : values) put_value(out, value);
  const auto size = static_cast<Size>(out.size() - start - sizeof(Size));
  std::memcpy(&out[start], &size, sizeof size);
}

// The takers shorten `bytes`, and give nothing if there are too few.
template <class Number>
std::optional<Number> take_number(std::string_view& bytes) {
  Number number{};
  if (bytes.size() < sizeof number) return std::nullopt;
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  bytes.remove_prefix(sizeof number);
  return number;
}

std::optional<std::string_view> take_sized(std::string_view& bytes) {
  std::string_view rest = bytes;
  const std::optional<Size> size = take_number<Size>(rest);
  if (!size || *size > rest.size()) return std::nullopt;
  bytes = rest.substr(*size);
  return rest.substr(0, *size);
}

std::string_view take_heading(std::string_view& values) {
  return take_number<char>(values) == SQLITE_TEXT ? take_sized(values).value_or("?") : "?";
}

bool bind_next(sqlite3_stmt* statement, int position, std::string_view& values) {
  const std::optional<char> type = take_number<char>(values);
  if (type == SQLITE_NULL) return sqlite3_bind_null(statement, position) == SQLITE_OK;
  if (type == SQLITE_INTEGER) {
    const auto number = take_number<std::int64_t>(values);
    return number && sqlite3_bind_int64(statement, position, *number) == SQLITE_OK;
  }
  if (type == SQLITE_FLOAT) {
    const auto number = take_number<double>(values);
    return number && sqlite3_bind_double(statement, position, *number) == SQLITE_OK;
  }
  const auto bytes = take_sized(values);
  if (!bytes) return false;
  const char* const first = bytes->data();
  const int size = static_cast<int>(bytes->size());
  return (type == SQLITE_TEXT
              ? sqlite3_bind_text(statement, position, first, size, SQLITE_STATIC)
              : sqlite3_bind_blob(statement, position, first, size, SQLITE_STATIC)) == SQLITE_OK;
}

bool bind_all(sqlite3_stmt* statement, std::string_view values) {
  for (int position = 1; position <= sqlite3_bind_parameter_count(statement); ++position) {
    if (!bind_next(statement, position, values)) return false;
  }
  return values.empty();
}

std::string list_of(const std::vector<std::string>& columns, const std::string& row = {}) {
  return row + join(columns, ", " + row);
}

std::string marks_for(const std::vector<std::string>& columns) {
  return join(std::vector<std::string>(columns.size(), "?"), ", ");
}

tl::unexpected<Error> unreadable_row() {
  return fail({.code = ErrorCode::kInvalid, .cause = "a row does not fit its table"});
}

}  // namespace

Result<std::unique_ptr<RowStream>> RowStream::open(std::shared_ptr<Sqlite> database) {
  auto stream = std::make_unique<RowStream>();
  stream->database_ = std::move(database);
  TRY(stream->database_->run("SELECT name FROM main.sqlite_schema WHERE type = 'table'", {},
                             [&](const Sqlite::Row& row) -> Result<> {
                               const std::string_view name = row.text(0);
                               ensure(name != "sqlite_sequence", "no table has AUTOINCREMENT");
                               if (name != kMovedTable && !name.starts_with("sqlite_")) {
                                 stream->tables_.emplace(name, Table{});
                               }
                               return {};
                             }));
  for (auto& [name, table] : stream->tables_) {
    table = TRY(stream->describe_table(name));
    stream->replayers_["+" + name] = TRY(
        stream->database_->prepare(compose("INSERT OR REPLACE INTO \"{}\" ({}) VALUES ({})", name,
                                           list_of(table.columns), marks_for(table.columns))));
    stream->replayers_["-" + name] = TRY(stream->database_->prepare(compose(
        "DELETE FROM \"{}\" WHERE ({}) = ({})", name, list_of(table.key), marks_for(table.key))));
  }
  return stream;
}

Result<RowStream::Table> RowStream::describe_table(const std::string& name) {
  Table table;
  TRY(database_->run("SELECT name, pk FROM pragma_table_info(?) ORDER BY pk, cid", {name},
                     [&](const Sqlite::Row& row) -> Result<> {
                       table.columns.push_back(compose("\"{}\"", row.text(0)));
                       if (row.integer(1) != 0) table.key.push_back(table.columns.back());
                       return {};
                     }));
  if (table.key.empty()) table.key.push_back(table.columns.emplace_back("rowid"));
  return table;
}

Result<> RowStream::empty_tables() {
  for (const auto& [name, table] : tables_) {
    TRY(database_->run_script(compose("DELETE FROM \"{}\"", name)));
  }
  return {};
}

Result<> RowStream::replay(std::string& bytes) {
  std::string_view rest = bytes;
  while (const std::optional<std::string_view> values = take_sized(rest)) TRY(replay_one(*values));
  bytes.erase(0, bytes.size() - rest.size());
  return {};
}

Result<> RowStream::replay_one(std::string_view values) {
  const auto replayer = replayers_.find(take_heading(values));
  if (replayer == replayers_.end()) return unreadable_row();
  sqlite3_stmt* const statement = replayer->second.get();
  if (!bind_all(statement, values)) return unreadable_row();
  sqlite3_step(statement);
  if (sqlite3_reset(statement) != SQLITE_OK) return fail(database_->last_error());
  return {};
}

void RowStream::record(sqlite3_context* context, int count, sqlite3_value** values) {
  put_record(static_cast<RowStream*>(sqlite3_user_data(context))->changes_,
             {values, static_cast<std::size_t>(count)});
}

Result<> RowStream::record_changes() {
  if (sqlite3_create_function(database_->connection(), "record_row", -1, SQLITE_UTF8, this, &record,
                              nullptr, nullptr) != SQLITE_OK) {
    return fail(database_->last_error());
  }
  for (const auto& [name, table] : tables_) {
    TRY(database_->run_script(compose(R"sql(
      CREATE TEMP TRIGGER "{0} inserted" AFTER INSERT ON "{0}" BEGIN
        SELECT record_row('+{0}', {1});
      END;
      CREATE TEMP TRIGGER "{0} updated" AFTER UPDATE ON "{0}" BEGIN
        SELECT record_row('-{0}', {2}) WHERE ({2}) IS NOT ({3});
        SELECT record_row('+{0}', {1});
      END;
      CREATE TEMP TRIGGER "{0} deleted" AFTER DELETE ON "{0}" BEGIN
        SELECT record_row('-{0}', {2});
      END)sql",
                                      name, list_of(table.columns, "new."),
                                      list_of(table.key, "old."), list_of(table.key, "new."))));
  }
  return {};
}

// A cursor is the record that would remove the last row dumped.
Result<std::string> RowStream::dump(const std::string& cursor, std::size_t bytes,
                                    std::string& out) {
  const std::size_t enough = out.size() + bytes;
  std::string_view after = std::string_view(cursor).substr(std::min(cursor.size(), sizeof(Size)));
  const std::string_view first = after.empty() ? "" : take_heading(after).substr(1);
  for (auto at = tables_.lower_bound(first); at != tables_.end(); ++at) {
    const auto& [name, table] = *at;
    const std::string key = list_of(table.key);
    const Sqlite::Statement rows = TRY(database_->prepare(
        compose("SELECT '+{0}', {1}, '-{0}', {2} FROM \"{0}\" {3} ORDER BY {2}", name,
                list_of(table.columns), key,
                after.empty() ? "" : compose("WHERE ({}) > ({})", key, marks_for(table.key)))));
    if (!bind_all(rows.get(), std::exchange(after, {}))) return unreadable_row();

    std::vector<sqlite3_value*> values(table.columns.size() + table.key.size() + 2);
    while (sqlite3_step(rows.get()) == SQLITE_ROW) {
      int column = 0;
      for (sqlite3_value*& value : values) value = sqlite3_column_value(rows.get(), column++);
      put_record(out, std::span(values).first(table.columns.size() + 1));
      if (out.size() < enough) continue;
      std::string next;
      put_record(next, std::span(values).last(table.key.size() + 1));
      return next;
    }
    if (sqlite3_reset(rows.get()) != SQLITE_OK) return fail(database_->last_error());
  }
  return std::string();
}

}  // namespace heddle
