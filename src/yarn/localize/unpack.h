#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle::yarn {

// By the suffixes that Hadoop knows.
bool is_archive_name(std::string_view name);

// Refuses a member that would land outside `folder`. A member may be a link that points outside, as
// in a packed Python environment, but nothing is written through one. It changes the process's
// working folder.
Result<> unpack(const std::string& file, const std::string& folder);

}  // namespace heddle::yarn
