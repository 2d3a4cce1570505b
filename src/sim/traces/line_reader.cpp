#include "sim/traces/line_reader.h"

#include <zlib.h>

#include <memory>

#include "base/text.h"
#include "os/files.h"

namespace heddle::sim {
namespace {

constexpr unsigned kChunkBytes = 64 * 1024;
constexpr std::size_t kLongestLine = std::size_t{1024} * 1024;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Returns false at the end of the file.
Result<bool> append_chunk(gzFile file, std::string& text) {
  const std::size_t had = text.size();
  text.resize(had + kChunkBytes);
  const int got = ::gzread(file, &text[had], kChunkBytes);
  int problem = Z_OK;
  ::gzerror(file, &problem);
  if (problem == Z_ERRNO) return fail(system_error("", "read it"));
  if (problem != Z_OK) {
    return invalid("the compressed data is damaged or cut short", "copy or download it again");
  }
  text.resize(had + static_cast<std::size_t>(got));
  if (text.find('\0', had) != std::string::npos) {
    return invalid("the file is not plain or gzipped UTF-8 text",
                   "unpack it, or save it with the encoding UTF-8");
  }
  return got > 0;
}

}  // namespace

Result<> read_lines(const std::string& path,
                    const std::function<Result<>(std::string_view)>& take) {
  Fd opened = TRY(open_file(path, O_RDONLY));
  const std::unique_ptr<gzFile_s, decltype(&::gzclose)> file(::gzdopen(opened.release(), "rb"),
                                                             &::gzclose);
  ensure(file != nullptr, "zlib has memory for a file");
  const auto fail_at = [&](std::string_view line, Error error) {
    error.place = printable(path).append(line);
    return fail(std::move(error));
  };

  std::string text;
  std::int64_t number = 1;
  for (bool more = true; more;) {
    const Result<bool> appended = append_chunk(file.get(), text);
    if (!appended) return fail_at("", appended.error());
    more = *appended;
    if (!more) text += '\n';
    std::size_t begin = number == 1 && text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    for (std::size_t end = 0; (end = text.find('\n', begin)) != std::string::npos; ++number) {
      const std::string_view line = std::string_view(text).substr(begin, end - begin);
      begin = end + 1;
      if (trim(line).empty()) continue;
      Result<> taken = take(line.substr(0, line.find_last_not_of('\r') + 1));
      if (taken) continue;
      taken.error().cause = compose("line {} {}", number, taken.error().cause);
      return fail_at(compose(":{}", number), taken.error());
    }
    text.erase(0, begin);
    if (text.size() > kLongestLine) {
      return fail_at(compose(":{}", number),
                     {.cause = compose("line {} is longer than the limit of 1 MiB", number),
                      .remedy = "give a trace with one job on each line"});
    }
  }
  return {};
}

}  // namespace heddle::sim
