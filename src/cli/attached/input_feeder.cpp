#include "cli/attached/input_feeder.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/base64.h"
#include "os/process.h"

namespace heddle {
namespace {

constexpr Duration kFeedAgainAfter{100};
// A pager in the same pipeline reads its keys from the same terminal, and takes them sooner.
constexpr Duration kLeaveKeysFor{50};

// The thread that prints gives up if the daemon stays away.
bool may_pass(const Error& error) {
  return error.code == ErrorCode::kUnavailable || error.code == ErrorCode::kSystem;
}

}  // namespace

InputFeeder::InputFeeder(InputSource source, std::optional<std::string> dir, std::string job)
    : dir_(std::move(dir)),
      job_(std::move(job)),
      wake_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      source_(std::move(source)) {}

void InputFeeder::start() {
  const SignalBlock block;  // With SIGTTIN blocked, a read in the background stops nothing.
  std::thread([self = shared_from_this()] {
    const Result<> fed = self->feed();
    if (fed) return;
    {
      const std::scoped_lock lock(self->mutex_);
      self->failure_ = fed.error();
    }
    while (true) {
      const Result<Json> cancelled = self->post("/cancel", {{"now", true}});
      if (cancelled || !may_pass(cancelled.error())) return;
      std::this_thread::sleep_for(kFeedAgainAfter);
    }
  }).detach();
}

void InputFeeder::note_attempt_end(std::optional<std::int64_t> read, bool runs_again) {
  const std::scoped_lock lock(mutex_);
  if (!runs_again) {
    has_node_counted_ = read.has_value();
    is_finished_ = true;
    source_.use_up(read.value_or(0));
  } else {
    ++ends_;
    ::eventfd_write(wake_.get(), 1);
  }
}

Result<> InputFeeder::finish(bool has_succeeded) {
  const std::scoped_lock lock(mutex_);
  is_finished_ = true;
  if (failure_) return fail(*failure_);
  if (has_succeeded && has_offered_bytes_ && !has_node_counted_) {
    return fail({.place = "standard input",
                 .cause = "the task's node did not pass it on",
                 .remedy = "upgrade the agent there"});
  }
  return {};
}

Result<> InputFeeder::feed() try {
  while (true) {
    if (is_all_read_ && piece_.bytes.empty() && !piece_.is_last) TRY(await_piece());
    std::unique_lock lock(mutex_);
    if (is_finished_) return {};
    const std::int64_t ends = ends_;
    lock.unlock();
    TRY(send_piece(ends));
  }
} catch (const std::exception& problem) {
  return invalid(std::string("an answer about input is malformed: ") + problem.what(),
                 "check that the daemon is of this version");
}

// It returns with no piece when the daemon should be asked which attempt runs.
Result<> InputFeeder::await_piece() {
  for (bool is_first = true;; is_first = false) {
    std::array<pollfd, 2> watched{{{.fd = wake_.get(), .events = POLLIN},
                                   {.fd = is_complete_ ? -1 : STDIN_FILENO, .events = POLLIN}}};
    {
      const std::scoped_lock lock(mutex_);
      if (is_finished_ || ends_heeded_ < ends_) return {};
      if (!is_complete_) {
        if (std::optional<InputSource::Piece> piece = TRY(source_.look(offset_))) {
          piece_ = *std::move(piece);
          has_offered_bytes_ = has_offered_bytes_ || !piece_.bytes.empty();
          return {};
        }
      }
    }
    if (!is_first) std::this_thread::sleep_for(kFeedAgainAfter);  // Ready, but not for us.
    ::poll(watched.data(), watched.size(), -1);
    if (eventfd_t count = 0; watched[0].revents != 0) ::eventfd_read(wake_.get(), &count);
    if (source_.is_terminal()) std::this_thread::sleep_for(kLeaveKeysFor);
  }
}

// `ends` is how many attempts had ended before it was sent.
Result<> InputFeeder::send_piece(std::int64_t ends) {
  const Result<Json> answer = post("/input", {{"serial", serial_},
                                              {"offset", offset_},
                                              {"data", to_base64(piece_.bytes)},
                                              {"last", piece_.is_last}});
  if (!answer && !may_pass(answer.error())) return fail(answer.error());
  const bool is_another =
      answer && answer->at("serial").is_number() && answer->at("serial") != serial_;
  if (!is_another && (!answer || answer->at("progress").is_null())) {
    std::this_thread::sleep_for(kFeedAgainAfter);
    return {};
  }
  const std::scoped_lock lock(mutex_);
  if (is_finished_) return {};
  ends_heeded_ = ends;
  if (is_another) {
    if (!source_.can_start_over()) {
      return fail({.place = "standard input",
                   .cause = "the task must run again, but it has read more than is kept of a "
                            "stream, so the job was cancelled",
                   .remedy = "redirect the input from a file, which can be read again"});
    }
    serial_ = answer->at("serial");
    offset_ = 0;
    piece_ = {};
    is_all_read_ = true;
    is_complete_ = false;
    return {};
  }
  const Json& progress = answer->at("progress");
  source_.use_up(progress.at("read"));
  is_complete_ = progress.at("complete");
  if (progress.at("received") == offset_ + std::ssize(piece_.bytes)) {
    offset_ = progress.at("received");
    piece_ = {};
  }
  is_all_read_ = is_complete_ || progress.at("read") == progress.at("received");
  return {};
}

Result<Json> InputFeeder::post(const std::string& route, const Json& body) {
  if (!client_) client_ = TRY(Client::connect(dir_));
  return client_->send("POST", job_ + route, body);
}

}  // namespace heddle
