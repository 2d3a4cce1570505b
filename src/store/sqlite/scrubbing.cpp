#include "store/sqlite/scrubbing.h"

#include <fcntl.h>
#include <unistd.h>

#include <string>

#include "base/text.h"
#include "base/units.h"
#include "os/files.h"

namespace heddle {
namespace {

// From SQLite's file format.
constexpr std::int64_t kWalHeaderBytes = 32;
constexpr std::int64_t kFrameHeaderBytes = 24;
constexpr std::size_t kScrubbedAtOnce = 64 * kKiB;

// Copies the log into the database, and returns how many frames it has.
Result<std::int64_t> run_checkpoint(Sqlite& database) {
  std::int64_t frames = 0;
  TRY(database.run("PRAGMA wal_checkpoint", {}, [&](const Sqlite::Row& row) -> Result<> {
    frames = row.integer(1);
    return {};
  }));
  return frames;
}

// Frames lie one after another, so none follows a stretch that is blank already.
Result<> blank_from(const std::string& path, std::int64_t offset) {
  const Fd file = TRY(open_file(path, O_RDWR));
  for (;; offset += std::int64_t{kScrubbedAtOnce}) {
    const std::string found = read_at(file, offset, kScrubbedAtOnce);
    const std::string blank(found.size(), '\0');
    if (found == blank) break;
    if (::pwrite(file.get(), blank.data(), blank.size(), offset) != std::ssize(blank)) {
      return fail(system_error(path, "overwrite old pages"));
    }
  }
  if (::fdatasync(file.get()) != 0) return fail(system_error(path, "overwrite old pages"));
  return {};
}

}  // namespace

Result<bool> scrub_write_ahead_log(Sqlite& database) {
  TRY(run_checkpoint(database));
  // The first write after a whole checkpoint starts the log anew. This one changes nothing.
  const std::int64_t version = TRY(database.read_integer("PRAGMA user_version"));
  TRY(database.run_script(compose("PRAGMA user_version = {}", version)));
  if (TRY(run_checkpoint(database)) != 1) return false;
  const std::int64_t page_bytes = TRY(database.read_integer("PRAGMA page_size"));
  TRY(blank_from(database.path() + "-wal", kWalHeaderBytes + kFrameHeaderBytes + page_bytes));
  return true;
}

}  // namespace heddle
