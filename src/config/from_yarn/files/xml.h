#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace heddle::importer {

constexpr std::size_t kMaxXmlBytes = std::size_t{16} * 1024 * 1024;

struct Element {
  std::string name;  // Without a namespace prefix.
  std::size_t line = 0;
  std::map<std::string, std::string, std::less<>> attributes;
  std::string text;
  std::vector<Element> children;

  // Null if it is absent.
  [[nodiscard]] const std::string* attribute(std::string_view key) const;
};

struct XmlFile {
  std::string path;
  Element root;
};

// No TOML file starts with '<'.
bool looks_like_xml(std::string_view content);

// Opens no other file: a DTD is not read, and a reference to an external entity is refused.
Result<XmlFile> parse_xml(std::string_view content, const std::string& path);
// For a file that another names: a pipe or a device is refused, since it could block for ever.
Result<std::string> read_named_file(const std::string& path);

}  // namespace heddle::importer
