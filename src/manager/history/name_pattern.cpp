#include "manager/history/name_pattern.h"

#include <cstring>

#include "base/text.h"

namespace heddle {

std::size_t find_part(std::string_view whole, std::string_view part) {
  const void* const found = ::memmem(whole.data(), whole.size(), part.data(), part.size());
  if (found == nullptr) return std::string_view::npos;
  return static_cast<std::size_t>(static_cast<const char*>(found) - whole.data());
}

NamePattern::NamePattern(std::string_view written)
    : start_(written.substr(0, written.find('*'))), has_star_(start_.size() < written.size()) {
  if (!has_star_) return;
  const std::size_t last = written.rfind('*');
  middle_ = split(written.substr(start_.size(), last - start_.size()), '*');
  end_ = written.substr(last + 1);
}

bool NamePattern::matches(std::string_view name) const {
  if (!has_star_) return name == start_;
  if (!name.starts_with(start_)) return false;
  name.remove_prefix(start_.size());
  for (const std::string_view part : middle_) {
    const std::size_t at = find_part(name, part);
    if (at == std::string_view::npos) return false;
    name.remove_prefix(at + part.size());
  }
  return name.ends_with(end_);
}

}  // namespace heddle
