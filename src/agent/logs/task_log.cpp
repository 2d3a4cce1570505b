#include "agent/logs/task_log.h"

#include <algorithm>
#include <cstdio>
#include <optional>

#include "base/text.h"
#include "os/files.h"

namespace heddle {
namespace {

constexpr std::string_view kMagic = "heddle-log-1 ";
constexpr std::size_t kOffsetDigits = 18;
constexpr std::int64_t kHeaderBytes = kMagic.size() + kOffsetDigits + 1;

struct LogFile {
  Fd file;
  std::int64_t start = 0;
};

std::optional<LogFile> open_log_file(const std::string& path) {
  Result<Fd> file = open_file(path, O_RDONLY);
  if (!file) return std::nullopt;
  const std::string header = read_at(*file, 0, kHeaderBytes);
  if (!header.starts_with(kMagic)) return std::nullopt;
  const auto start = parse_number<std::int64_t>(header.substr(kMagic.size(), kOffsetDigits));
  if (!start) return std::nullopt;
  return LogFile{.file = *std::move(file), .start = *start};
}

LogPiece read_from(const LogFile& log, std::int64_t offset, std::int64_t most) {
  offset = std::max(offset, log.start);
  const std::int64_t skip = offset - log.start;
  const std::int64_t held = ::lseek(log.file.get(), 0, SEEK_END) - kHeaderBytes;
  if (skip >= held) return {.offset = offset};
  const auto length = static_cast<std::size_t>(std::min(most, held - skip));
  return {.offset = offset, .bytes = read_at(log.file, kHeaderBytes + skip, length)};
}

}  // namespace

std::string log_path(std::string_view stem, Stream stream) {
  return compose("{}.{}", stem, name_of(stream));
}

LogWriter::LogWriter(std::string path, std::int64_t max_bytes)
    : path_(std::move(path)), bytes_per_file_((max_bytes / 2) - kHeaderBytes) {}

void LogWriter::append(std::string_view bytes) {
  while (!bytes.empty() && (room_ > 0 || start_file())) {
    const ssize_t put =
        ::write(file_.get(), bytes.data(), std::min(bytes.size(), static_cast<std::size_t>(room_)));
    if (put <= 0) break;
    bytes.remove_prefix(static_cast<std::size_t>(put));
    room_ -= put;
    offset_ += put;
  }
  lost_bytes_ += std::ssize(bytes);
}

Result<> LogWriter::start_file() {
  if (file_) {
    // Renaming over a file would make ext4 write this one out first.
    const std::string old = path_ + ".old";
    ::unlink(old.c_str());
    if (std::rename(path_.c_str(), old.c_str()) != 0) ::unlink(path_.c_str());
    file_.close();
  }
  TRY(make_folder(parent_of(path_), 0700));
  Fd file = TRY(open_file(path_, O_WRONLY | O_CREAT | O_TRUNC));
  TRY(write_all(file.get(), compose("{}{:0{}}\n", kMagic, offset_, kOffsetDigits), path_));
  file_ = std::move(file);
  room_ = bytes_per_file_;
  return {};
}

LogPiece read_log(const std::string& path, std::int64_t offset, std::int64_t most) {
  // The newer file is opened first, so that a rotation between the two opens skips nothing.
  const std::optional<LogFile> current = open_log_file(path);
  if (!current || offset < current->start) {
    if (const std::optional<LogFile> old = open_log_file(path + ".old")) {
      LogPiece piece = read_from(*old, offset, most);
      if (!piece.bytes.empty()) return piece;
    }
  }
  return current ? read_from(*current, offset, most) : LogPiece{.offset = offset};
}

std::string read_log_tail(const std::string& path, std::int64_t most) {
  const std::optional<LogFile> log = open_log_file(path);
  if (!log) return "";
  const std::int64_t end = log->start + ::lseek(log->file.get(), 0, SEEK_END) - kHeaderBytes;
  return read_from(*log, end - most, most).bytes;
}

}  // namespace heddle
