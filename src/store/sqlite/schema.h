#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "store/sqlite/sqlite.h"

namespace heddle {

// That of the first release. Version 0 has no tables.
constexpr std::int64_t kOldestSchema = 7;
std::int64_t latest_schema();

Result<> check_schema_is_released(std::int64_t version, std::string place);

// Checks that the file is a sound store of ours, and returns its version, which is 0 if it is
// empty. A file that is damaged, foreign, too old or newer is refused and left untouched.
Result<std::int64_t> check_store(Sqlite& database);
// Readies a checked file for durable writes, in the latest version.
Result<> upgrade_store(Sqlite& database);
Result<> migrate_schema(Sqlite& database, std::int64_t from, std::int64_t to);

// A file whose store has moved to etcd has this table too.
constexpr std::string_view kMovedTable = "moved";

struct MoveMark {
  std::string id;  // Of the store in etcd.
  std::string place;
};

Result<std::optional<MoveMark>> read_move_mark(Sqlite& database);
Result<> put_move_mark(Sqlite& database, const MoveMark& mark);
Result<> remove_move_mark(Sqlite& database);
Error moved_away(const Sqlite& database, const MoveMark& mark);

}  // namespace heddle
