#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include <optional>

#include "base/error.h"
#include "os/fd.h"

namespace heddle {

// "place: cannot <action>: <the kernel's reason>", with the remedy where the reason implies one.
Error system_error(std::string_view place, std::string_view action, int number = errno);

// Always close-on-exec.
Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0600);
// Reads to the end, but no more than `most` bytes. Works on pipes too.
Result<std::string> read_file(const std::string& path,
                              std::size_t most = std::numeric_limits<std::size_t>::max());
Result<std::string> read_rest(const Fd& file, std::string_view place,
                              std::size_t most = std::numeric_limits<std::size_t>::max());
// Fewer bytes than asked for at the end of the file, and none on an error.
std::string read_at(const Fd& file, std::int64_t offset, std::size_t length);
Result<> write_all(int file, std::string_view bytes, std::string_view place);

struct FileAccess {
  uid_t owner = static_cast<uid_t>(-1);  // To chown(), -1 means no change.
  gid_t group = static_cast<gid_t>(-1);
  mode_t mode = 0644;
};

// Readers see the old content or the new, never a part. Without `access`, the file is private.
Result<> replace_file(const std::string& path, std::string_view bytes,
                      const std::optional<FileAccess>& access = {});

// A file with no name that holds `bytes`, open at its start.
Result<Fd> memory_file(std::string_view bytes);

bool exists(const std::string& path);
// Succeeds if it is there already.
Result<> make_folder(const std::string& path, mode_t mode);
// Names, in no order. Empty if the folder cannot be read.
std::vector<std::string> list_folder(const std::string& path);
std::vector<std::string> list_subfolders(const std::string& path);
std::string parent_of(const std::string& path);

// A short path to `name` in an open folder. A socket's address holds only 107 bytes.
std::string path_through(const Fd& folder, std::string_view name);

}  // namespace heddle
