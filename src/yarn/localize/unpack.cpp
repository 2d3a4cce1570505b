#include "yarn/localize/unpack.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/text.h"
#include "os/files.h"

namespace heddle::yarn {

bool is_archive_name(std::string_view name) {
  const std::string lower = to_lower(name);
  return std::ranges::any_of(std::array{".zip", ".jar", ".tar", ".tar.gz", ".tgz"},
                             [&](const char* suffix) { return lower.ends_with(suffix); });
}

Result<> unpack(const std::string& file, const std::string& folder) {
  constexpr int kFlags = ARCHIVE_EXTRACT_SECURE_NODOTDOT | ARCHIVE_EXTRACT_SECURE_NOABSOLUTEPATHS |
                         ARCHIVE_EXTRACT_SECURE_SYMLINKS | ARCHIVE_EXTRACT_TIME;
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  const auto problem = [&](const std::string& what) {
    const char* const reason = archive_error_string(reader.get());
    return fail(
        {.place = printable(file),
         .cause = compose("cannot unpack {}: {}", what, printable(reason == nullptr ? "" : reason)),
         .remedy = "check the archive and the disk; members must stay inside their folder"});
  };
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_format_tar(reader.get());
  archive_read_support_format_zip(reader.get());
  if (archive_read_open_filename(reader.get(), file.c_str(), 1U << 20U) != ARCHIVE_OK) {
    return problem("it");
  }
  if (::chdir(folder.c_str()) != 0) return fail(system_error(folder, "enter"));

  while (true) {
    archive_entry* member = nullptr;
    const int status = archive_read_next_header(reader.get(), &member);
    if (status == ARCHIVE_EOF) return {};
    if (status < ARCHIVE_WARN) return problem("it");
    const char* const name = archive_entry_pathname(member);
    if (archive_read_extract(reader.get(), member, kFlags) != ARCHIVE_OK) {
      return problem(quote(name == nullptr ? "" : name));
    }
  }
}

}  // namespace heddle::yarn
