#include "agent/supervisor/input_pump.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdlib>

#include "agent/supervisor/stream_socket.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "os/files.h"
#include "os/process_table.h"

namespace heddle {
namespace {

constexpr Duration kAnswerInputWithin{2000};
constexpr Duration kLongestInputPause{100};
// A client that sends on while the task does not read gets no more room than this.
constexpr std::size_t kMostWaitingInput = kMiB;

// A thread's `syscall` file has the number of the call that it is blocked in, and the arguments.
bool is_blocked_reading(const std::string& thread, const struct stat& pipe) {
  const std::string call = read_file(thread + "/syscall").value_or("");
  const auto words = split(call, ' ');
  const long number = words.size() < 2 ? -1 : parse_number<long>(words[0]).value_or(-1);
  if (number != SYS_read && number != SYS_readv && number != SYS_splice) return false;
  const long descriptor = std::strtol(std::string(words[1]).c_str(), nullptr, 16);
  struct stat file{};
  return ::stat(compose("{}/fd/{}", thread, descriptor).c_str(), &file) == 0 &&
         file.st_dev == pipe.st_dev && file.st_ino == pipe.st_ino;
}

// A pipe does not tell its writer that somebody waits for it.
bool is_awaited_by_task(const Fd& pipe) {
  struct stat facts{};
  ::fstat(pipe.get(), &facts);
  for (const pid_t pid : ProcessTree().descendants_of(::getpid())) {
    const std::string threads = compose("/proc/{}/task/", pid);
    for (const std::string& thread : list_folder(threads)) {
      if (is_blocked_reading(threads + thread, facts)) return true;
    }
  }
  return false;
}

}  // namespace

Fd renumber_from(int lowest, Fd file) {
  Fd moved(::fcntl(file.get(), F_DUPFD_CLOEXEC, lowest));
  return moved ? std::move(moved) : std::move(file);
}

InputPump::InputPump(Fd writing_end, Fd reading_end)
    : writing_end_(renumber_from(kLowestInputFd, std::move(writing_end))),
      reading_end_(std::move(reading_end)) {
  ::fcntl(writing_end_.get(), F_SETFL, O_NONBLOCK);
}

void InputPump::take(const InputPiece& piece, Fd connection) {
  const std::int64_t repeated = received_ - piece.offset;
  if (!is_complete_ && repeated >= 0 && repeated <= std::ssize(piece.bytes) &&
      waiting_.size() < kMostWaitingInput) {
    waiting_.append(piece.bytes, static_cast<std::size_t>(repeated));
    received_ = piece.offset + std::ssize(piece.bytes);
    is_complete_ = piece.is_last;
  }
  caller_ = std::move(connection);
  called_at_ = Clock::now();
}

void InputPump::move_available() {
  if (!waiting_.empty()) {
    const ssize_t put = ::write(writing_end_.get(), waiting_.data(), waiting_.size());
    if (put > 0) waiting_.erase(0, static_cast<std::size_t>(put));
  }
  if (is_complete_ && waiting_.empty()) writing_end_.close();
  if (!caller_) return;
  const InputProgress now = progress();
  if (now.is_complete || now.read == now.received ||
      Clock::now() >= called_at_ + kAnswerInputWithin) {
    StreamSocket::answer(caller_, now);
    caller_.close();
  }
}

pollfd InputPump::watched() const {
  return {.fd = waiting_.empty() ? -1 : writing_end_.get(), .events = POLLOUT};
}

// No event says that a pipe has become empty. The longer that takes, the rarer are the looks.
InputPump::Clock::time_point InputPump::next_look() const {
  if (!caller_) return Clock::time_point::max();
  const Clock::time_point now = Clock::now();
  return now + std::clamp<Clock::duration>((now - called_at_) / 4, Duration(1), kLongestInputPause);
}

InputProgress InputPump::progress() const {
  int in_pipe = 0;
  ::ioctl(reading_end_.get(), FIONREAD, &in_pipe);
  // The task may have written to its own input.
  return {.received = received_,
          .read = std::max<std::int64_t>(received_ - std::ssize(waiting_) - in_pipe, 0),
          .is_complete = is_complete_};
}

bool InputPump::is_starved() const {
  if (is_complete_ || progress().read < received_) return false;
  return is_awaited_by_task(reading_end_);
}

}  // namespace heddle
