#include "config/replayed_config.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "base/text.h"
#include "codec/fields.h"
#include "config/toml_file.h"

namespace heddle {
namespace {

constexpr auto kReplayedTables =
    std::to_array<std::string_view>({"cluster", "market", "placement", "queue"});
constexpr auto kMarketFileKeys = std::to_array<std::string_view>(
    {"budget_file", "spend_file", "shares_file", "fair_scheduler_file", "capacity_scheduler_file",
     "export_command"});

bool is_replayed(std::string_view key_path) {
  const auto first_key = [](std::string_view path) {
    return path.substr(0, path.find_first_of(".["));
  };
  constexpr std::string_view kInMarket = "market.";
  if (key_path.starts_with(kInMarket)) {
    return std::ranges::count(kMarketFileKeys, first_key(key_path.substr(kInMarket.size()))) == 0;
  }
  return std::ranges::count(kReplayedTables, first_key(key_path)) > 0;
}

Json replayed_keys_of(const Json& document) {
  Json kept = Json::object();
  for (const auto& [key, value] : document.items()) {
    if (is_replayed(key)) kept[key] = value;
  }
  if (kept.contains("market")) {
    for (const std::string_view key : kMarketFileKeys) kept["market"].erase(std::string(key));
  }
  return kept;
}

std::vector<std::string_view> lines_with_ends(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

bool is_comment_line(std::string_view line) {
  const std::size_t first = line.find_first_not_of(" \t");
  return first != std::string_view::npos && line[first] == '#';
}

// Comments go with the key or heading right beneath them. All other lines go with the one above.
std::string replayed_lines_of(std::string_view toml, const TomlFile& file) {
  const std::vector<std::string_view> lines = lines_with_ends(toml);
  std::vector<std::optional<bool>> stays(lines.size());
  for (const auto& [key_path, line] : file.lines) {
    if (!key_path.empty() && line > 0) stays.at(line - 1) = is_replayed(key_path);
  }
  for (std::size_t below = lines.size(); below-- > 1;) {
    if (!stays[below - 1] && is_comment_line(lines[below - 1])) stays[below - 1] = stays[below];
  }
  std::string text;
  bool is_staying = true;
  for (std::size_t line = 0; line < lines.size(); ++line) {
    is_staying = stays[line].value_or(is_staying);
    if (is_staying) text += lines[line];
  }
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return text.empty() ? text : text + "\n";
}

std::string toml_key(const std::string& key) { return is_word(key, "_-") ? key : write_json(key); }

std::string toml_value(const Json& value) {
  if (!value.is_structured()) return write_json(value);
  std::vector<std::string> parts;
  parts.reserve(value.size());
  for (const auto& [key, inner] : value.items()) {
    parts.push_back((value.is_object() ? toml_key(key) + " = " : "") + toml_value(inner));
  }
  return value.is_object() ? "{ " + join(parts, ", ") + " }" : "[" + join(parts, ", ") + "]";
}

std::string toml_tables(const Json& document) {
  std::vector<std::string> tables;
  const auto add = [&](const std::string& heading, const Json& table) {
    std::string& text = tables.emplace_back(heading + "\n");
    for (const auto& [key, value] : table.items()) {
      text += compose("{} = {}\n", toml_key(key), toml_value(value));
    }
  };
  for (const auto& [name, value] : document.items()) {
    if (value.is_object()) add(compose("[{}]", name), value);
    if (!value.is_array()) continue;
    for (const Json& table : value) add(compose("[[{}]]", name), table);
  }
  return join(tables, "\n");
}

}  // namespace

Result<std::string> replayed_part_of(std::string_view toml) {
  const TomlFile file = TRY(parse_toml(toml, "the config", kMaxConfigBytes));
  const Json wanted = replayed_keys_of(file.document);
  std::string text = replayed_lines_of(toml, file);
  if (wanted != file.document) {
    const Result<TomlFile> again = parse_toml(text, file.path, kMaxConfigBytes);
    if (!again || again->document != wanted) text = toml_tables(wanted);
  }
  if (wanted.contains("queue")) return text;
  // It is implied only while there is no other, so an editor who adds one would lose it unawares.
  return text + (text.empty() ? "" : "\n") + "[[queue]]\npath = \"default\"\n";
}

}  // namespace heddle
