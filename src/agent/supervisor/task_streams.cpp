#include "agent/supervisor/task_streams.h"

#include "base/units.h"

namespace heddle {

OutputPump::OutputPump(Fd pipe, const TaskOrder& order, Stream stream)
    : pipe_(std::move(pipe)), log_(log_path(order.log_stem, stream), order.max_log_bytes) {}

// The bound is the most that a pipe can hold.
void OutputPump::move_available() {
  static std::array<char, 64 * kKiB> block;
  for (std::int64_t moved = 0; pipe_ && moved <= kMiB;) {
    const ssize_t got = ::read(pipe_.get(), block.data(), block.size());
    if (got == 0) pipe_.close();
    if (got <= 0) return;
    log_.append({block.data(), static_cast<std::size_t>(got)});
    moved += got;
  }
}

TaskStreams::TaskStreams(const TaskOrder& order, TaskProcess& process)
    : out_(std::move(process.out), order, Stream::kStdout),
      err_(std::move(process.err), order, Stream::kStderr) {}

std::array<pollfd, 2> TaskStreams::watched() const {
  return {{{.fd = out_.fd(), .events = POLLIN}, {.fd = err_.fd(), .events = POLLIN}}};
}

void TaskStreams::move_available() {
  out_.move_available();
  err_.move_available();
}

void TaskStreams::finish(Outcome& outcome) {
  if (const std::int64_t lost = out_.lost_bytes() + err_.lost_bytes(); lost > 0) {
    outcome.note += format_size(lost) + " of its output was lost, since the disk took no more";
  }
}

}  // namespace heddle
