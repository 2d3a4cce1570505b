#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/error.h"

struct sqlite3;
struct sqlite3_stmt;

namespace heddle {

// One connection to a SQLite file. Errors name the file and the remedy.
class Sqlite {
 public:
  using Argument = std::variant<std::int64_t, std::string_view>;

  // Valid until the next row.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    [[nodiscard]] std::int64_t integer(int column) const;
    [[nodiscard]] std::string_view text(int column) const;

   private:
    sqlite3_stmt* statement_;
  };
  using RowReader = std::function<Result<>(const Row&)>;

  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Close>;

  static Result<Sqlite> open(const std::string& path);

  Result<> run_script(const std::string& sql);
  // `sql` must be a literal: statements are prepared once, and found again by its address.
  Result<> run(const char* sql, std::initializer_list<Argument> arguments = {},
               const RowReader& read = {});
  // The first column of the last row. With no row, the one gives nothing and the other 0.
  Result<std::optional<std::int64_t>> find_integer(const char* sql,
                                                   std::initializer_list<Argument> arguments = {});
  Result<std::int64_t> read_integer(const char* sql) { return TRY(find_integer(sql)).value_or(0); }
  // Writes out what the open transaction has changed so far.
  Result<> flush();

  // For what run() cannot do.
  Result<Statement> prepare(const std::string& sql);
  [[nodiscard]] sqlite3* connection() const { return connection_.get(); }
  [[nodiscard]] Error last_error() const;

  // By default, closing folds the write-ahead log into the file. A suspect file must stay as it is.
  void allow_write_on_close(bool allowed);
  [[nodiscard]] Error damaged(std::string_view how) const;
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  [[nodiscard]] Error error_of(int status, const std::string& message) const;

  std::string path_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::map<const char*, Statement> statements_;
};

Error full_disk_error(std::string_view path);

}  // namespace heddle
