#include "agent/supervisor/task_streams.h"

#include <algorithm>
#include <array>

#include "base/units.h"

namespace heddle {
namespace {

// The manager says every few seconds whether the client is there. Without any word, as when no
// daemon runs, the task goes on after this long. That is longer than a client waits for a daemon.
constexpr Duration kHoldWithoutWordFor = std::chrono::minutes(1);
constexpr Duration kDrainFor{2000};
// More than a few pipes hold, so whatever writes this much is not merely passing output on.
constexpr std::int64_t kMostDrainedBytes = 4 * kMiB;

}  // namespace

OutputPump::OutputPump(Fd pipe, const TaskOrder& order, Stream stream)
    : pipe_(std::move(pipe)),
      log_(log_path(order.log_stem, stream), order.max_log_bytes, order.streams.mark) {}

// The bound is the most that a pipe can hold.
void OutputPump::move_available(bool waits_for_reader) {
  static std::array<char, 64 * kKiB> block;
  if (is_held()) put(std::exchange(held_, {}), waits_for_reader);
  for (std::int64_t moved = 0; pipe_ && !is_held() && moved <= kMiB;) {
    const ssize_t got = ::read(pipe_.get(), block.data(), block.size());
    if (got == 0) pipe_.close();
    if (got <= 0) return;
    put({block.data(), static_cast<std::size_t>(got)}, waits_for_reader);
    moved += got;
  }
}

void OutputPump::put(std::string_view bytes, bool waits_for_reader) {
  if (waits_for_reader) {
    held_ = log_.append_for_reader(bytes, read_up_to_);
  } else {
    log_.append(bytes);
  }
}

void OutputPump::note_read(std::int64_t offset) { read_up_to_ = std::max(read_up_to_, offset); }

pollfd OutputPump::watched() const {
  return {.fd = is_held() ? -1 : pipe_.get(), .events = POLLIN};
}

TaskStreams::TaskStreams(const TaskOrder& order, TaskProcess& process)
    : order_(order.streams),
      out_(std::move(process.out), order, Stream::kStdout),
      err_(std::move(process.err), order, Stream::kStderr),
      may_hold_(!order_.socket.empty()) {
  if (!order_.takes_input) return;
  in_.emplace(std::move(process.in), std::move(process.in_reader));
  listen();
  is_input_cut_off_ = !socket_;
}

void TaskStreams::listen() {
  if (socket_ || socket_failure_) return;
  Result<StreamSocket> socket = StreamSocket::listen(order_.socket);
  if (socket) {
    socket_ = *std::move(socket);
    heard_at_ = Clock::now();
  } else {
    socket_failure_ = socket.error();
    may_hold_ = false;
  }
}

std::vector<pollfd> TaskStreams::watched() const {
  std::vector<pollfd> watched{out_.watched(), err_.watched()};
  if (in_) watched.push_back(in_->watched());
  if (socket_) socket_->add_watches(watched);
  return watched;
}

TaskStreams::Clock::time_point TaskStreams::next_look() const {
  Clock::time_point next = in_ ? in_->next_look() : Clock::time_point::max();
  if (is_held() && heard_at_) next = std::min(next, *heard_at_ + kHoldWithoutWordFor);
  if (drain_until_ && !is_drain_over_) next = std::min(next, *drain_until_);
  return next;
}

void TaskStreams::move_available() {
  const bool was_held = is_held();
  take_calls();
  move_output();
  if (in_) in_->move_available();
  advance_drain(was_held);
}

void TaskStreams::take_calls() {
  if (!socket_) return;
  for (auto& [call, connection] : socket_->take_calls()) {
    heard_at_ = Clock::now();
    has_client_gone_ = !call.is_attached;
    out_.note_read(call.stdout_read);
    err_.note_read(call.stderr_read);
    if (call.input && in_) in_->take(*call.input, std::move(connection));
    // That news is repeated each second.
    if (has_client_gone_ && in_ && !drain_until_ && in_->is_starved()) is_input_cut_off_ = true;
  }
}

void TaskStreams::move_output() {
  const bool is_silent = heard_at_ && Clock::now() >= *heard_at_ + kHoldWithoutWordFor;
  for (OutputPump* const pump : {&out_, &err_}) {
    pump->move_available(may_hold_ && !has_client_gone_ && !is_silent);
    // Most tasks write too little ever to wait, and are spared the socket.
    if (!may_hold_ || (!pump->is_held() && !pump->log().has_older_file())) continue;
    listen();
    if (!may_hold_) pump->move_available(/*waits_for_reader=*/false);
  }
}

void TaskStreams::stop_holding() {
  may_hold_ = false;
  move_output();
}

std::int64_t TaskStreams::output_bytes() const { return out_.log().length() + err_.log().length(); }

void TaskStreams::begin_drain() {
  drain_until_ = Clock::now() + kDrainFor;
  bytes_before_drain_ = output_bytes();
}

// What is waiting for a slow client cannot be blamed for the time that takes.
void TaskStreams::advance_drain(bool was_held) {
  if (!drain_until_ || is_drain_over_) return;
  if ((was_held || is_held()) && output_bytes() - bytes_before_drain_ < kMostDrainedBytes) {
    drain_until_ = Clock::now() + kDrainFor;
  }
  is_drain_over_ = Clock::now() >= *drain_until_;
}

void TaskStreams::finish(Outcome& outcome) {
  outcome.streams = {.stdout_bytes = out_.log().length(),
                     .stderr_bytes = err_.log().length(),
                     .input_bytes = in_ ? in_->progress().read : 0};
  const auto add_note = [&](const std::string& note) {
    outcome.note += (outcome.note.empty() ? "" : "; ") + note;
  };
  if (is_input_cut_off_ && socket_failure_) {
    outcome.interrupted = true;
    add_note("its node cannot pass it input: " + describe(*socket_failure_));
  } else if (is_input_cut_off_) {
    outcome.is_input_cut_off = true;
    add_note("it needs more input, but the client that was sending that has gone");
  }
  if (const std::int64_t lost = out_.log().lost_bytes() + err_.log().lost_bytes(); lost > 0) {
    add_note(format_size(lost) + " of its output was lost, since the disk took no more");
  }
}

}  // namespace heddle
