#include "config/from_yarn/toml_text.h"

#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "codec/fields.h"

namespace heddle::importer {
namespace {

constexpr std::size_t kRemarkColumn = 36;

std::string toml_key(std::string_view key) {
  return is_word(key, "_-") ? std::string(key) : toml(key);
}

std::string citation(const Setting& setting) {
  return compose("{}:{}", setting.file.substr(setting.file.rfind('/') + 1), setting.line);
}

}  // namespace

std::string toml(std::string_view text) {
  std::string written = "\"";
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') written += '\\';
    written += letter;
  }
  return written + '"';
}

std::string toml(const std::vector<std::string>& texts) {
  std::vector<std::string> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(toml(text));
  return toml_list(items);
}

std::string toml_list(const std::vector<std::string>& values) {
  return "[" + join(values, ", ") + "]";
}

std::string toml(std::int64_t number) { return compose("{}", number); }

std::string toml(double number) { return compose("{:.10g}", number); }

std::string toml(Duration span) { return toml(format_duration(span)); }

std::string toml_percentage(double fraction) { return toml(toml(fraction * 100) + "%"); }

std::string toml_size(double mib) {
  const std::int64_t whole = std::llround(mib);
  return toml(whole % kKiB == 0 ? compose("{}GiB", whole / kKiB) : compose("{}MiB", whole));
}

std::string toml(const Quota& quota) {
  if (quota.fraction_of_each) return toml_percentage(*quota.fraction_of_each);
  Table table;
  for (const auto& [resource, amount] : quota.amounts) {
    table.imply(resource, resource == kMemory ? toml_size(amount) : toml(amount));
  }
  for (const auto& [resource, part] : quota.fractions) table.imply(resource, toml_percentage(part));
  return table.as_value();
}

Table acl_table(const Acl& acl) {
  Table table;
  if (!acl.users.empty()) table.imply("users", toml(acl.users));
  if (!acl.groups.empty()) table.imply("groups", toml(acl.groups));
  return table;
}

std::string toml(const Acl& acl) {
  const Table table = acl_table(acl);
  return table.empty() ? "{ users = [] }" : table.as_value();
}

void Table::set(std::string key, std::string value, const Setting& from) {
  if (from.file.empty()) {
    imply(std::move(key), std::move(value), "YARN's default");
    return;
  }
  lines_.push_back({.key = std::move(key),
                    .value = std::move(value),
                    .remark = citation(from),
                    .from = from.without_value()});
}

void Table::set(std::string key, const Table& inner) {
  if (inner.empty()) return;
  set(std::move(key), inner.as_value(), inner.lines_.back().from.value_or(Setting{}));
}

void Table::imply(std::string key, std::string value, std::string remark) {
  lines_.push_back({.key = std::move(key), .value = std::move(value), .remark = std::move(remark)});
}

void Table::suggest(std::string key, std::string value, std::string remark) {
  imply(std::move(key), std::move(value), std::move(remark));
  lines_.back().is_active = false;
}

void Table::append(const Table& other) {
  lines_.insert(lines_.end(), other.lines_.begin(), other.lines_.end());
}

std::string Table::as_value() const {
  std::vector<std::string> pairs;
  for (const Line& line : lines_) {
    if (line.is_active) pairs.push_back(toml_key(line.key) + " = " + line.value);
  }
  return pairs.empty() ? "{}" : "{ " + join(pairs, ", ") + " }";
}

void TomlText::comment(std::string_view text) { add_line("# " + printable(text)); }

void TomlText::add(std::string_view heading, const Table& table) {
  if (table.empty()) return;
  add_line("");
  add_line(heading);
  for (const Table::Line& line : table.lines()) {
    const std::string pair =
        compose("{}{} = {}", line.is_active ? "" : "# ", toml_key(line.key), line.value);
    add_line(line.remark.empty()
                 ? pair
                 : compose("{:<{}}  # {}", pair, kRemarkColumn, printable(line.remark)));
    if (line.from) origins_[line_count_] = *line.from;
  }
}

void TomlText::add_uncited(std::string_view heading, std::set<Setting> settings) {
  for (const auto& [line, origin] : origins_) settings.erase(origin);
  if (settings.empty()) return;
  add_line("");
  comment(heading);
  for (const Setting& setting : settings) {
    comment(compose("  {}: {}", citation(setting), setting.key));
  }
}

Given TomlText::origin_of(std::size_t line) const {
  const auto after = origins_.upper_bound(line);
  return after == origins_.begin() ? std::nullopt : Given(std::prev(after)->second);
}

void TomlText::add_line(std::string_view line) {
  text_.append(line).push_back('\n');
  ++line_count_;
}

}  // namespace heddle::importer
