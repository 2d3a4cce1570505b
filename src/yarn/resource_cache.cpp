#include "yarn/resource_cache.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "model/text.h"
#include "os/files.h"
#include "yarn/unpack.h"

// An entry is a folder. Its file "lease" is locked shared by users and exclusively by trim().
// Whoever fills it locks the folder itself, makes "content", and last writes "done": the size and
// the source.

namespace heddle::yarn {
namespace {

namespace fs = std::filesystem;

Result<Fd> take_lease(const fs::path& entry) {
  while (true) {
    fs::create_directories(entry);
    Result<Fd> lease = open_file(entry / "lease", O_RDWR | O_CREAT);
    if (!lease && lease.error().code == ErrorCode::kNotFound) continue;
    if (!lease) return lease;
    struct stat facts{};
    if (::flock(lease->get(), LOCK_SH) != 0 || ::fstat(lease->get(), &facts) != 0) {
      return fail(system_error(entry.native(), "lock"));
    }
    ::futimens(lease->get(), nullptr);
    if (facts.st_nlink > 0) return lease;  // Otherwise the entry was trimmed while we waited.
  }
}

Result<> check_source(const pb::LocalResource& resource) {
  const std::string& source = resource.url().file();
  struct stat facts{};
  if (::access(source.c_str(), R_OK) != 0 || ::stat(source.c_str(), &facts) != 0) {
    return fail(system_error(source, "read the resource"));
  }
  // Some JVMs see only whole seconds.
  if (facts.st_mtim.tv_sec == resource.modified_ms() / 1000 &&
      (resource.modified_ms() % 1000 == 0 ||
       facts.st_mtim.tv_nsec / 1'000'000 == resource.modified_ms() % 1000)) {
    return {};
  }
  return fail({.place = printable(source),
               .cause = "the resource has changed since the application was submitted",
               .remedy = "leave it alone while the application runs"});
}

Result<> fill(const fs::path& entry, const pb::LocalResource& resource) {
  TRY(check_source(resource));
  const fs::path source = resource.url().file();
  const fs::path content = entry / "content";
  const fs::path target = content / source.filename();
  fs::remove_all(content);  // Left by one who was killed.
  fs::create_directories(content);
  if (resource.kind() != pb::RESOURCE_FILE && is_archive_name(source.native()) &&
      !fs::is_directory(source)) {
    fs::create_directory(target);
    TRY(unpack(source, target));
    if (resource.kind() == pb::RESOURCE_PATTERN) fs::copy(source, target);
  } else {
    fs::copy(source, target, fs::copy_options::recursive);
  }

  std::uintmax_t bytes = 0;
  for (const fs::directory_entry& item : fs::recursive_directory_iterator(content)) {
    if (item.is_symlink()) continue;
    if (item.is_regular_file()) bytes += item.file_size();
    fs::permissions(item, fs::perms::owner_all, fs::perm_options::add);
  }
  return replace_file(entry / "done", compose("{} {}", bytes, source.native()));
}

// False if it is in use.
bool evict(const fs::path& entry) {
  const Result<Fd> lease = open_file(entry / "lease", O_RDWR);
  if (!lease || ::flock(lease->get(), LOCK_EX | LOCK_NB) != 0) return false;
  std::error_code ignored;
  for (const char* const part : {"done", "done.new", "content", "lease"}) {
    fs::remove_all(entry / part, ignored);
  }
  fs::remove(entry, ignored);
  return true;
}

}  // namespace

ResourceCache::ResourceCache(std::string folder) : folder_(std::move(folder)) {}

Result<CachedResource> ResourceCache::fetch(const pb::LocalResource& resource) const {
  const fs::path source = resource.url().file();
  const fs::path entry = compose("{}/{:016x}-{}-{}", folder_, std::hash<std::string>()(source),
                                 resource.modified_ms(), static_cast<int>(resource.kind()));
  Fd lease = TRY(take_lease(entry));
  const Fd filling = TRY(open_file(entry, O_RDONLY | O_DIRECTORY));
  ::flock(filling.get(), LOCK_EX);
  if (!exists(entry / "done")) TRY(fill(entry, resource));
  return CachedResource{.path = entry / "content" / source.filename(), .lease = std::move(lease)};
}

void ResourceCache::trim(std::int64_t most_bytes) const {
  std::multimap<fs::file_time_type, std::pair<fs::path, std::int64_t>> by_last_use;
  std::int64_t total = 0;
  for (const std::string& name : list_folder(folder_)) {
    const fs::path entry = fs::path(folder_) / name;
    const std::string done = read_file(entry / "done").value_or("");
    const std::size_t space = done.find(' ');
    if ((done.empty() || !exists(done.substr(space + 1))) && evict(entry)) continue;
    const std::int64_t bytes = parse_number<std::int64_t>(done.substr(0, space)).value_or(0);
    std::error_code gone;
    by_last_use.emplace(fs::last_write_time(entry / "lease", gone), std::pair(entry, bytes));
    total += bytes;
  }
  for (const auto& [last_use, sized] : by_last_use) {
    if (total > most_bytes && evict(sized.first)) total -= sized.second;
  }
}

}  // namespace heddle::yarn
