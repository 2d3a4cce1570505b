#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/from_yarn/report.h"
#include "core/model/queue.h"

namespace heddle::importer {

// Values, as TOML.
std::string toml(std::string_view text);
std::string toml(const std::vector<std::string>& texts);
std::string toml(std::int64_t number);
std::string toml(double number);
std::string toml(Duration span);
std::string toml(const Quota& quota);
std::string toml(const Acl& acl);
std::string toml_list(const std::vector<std::string>& values);
std::string toml_percentage(double fraction);
std::string toml_size(double mib);

// The keys of one table, in the order in which they are to be printed.
class Table {
 public:
  struct Line {
    std::string key;
    std::string value;  // As TOML.
    std::string remark;
    Given from;
    bool is_active = true;
  };

  // A setting with no file stands for YARN's default.
  void set(std::string key, std::string value, const Setting& from);
  // As a value, with the origin of its last key. An empty table is left out.
  void set(std::string key, const Table& inner);
  void imply(std::string key, std::string value, std::string remark = "");
  // As a comment, for the operator to turn on.
  void suggest(std::string key, std::string value, std::string remark);

  template <class T>
  void set(std::string key, const std::optional<Read<T>>& read) {
    if (read) set(std::move(key), toml(read->value), read->from);
  }

  void append(const Table& other);

  [[nodiscard]] bool empty() const { return lines_.empty(); }
  [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }
  // { key = value, ... }
  [[nodiscard]] std::string as_value() const;

 private:
  std::vector<Line> lines_;
};

// `users` and `groups`, each if it has a name.
Table acl_table(const Acl& acl);

// A TOML file that remembers which setting each of its lines came from.
class TomlText {
 public:
  void comment(std::string_view text);
  // An empty table is left out.
  void add(std::string_view heading, const Table& table);
  // Lists, as comments, those of the settings that no line so far cites.
  void add_uncited(std::string_view heading, std::set<Setting> settings);

  [[nodiscard]] const std::string& text() const { return text_; }
  // That of the line, or else of the nearest above it that has one.
  [[nodiscard]] Given origin_of(std::size_t line) const;

 private:
  void add_line(std::string_view line);

  std::string text_;
  std::size_t line_count_ = 0;
  std::map<std::size_t, Setting> origins_;
};

}  // namespace heddle::importer
