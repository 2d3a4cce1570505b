#include "os/files.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/text.h"

namespace heddle {
namespace {

std::vector<std::string> list_entries(const std::string& path, bool folders_only) {
  std::vector<std::string> names;
  std::error_code problem;
  for (std::filesystem::directory_iterator entry(path, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    std::error_code vanished;
    if (!folders_only || entry->is_directory(vanished)) names.push_back(entry->path().filename());
  }
  return names;
}

}  // namespace

Error system_error(std::string_view place, std::string_view action, int number) {
  Error error{.code = ErrorCode::kSystem,
              .place = printable(place),
              .cause = compose("cannot {}: {}", action, std::generic_category().message(number))};
  if (number == ENOSPC || number == EDQUOT) {
    error.code = ErrorCode::kNoSpace;
    error.remedy = "the disk is full, so free some space on it and try again";
  } else if (number == ENOENT || number == ENOTDIR || number == EISDIR) {
    error.code = number == ENOENT ? ErrorCode::kNotFound : ErrorCode::kInvalid;
    error.remedy = "check the path";
  } else if (number == EACCES || number == EPERM || number == EROFS) {
    error.code = ErrorCode::kForbidden;
    error.remedy = "check the permissions, or choose another path";
  }
  return error;
}

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
  Fd file(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) return fail(system_error(path, "open"));
  return file;
}

Result<std::string> read_file(const std::string& path, std::size_t most) {
  return read_rest(TRY(open_file(path, O_RDONLY)), path, most);
}

Result<std::string> read_rest(const Fd& file, std::string_view place, std::size_t most) {
  std::string bytes;
  std::array<char, 4096> block{};
  while (bytes.size() < most) {
    const ssize_t got =
        ::read(file.get(), block.data(), std::min(block.size(), most - bytes.size()));
    if (got < 0) return fail(system_error(place, "read"));
    if (got == 0) break;
    bytes.append(block.data(), static_cast<std::size_t>(got));
  }
  return bytes;
}

std::string read_at(const Fd& file, std::int64_t offset, std::size_t length) {
  std::string bytes(length, '\0');
  const ssize_t got = ::pread(file.get(), bytes.data(), length, offset);
  bytes.resize(got < 0 ? 0 : static_cast<std::size_t>(got));
  return bytes;
}

Result<> write_all(int file, std::string_view bytes, std::string_view place) {
  while (!bytes.empty()) {
    const ssize_t put = ::write(file, bytes.data(), bytes.size());
    if (put < 0) return fail(system_error(place, "write"));
    bytes.remove_prefix(static_cast<std::size_t>(put));
  }
  return {};
}

Result<> replace_file(const std::string& path, std::string_view bytes,
                      const std::optional<FileAccess>& access) {
  const std::string draft = path + ".new";
  ::unlink(draft.c_str());  // One that is left over may be open to others.
  const Fd file = TRY(open_file(draft, O_WRONLY | O_CREAT | O_EXCL));
  if (access) std::ignore = ::fchown(file.get(), access->owner, access->group);  // Needs root.
  TRY(write_all(file.get(), bytes, path));
  if ((access && ::fchmod(file.get(), access->mode) != 0) || ::fdatasync(file.get()) != 0 ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    return fail(system_error(path, "write"));
  }
  return {};
}

Result<Fd> memory_file(std::string_view bytes) {
  Fd file(::memfd_create("heddle", MFD_CLOEXEC));
  if (!file) return fail(system_error("", "make a file in memory"));
  TRY(write_all(file.get(), bytes, "a file in memory"));
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

Result<> make_folder(const std::string& path, mode_t mode) {
  if (::mkdir(path.c_str(), mode) != 0 && errno != EEXIST) {
    return fail(system_error(path, "make the folder"));
  }
  return {};
}

std::vector<std::string> list_folder(const std::string& path) {
  return list_entries(path, /*folders_only=*/false);
}

std::vector<std::string> list_subfolders(const std::string& path) {
  return list_entries(path, /*folders_only=*/true);
}

std::string parent_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }

std::string path_through(const Fd& folder, std::string_view name) {
  return compose("/proc/self/fd/{}/{}", folder.get(), name);
}

}  // namespace heddle
