#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "codec/json.h"

namespace heddle {

constexpr std::size_t kMaxTomlBytes = std::size_t{1024} * 1024;
constexpr std::size_t kMaxConfigBytes = 16 * kMaxTomlBytes;  // Room for many thousand queues.

// A TOML file as a JSON document, which remembers the line that each value came from.
struct TomlFile {
  std::string path;
  Json document;
  std::map<std::string, std::uint32_t> lines;  // By key path.

  // A missing key has no line, so its table's stands in.
  [[nodiscard]] std::optional<std::uint32_t> line_of(std::string key_path) const;
  // Turns an error's key path into "job.toml:7: group[0].memory".
  [[nodiscard]] Error locate(Error error) const;
};

Result<TomlFile> parse_toml(std::string_view content, const std::string& path,
                            std::size_t most_bytes = kMaxTomlBytes);
Result<TomlFile> load_toml(const std::string& path, std::size_t most_bytes = kMaxTomlBytes);

}  // namespace heddle
