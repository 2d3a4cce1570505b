#include "cli/attached/input_source.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>

#include "base/units.h"
#include "os/files.h"

namespace heddle {
namespace {

constexpr std::size_t kInputPieceBytes = 256 * kKiB;
constexpr std::int64_t kMostKeptInput = 64 * kMiB;

tl::unexpected<Error> unreadable_input() { return fail(system_error("standard input", "read")); }

int input_events() {
  pollfd watched{.fd = STDIN_FILENO, .events = POLLIN | POLLRDHUP};
  return ::poll(&watched, 1, 0) > 0 ? watched.revents : 0;
}

bool is_hang_up(int events) { return (events & (POLLHUP | POLLRDHUP)) != 0; }

std::int64_t unread_input() {
  int bytes = 0;
  ::ioctl(STDIN_FILENO, FIONREAD, &bytes);
  return bytes;
}

bool is_in_background() {
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

}  // namespace

std::optional<InputSource> InputSource::find() {
  struct stat facts{};
  if (::fstat(STDIN_FILENO, &facts) != 0 || S_ISDIR(facts.st_mode) ||
      (::fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_WRONLY) {
    return std::nullopt;
  }
  InputSource source;
  if (S_ISREG(facts.st_mode) || S_ISBLK(facts.st_mode)) {
    source.file_start_ = ::lseek(STDIN_FILENO, 0, SEEK_CUR);
    char first = 0;
    if (::pread(STDIN_FILENO, &first, 1, source.file_start_) == 0) return std::nullopt;
  } else if (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode)) {
    source.kind_ = S_ISFIFO(facts.st_mode) ? Kind::kPipe : Kind::kSocket;
    if (is_hang_up(input_events()) && unread_input() == 0) return std::nullopt;
  } else {
    const bool is_null_device = facts.st_rdev == makedev(1, 3);
    if (is_null_device || is_in_background()) return std::nullopt;
    source.kind_ = ::isatty(STDIN_FILENO) == 1 ? Kind::kTerminal : Kind::kDevice;
  }
  return source;
}

Result<std::optional<InputSource::Piece>> InputSource::look(std::int64_t offset) {
  if (kind_ == Kind::kFile) return look_in_file(offset);
  if (offset < taken_) {
    return Piece{.bytes =
                     kept_.substr(static_cast<std::size_t>(offset - kept_from_), kInputPieceBytes)};
  }
  if (has_ended_) return Piece{.is_last = true};
  if (offset > taken_) {
    return fail({.place = "standard input",
                 .cause = "another program has read from it too",
                 .remedy = "give this command an input of its own"});
  }
  return look_ahead();
}

Result<std::optional<InputSource::Piece>> InputSource::look_in_file(std::int64_t offset) const {
  std::string bytes(kInputPieceBytes, '\0');
  const ssize_t got = ::pread(STDIN_FILENO, bytes.data(), bytes.size(), file_start_ + offset);
  if (got < 0) return unreadable_input();
  bytes.resize(static_cast<std::size_t>(got));
  char next = 0;
  return Piece{.bytes = std::move(bytes),
               .is_last = ::pread(STDIN_FILENO, &next, 1, file_start_ + offset + got) == 0};
}

// Each read below follows a check that there are bytes to read, so none blocks.
// NOLINTBEGIN(clang-analyzer-unix.BlockInCriticalSection)
Result<std::optional<InputSource::Piece>> InputSource::look_ahead() {
  const int events = input_events();
  if (events == 0 || (is_terminal() && is_in_background())) return std::nullopt;
  std::string bytes(kInputPieceBytes, '\0');
  ssize_t got = 0;
  if (kind_ == Kind::kPipe) {
    got = copy_from_pipe(bytes);
  } else if (kind_ == Kind::kSocket) {
    got = ::recv(STDIN_FILENO, bytes.data(), bytes.size(), MSG_PEEK | MSG_DONTWAIT);
  } else {
    got = ::read(STDIN_FILENO, bytes.data(), bytes.size());
  }
  if (got < 0 && (errno == EAGAIN || errno == EINTR || (is_terminal() && is_in_background()))) {
    return std::nullopt;
  }
  if (got < 0) return unreadable_input();
  bytes.resize(static_cast<std::size_t>(got));
  has_ended_ = got == 0;
  if (kind_ == Kind::kPipe || kind_ == Kind::kSocket) {
    return Piece{.bytes = std::move(bytes),
                 .is_last = has_ended_ || (is_hang_up(events) && unread_input() == got)};
  }
  kept_ += bytes;
  taken_ += got;
  return Piece{.bytes = std::move(bytes), .is_last = has_ended_};
}

ssize_t InputSource::copy_from_pipe(std::string& bytes) {
  if (!copy_read_) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return -1;
    copy_read_ = Fd(ends[0]);
    copy_write_ = Fd(ends[1]);
  }
  // A piece is at most what the pipe holds, and each costs a round trip.
  if (taken_ > 0 && ::fcntl(copy_read_.get(), F_GETPIPE_SZ) < std::ssize(bytes)) {
    for (const int pipe : {copy_read_.get(), STDIN_FILENO}) {
      if (::fcntl(pipe, F_GETPIPE_SZ) < std::ssize(bytes)) {
        ::fcntl(pipe, F_SETPIPE_SZ, bytes.size());
      }
    }
  }
  const ssize_t copied = ::tee(STDIN_FILENO, copy_write_.get(), bytes.size(), SPLICE_F_NONBLOCK);
  if (copied <= 0) return copied;
  // A pipe in packet mode takes several reads.
  for (ssize_t done = 0; done < copied;) {
    const ssize_t got =
        ::read(copy_read_.get(), bytes.data() + done, static_cast<std::size_t>(copied - done));
    if (got <= 0) return -1;
    done += got;
  }
  return copied;
}

void InputSource::use_up(std::int64_t offset) {
  if (kind_ == Kind::kFile) {
    if (offset > taken_) ::lseek(STDIN_FILENO, file_start_ + offset, SEEK_SET);
    taken_ = std::max(taken_, offset);
    return;
  }
  while (taken_ < offset && unread_input() > 0) {
    std::string bytes(std::min(static_cast<std::size_t>(offset - taken_), kInputPieceBytes), '\0');
    const ssize_t got = ::read(STDIN_FILENO, bytes.data(), bytes.size());
    if (got <= 0) break;
    kept_.append(bytes, 0, static_cast<std::size_t>(got));
    taken_ += got;
  }
  if (const std::int64_t done = std::min(offset, taken_);
      done > std::max(kMostKeptInput, kept_from_)) {
    kept_ = kept_.substr(static_cast<std::size_t>(done - kept_from_));
    kept_from_ = done;
  }
}
// NOLINTEND(clang-analyzer-unix.BlockInCriticalSection)

}  // namespace heddle
