#include "agent/supervisor/lease_file.h"

#include "base/text.h"
#include "os/files.h"

namespace heddle {

// In place and of one length, so that it can be renewed on a full disk. It is there twice, so
// that a reader can tell when it has seen half of a write.
Result<> write_lease(const std::string& path, const Lease& lease) {
  const Fd file = TRY(open_file(path, O_WRONLY | O_CREAT));
  const auto line = compose("{:020} {:020}", lease.until.count(), lease.length.count());
  return write_all(file.get(), line + " " + line, path);
}

Lease read_lease(const std::string& path) {
  for (int tries = 0; tries < 3; ++tries) {
    const std::string text = read_file(path).value_or("");
    const auto words = split(text, ' ');
    if (words.size() != 4 || words[0] != words[2] || words[1] != words[3]) continue;
    return {.until = Duration(parse_number<std::int64_t>(words[0]).value_or(0)),
            .length = Duration(parse_number<std::int64_t>(words[1]).value_or(0))};
  }
  return {};
}

}  // namespace heddle
