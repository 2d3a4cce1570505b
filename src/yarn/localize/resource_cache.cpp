#include "yarn/localize/resource_cache.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/text.h"
#include "os/files.h"
#include "os/identity.h"
#include "yarn/localize/resource_facts.h"
#include "yarn/localize/sources.h"
#include "yarn/localize/unpack.h"

// An entry is a folder. Its file "lease" is locked shared by users and exclusively by trim().
// Whoever fills it locks the folder itself, makes "content", and last writes "done": the size, and
// a path without which the entry is of no more use. Several are locked in the order of their names.

namespace heddle::yarn {
namespace {

namespace fs = std::filesystem;

// For one run of `hadoop fs`. Each holds a descriptor.
constexpr std::size_t kLargestBatch = 400;

struct WantedEntry {
  const pb::LocalResource* resource = nullptr;
  std::string anchor;  // The path in "done".
};

using WantedEntries = std::map<fs::path, WantedEntry>;

std::string anchor_of(const pb::LocalResource& resource, const std::string& application_folder) {
  if (is_file_url(resource.url())) return resource.url().file();
  return resource.modified_ms() > 0 ? "/" : application_folder;
}

std::string entry_name(const pb::LocalResource& resource, const std::string& anchor) {
  const std::string source =
      is_file_url(resource.url())
          ? anchor
          : compose("{} {} {}", resource.url().SerializeAsString(), resource.size(), anchor);
  return compose("{:016x}-{}-{}", std::hash<std::string>()(source), resource.modified_ms(),
                 static_cast<int>(resource.kind()));
}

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

// Removes all but the lease, and "done" first.
void clear_entry(const fs::path& entry) {
  std::error_code ignored;
  fs::remove(entry / "done", ignored);
  for (const std::string& part : list_folder(entry)) {
    if (part != "lease") std::ignore = remove_tree(entry / part);
  }
}

// `source` is the local resource itself, or a download that may be moved.
Result<> make_content(const pb::LocalResource& resource, const fs::path& source,
                      const fs::path& target) {
  const auto put_at = [&](const fs::path& place) {
    if (is_file_url(resource.url())) {
      fs::copy(source, place, fs::copy_options::recursive);
    } else {
      fs::rename(source, place);
    }
  };
  if (resource.kind() == pb::RESOURCE_FILE || !is_archive_name(target.native()) ||
      fs::is_directory(source)) {
    put_at(target);
    return {};
  }
  fs::create_directory(target);
  if (Result<> unpacked = unpack(source, target); !unpacked) {
    unpacked.error().place = shown_url(resource.url());
    return unpacked;
  }
  if (resource.kind() == pb::RESOURCE_PATTERN) {
    fs::remove_all(target / target.filename());  // A member of that name, which may be a link.
    put_at(target / target.filename());
  }
  return {};
}

Result<> fill(const fs::path& entry, const WantedEntry& wanted, const fs::path& downloads) {
  const pb::LocalResource& resource = *wanted.resource;
  const std::string name = file_name_of(resource.url());
  fs::path source = downloads / name;
  if (is_file_url(resource.url())) {
    source = resource.url().file();
    TRY(check_file_unchanged(resource, source));
  }
  const fs::path content = entry / "content";
  fs::create_directories(content);
  TRY(make_content(resource, source, content / name));

  std::uintmax_t bytes = 0;
  for (const fs::directory_entry& item : fs::recursive_directory_iterator(content)) {
    if (item.is_symlink()) continue;
    if (item.is_regular_file()) bytes += item.file_size();
    fs::permissions(item, fs::perms::owner_all, fs::perm_options::add);
  }
  return replace_file(entry / "done", compose("{} {}", bytes, wanted.anchor));
}

// Entries that are locked and empty, and whose sources' names differ.
struct EntryBatch {
  WantedEntries entries;
  std::vector<Fd> locks;
};

// Takes entries out of `wanted` until `most` turn out to be unfilled.
Result<EntryBatch> take_batch(WantedEntries& wanted, std::size_t most) {
  EntryBatch batch;
  std::set<std::string> names;
  for (auto next = wanted.begin(); next != wanted.end() && batch.entries.size() < most;) {
    const auto place = next++;
    const std::string name = file_name_of(place->second.resource->url());
    if (names.contains(name)) continue;
    auto taken = wanted.extract(place);
    Fd lock = TRY(open_file(taken.key(), O_RDONLY | O_DIRECTORY));
    if (::flock(lock.get(), LOCK_EX) != 0) return fail(system_error(taken.key().native(), "lock"));
    if (exists(taken.key() / "done")) continue;
    clear_entry(taken.key());  // Of what was left by one who was killed.
    names.insert(name);
    batch.locks.push_back(std::move(lock));
    batch.entries.insert(std::move(taken));
  }
  return batch;
}

Result<> fill_batch(const EntryBatch& batch, Sources& sources, const fs::path& downloads) {
  std::vector<pb::LocalResource> remote;
  for (const auto& [entry, wanted] : batch.entries) {
    if (!is_file_url(wanted.resource->url())) remote.push_back(*wanted.resource);
  }
  if (!remote.empty()) {
    fs::create_directory(downloads);
    TRY(sources.download(remote, downloads));
  }
  for (const auto& [entry, wanted] : batch.entries) TRY(fill(entry, wanted, downloads));
  return {};
}

Result<> fill_all(WantedEntries wanted, Sources& sources, std::size_t most_at_once) {
  while (!wanted.empty()) {
    const EntryBatch batch = TRY(take_batch(wanted, most_at_once));
    if (batch.entries.empty()) continue;
    // The name is new, since a `hadoop` may outlive for a moment the helper that started it.
    const fs::path downloads = batch.entries.begin()->first / ("downloads-" + random_hex(8));
    const Result<> filled = fill_batch(batch, sources, downloads);
    std::ignore = remove_tree(downloads);
    TRY(filled);
  }
  return {};
}

// False if it is in use.
bool evict(const fs::path& entry) {
  const Result<Fd> lease = open_file(entry / "lease", O_RDWR);
  if (!lease || ::flock(lease->get(), LOCK_EX | LOCK_NB) != 0) return false;
  clear_entry(entry);
  std::error_code ignored;
  fs::remove(entry / "lease", ignored);
  fs::remove(entry, ignored);
  return true;
}

}  // namespace

std::error_code remove_tree(const std::string& path) {
  std::error_code problem;
  for (fs::recursive_directory_iterator item(path, problem), end; item != end;
       item.increment(problem)) {
    if (fs::is_directory(item->symlink_status(problem))) {
      fs::permissions(*item, fs::perms::owner_all, fs::perm_options::add, problem);
    }
  }
  fs::remove_all(path, problem);
  return problem;
}

ResourceCache::ResourceCache(std::string folder) : folder_(std::move(folder)) {}

Result<std::vector<CachedResource>> ResourceCache::fetch(
    const std::vector<pb::LocalResource>& resources, Sources& sources,
    const std::string& application_folder) const {
  std::vector<CachedResource> cached;
  cached.reserve(resources.size());
  WantedEntries singly;
  WantedEntries together;
  for (const pb::LocalResource& resource : resources) {
    const std::string anchor = anchor_of(resource, application_folder);
    const fs::path entry = fs::path(folder_) / entry_name(resource, anchor);
    Fd lease = TRY(take_lease(entry));
    cached.push_back(
        {.path = entry / "content" / file_name_of(resource.url()), .lease = std::move(lease)});
    if (exists(entry / "done")) continue;
    WantedEntries& wanted = sources.needs_hadoop(resource.url()) ? together : singly;
    wanted[entry] = {.resource = &resource, .anchor = anchor};
  }
  TRY(fill_all(std::move(singly), sources, 1));
  TRY(fill_all(std::move(together), sources, kLargestBatch));
  return cached;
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
