#pragma once

// Reading and writing files that others control. Nothing here opens a pipe or a device.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle {

// All of a regular file of at most `most` bytes, or nothing if there is no such file.
Result<std::optional<std::string>> read_plain_file(const std::string& path, std::size_t most);

// The same for `path` beneath `folder`, where its owner must not be able to point it at another's
// file. It follows no symbolic link in `path`, and refuses a file that has a second name.
Result<std::optional<std::string>> read_users_file(const std::string& folder,
                                                   const std::string& path, std::size_t most);

// Replaces the file atomically, and keeps its owner and permissions. A new one is readable by all.
// Returns false, and leaves it alone, if it holds these bytes already.
Result<bool> publish_file(const std::string& path, std::string_view bytes);

}  // namespace heddle
