#include "os/guarded_files.h"

#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "os/files.h"

namespace heddle {
namespace {

using Content = Result<std::optional<std::string>>;

Content nothing_or_error(const std::string& path) {
  if (errno == ENOENT) return std::nullopt;
  return fail(system_error(path, "open"));
}

tl::unexpected<Error> unfit(const std::string& path, std::string cause) {
  return fail({.place = printable(path),
               .cause = std::move(cause),
               .remedy = "replace it with a small, ordinary file"});
}

// `handle` is of O_PATH, so the file is opened only once its kind is known.
Content read_if_plain(const Fd& handle, const std::string& path, std::size_t most) {
  struct stat facts{};
  if (::fstat(handle.get(), &facts) != 0) return fail(system_error(path, "read"));
  if (!S_ISREG(facts.st_mode)) return unfit(path, "it is a folder, a pipe or a device, not a file");
  // Without O_NONBLOCK, a lease would hold the call up.
  const Fd file(
      ::open(compose("/proc/self/fd/{}", handle.get()).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) return fail(system_error(path, "open"));
  std::string text = TRY(read_rest(file, path, most + 1));
  if (text.size() <= most) return text;
  return unfit(path, "the file is larger than " + format_size(static_cast<std::int64_t>(most)));
}

}  // namespace

Content read_plain_file(const std::string& path, std::size_t most) {
  const Fd handle(::open(path.c_str(), O_PATH | O_CLOEXEC));
  return handle ? read_if_plain(handle, path, most) : nothing_or_error(path);
}

Content read_users_file(const std::string& folder, const std::string& path, std::size_t most) {
  const std::string whole = folder + path;
  Fd handle(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!handle) return nothing_or_error(whole);
  struct stat facts{};
  for (const std::string_view name : split(path, '/')) {
    Fd next(::openat(handle.get(), std::string(name).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (!next || ::fstat(next.get(), &facts) != 0) return nothing_or_error(whole);
    if (S_ISLNK(facts.st_mode)) {
      return unfit(whole, quote(name) + " is a symbolic link, which is not followed");
    }
    handle = std::move(next);
  }
  if (S_ISREG(facts.st_mode) && facts.st_nlink > 1) {
    return unfit(whole, "it is a hard link, and so may be somebody else's file");
  }
  return read_if_plain(handle, whole, most);
}

Result<bool> publish_file(const std::string& path, std::string_view bytes) {
  struct stat before{};
  const bool is_there = ::stat(path.c_str(), &before) == 0;
  if (is_there && !S_ISREG(before.st_mode)) {
    return unfit(path, "it is a folder, a pipe or a device, not a file");
  }
  if (read_plain_file(path, bytes.size()).value_or(std::nullopt) == bytes) return false;

  const FileAccess kept{
      .owner = before.st_uid, .group = before.st_gid, .mode = before.st_mode & 0666};
  TRY(replace_file(path, bytes, is_there ? kept : FileAccess{}));
  return true;
}

}  // namespace heddle
