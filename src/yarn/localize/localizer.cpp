#include "yarn/localize/localizer.h"

#include <sys/file.h>
#include <sys/prctl.h>

#include <clocale>
#include <csignal>
#include <filesystem>
#include <map>
#include <set>

#include "base/text.h"
#include "os/files.h"
#include "os/folder_tree.h"
#include "os/identity.h"
#include "yarn/localize/unpack.h"
#include "yarn/node/helper.h"
#include "yarn/node/resource_facts.h"

namespace heddle::yarn {
namespace {

namespace fs = std::filesystem;

// For one run of `hadoop fs`. Each holds a descriptor.
constexpr std::size_t kLargestBatch = 400;

using WantedEntries = std::map<fs::path, const CacheEntry*>;  // By folder.

// `source` is the local resource itself, or a download that may be moved.
Result<> make_content(const pb::LocalResourceProto& resource, const fs::path& source,
                      const fs::path& target) {
  const auto put_at = [&](const fs::path& place) {
    if (is_file_url(resource.url())) {
      fs::copy(source, place, fs::copy_options::recursive);
    } else {
      fs::rename(source, place);
    }
  };
  if (resource.kind() == pb::FILE || !is_archive_name(target.native()) ||
      fs::is_directory(source)) {
    put_at(target);
    return {};
  }
  fs::create_directory(target);
  if (Result<> unpacked = unpack(source, target); !unpacked) {
    unpacked.error().place = shown_url(resource.url());
    return unpacked;
  }
  if (resource.kind() == pb::PATTERN) {
    fs::remove_all(target / target.filename());  // A member of that name, which may be a link.
    put_at(target / target.filename());
  }
  return {};
}

Result<> fill(const fs::path& entry, const CacheEntry& wanted, const fs::path& downloads) {
  const pb::LocalResourceProto& resource = *wanted.resource;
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
    // As under YARN, files are read-only, so that a container does not spoil them for later ones.
    fs::permissions(item, item.is_directory() ? fs::perms::owner_all
                                              : fs::perms::owner_read | fs::perms::owner_exec);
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
    const std::string name = file_name_of(place->second->resource->url());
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
  std::vector<pb::LocalResourceProto> remote;
  for (const auto& [entry, wanted] : batch.entries) {
    if (!is_file_url(wanted->resource->url())) remote.push_back(*wanted->resource);
  }
  if (!remote.empty()) {
    fs::create_directory(downloads);
    TRY(sources.download(remote, downloads));
  }
  for (const auto& [entry, wanted] : batch.entries) TRY(fill(entry, *wanted, downloads));
  return {};
}

Result<> fill_all(WantedEntries wanted, Sources& sources, std::size_t most_at_once) {
  while (!wanted.empty()) {
    const EntryBatch batch = TRY(take_batch(wanted, most_at_once));
    if (batch.entries.empty()) continue;
    // The name is new, since a `hadoop` may outlive for a moment the helper that started it.
    const fs::path downloads = batch.entries.begin()->first / ("downloads-" + random_hex(8));
    const Result<> filled = fill_batch(batch, sources, downloads);
    remove_owned_tree(downloads, ::geteuid());
    TRY(filled);
  }
  return {};
}

}  // namespace

Result<> fill_entries(const std::vector<CacheEntry>& entries, Sources& sources) {
  WantedEntries singly;
  WantedEntries together;
  for (const CacheEntry& entry : entries) {
    if (entry.is_filled) continue;
    (sources.needs_hadoop(entry.resource->url()) ? together : singly)[entry.folder] = &entry;
  }
  TRY(fill_all(std::move(singly), sources, 1));
  return fill_all(std::move(together), sources, kLargestBatch);
}

int run_localizer() {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);   // Others may wait for the entries that it has locked.
  std::setlocale(LC_CTYPE, "C.UTF-8");  // libarchive converts members' names to it.
  return obey_helper_order([](const pb::HelperOrder& order) -> Result<int> {
    Sources sources(order.container().sources(), order.container().context().credentials());
    TRY(fill_entries(TRY(lease_resources(order.container())), sources));
    return 0;
  });
}

}  // namespace heddle::yarn
