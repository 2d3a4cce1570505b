#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "store/sqlite/sqlite.h"

struct sqlite3_context;
struct sqlite3_value;

namespace heddle {

// The rows of all of a database's tables, whatever they are, as bytes that another database with
// the same tables can replay. Each record puts a whole row or removes one, so replaying it twice
// does no harm.
//
// This is a stored format. A record is its size and then values: "+TABLE" and the row, or "-TABLE"
// and its key. A value is SQLite's number for its type, in one byte, and then a number, or a size
// and bytes, or nothing. Sizes have 4 bytes and numbers 8, the lowest first.
class RowStream {
 public:
  // The tables must not change while it lives.
  static Result<std::unique_ptr<RowStream>> open(std::shared_ptr<Sqlite> database);

  Result<> empty_tables();
  // Takes the whole records off the front of `bytes`.
  Result<> replay(std::string& bytes);

  // From now on every change to a row is recorded, those that are rolled back too.
  Result<> record_changes();
  std::string take_changes() { return std::exchange(changes_, {}); }

  // Adds rows to `out`, from those after `cursor`, until it has grown by `bytes`. Returns the next
  // cursor. An empty one stands for the start and for the end.
  Result<std::string> dump(const std::string& cursor, std::size_t bytes, std::string& out);

 private:
  struct Table {
    std::vector<std::string> columns;  // As SQL, and so is the key.
    std::vector<std::string> key;
  };

  static void record(sqlite3_context* context, int count, sqlite3_value** values);
  Result<Table> describe_table(const std::string& name);
  Result<> replay_one(std::string_view values);

  std::shared_ptr<Sqlite> database_;
  std::map<std::string, Table, std::less<>> tables_;
  std::map<std::string, Sqlite::Statement, std::less<>> replayers_;  // By a record's first value.
  std::string changes_;
};

}  // namespace heddle
