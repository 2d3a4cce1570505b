#include "config/toml_file.h"

#include <toml++/toml.h>

#include <sstream>

#include "base/text.h"
#include "base/units.h"
#include "config/toml_limits.h"
#include "os/files.h"

namespace heddle {
namespace {

constexpr std::size_t kMostValuesInJobFile = 250'000;
constexpr std::size_t kMostValuesInConfig = 1'000'000;

Json convert(const toml::node& node, const std::string& key_path, TomlFile& file) {
  file.lines[key_path] = node.source().begin.line;
  if (const toml::table* const table = node.as_table()) {
    Json object = Json::object();
    for (const auto& [key, child] : *table) {
      const std::string step = (key_path.empty() ? "" : ".") + printable(key.str());
      object[std::string(key.str())] = convert(child, key_path + step, file);
    }
    return object;
  }
  if (const toml::array* const array = node.as_array()) {
    Json list = Json::array();
    for (const toml::node& child : *array) {
      list.push_back(convert(child, compose("{}[{}]", key_path, list.size()), file));
    }
    return list;
  }
  if (const auto* const value = node.as_string()) return value->get();
  if (const auto* const value = node.as_integer()) return value->get();
  if (const auto* const value = node.as_floating_point()) return value->get();
  if (const auto* const value = node.as_boolean()) return value->get();
  std::ostringstream date_or_time;  // No key takes one; as text it gets that key's own message.
  date_or_time << toml::node_view(node);
  return date_or_time.str();
}

}  // namespace

std::optional<std::uint32_t> TomlFile::line_of(std::string key_path) const {
  while (!key_path.empty() && !lines.contains(key_path)) {
    const std::size_t step = key_path.find_last_of(".[");
    key_path.resize(step == std::string::npos ? 0 : step);
  }
  return key_path.empty() ? std::nullopt : std::optional(lines.at(key_path));
}

Error TomlFile::locate(Error error) const {
  const std::optional<std::uint32_t> known = line_of(error.place);
  const std::string line = known ? compose(":{}", *known) : "";
  error.place =
      compose("{}{}{}{}", printable(path), line, error.place.empty() ? "" : ": ", error.place);
  return error;
}

Result<TomlFile> parse_toml(std::string_view content, const std::string& path,
                            std::size_t most_bytes) {
  if (content.size() > most_bytes) {
    return fail({.code = ErrorCode::kTooLarge,
                 .place = printable(path),
                 .cause = "the file is larger than the limit of " +
                          format_size(static_cast<std::int64_t>(most_bytes)),
                 .remedy = "keep data in files of its own, and use count for similar tasks"});
  }
  if (!is_utf8(content) || content.find('\0') != std::string_view::npos) {
    return fail({.place = printable(path),
                 .cause = "the file is not UTF-8 text, as TOML must be",
                 .remedy = "save it with the encoding UTF-8"});
  }
  const std::size_t most_values =
      most_bytes <= kMaxTomlBytes ? kMostValuesInJobFile : kMostValuesInConfig;
  if (Result<> checked = check_toml_size(content, most_values); !checked) {
    checked.error().place = compose("{}:{}", printable(path), checked.error().place);
    return fail(checked.error());
  }
  try {
    TomlFile file{.path = path};
    file.document = convert(toml::parse(content), "", file);
    return file;
  } catch (const toml::parse_error& problem) {
    const toml::source_position at = problem.source().begin;
    return fail({.place = compose("{}:{}:{}", printable(path), at.line, at.column),
                 .cause = "broken TOML: " + printable(problem.description()),
                 .remedy = R"(write key = value, with text, sizes and durations in straight )"
                           R"(quotes, as in memory = "4GiB")"});
  }
}

Result<TomlFile> load_toml(const std::string& path, std::size_t most_bytes) {
  return parse_toml(TRY(read_file(path, most_bytes + 1)), path, most_bytes);
}

}  // namespace heddle
