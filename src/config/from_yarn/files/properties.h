#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "config/from_yarn/files/property_file.h"
#include "config/from_yarn/report.h"

namespace heddle::importer {

using EnvironmentLookup = std::function<std::optional<std::string>(const std::string&)>;

// Hadoop's one map of settings. It knows which have been taken, so that none is lost silently.
class Properties {
 public:
  struct Entry {
    Setting setting;
    bool is_final = false;
    bool is_taken = false;
    bool is_variable = false;  // A value that was taken refers to it.
  };

  Properties(Report& report, EnvironmentLookup environment)
      : report_(report), environment_(std::move(environment)) {}

  void add(Property property);

  // With ${...} expanded. The caller now answers for the setting.
  Given take(std::string_view key);
  [[nodiscard]] bool has(std::string_view key) const { return entries_.contains(key); }
  // What follows `prefix` in the keys that start with it.
  [[nodiscard]] std::vector<std::string> names_under(std::string_view prefix) const;
  [[nodiscard]] std::vector<const Entry*> untaken() const;

 private:
  std::string expand(const Setting& setting);
  std::optional<std::string> look_up(std::string_view name);

  Report& report_;
  EnvironmentLookup environment_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::size_t substituted_bytes_ = 0;
};

}  // namespace heddle::importer
