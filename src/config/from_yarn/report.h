#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/names.h"

namespace heddle::importer {

// A property, or an element of an allocation file, and where it stands.
struct Setting {
  std::string file;
  std::size_t line = 0;
  std::string key;
  std::string value;

  // "FILE:LINE".
  [[nodiscard]] std::string place() const;
  [[nodiscard]] Setting without_value() const { return {file, line, key}; }

  auto operator<=>(const Setting&) const = default;
};
using Given = std::optional<Setting>;

// A value that was read, with the setting that gave it.
template <class T>
struct Read {
  T value{};
  Setting from;
};

enum class Fate : std::uint8_t { kDiffers, kDropped };
NAMES_OF(Fate, "differs", "dropped");

// It leaves out the setting's value, which may be a password.
struct Note {
  Fate fate = Fate::kDropped;
  std::string text;
  std::string file;
  std::size_t line = 0;
  std::string key;

  auto operator<=>(const Note&) const = default;
};

Error error_at(const Setting& setting, std::string cause, std::string remedy);

// What an import has to tell. The first refusal is kept, so that readers can simply go on.
class Report {
 public:
  void dropped(const Setting& setting, std::string why);
  void differs(const Setting& setting, std::string how);
  void replaced(const Setting& earlier, const Setting& later);
  void refuse(const Setting& setting, std::string cause, std::string remedy);
  // A reader has taken the setting.
  void used(const Setting& setting) { used_.insert(setting.without_value()); }

  [[nodiscard]] bool has_refused() const { return error_.has_value(); }
  [[nodiscard]] Result<> check() const;
  // Differences first, then by file and line.
  [[nodiscard]] std::vector<Note> notes() const;
  // Without their values.
  [[nodiscard]] std::set<Setting> used_without_note() const;

 private:
  std::set<Note> notes_;
  std::set<Setting> used_;
  std::optional<Error> error_;
};

// A line for each note. Many with one text stand together, beneath a line that gives it once.
std::vector<std::string> report_lines(const std::vector<Note>& notes);

}  // namespace heddle::importer
