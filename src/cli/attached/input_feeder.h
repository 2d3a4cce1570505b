#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/error.h"
#include "cli/attached/input_source.h"
#include "client/client.h"
#include "os/fd.h"

namespace heddle {

// Sends standard input to a job's one task, on a thread of its own. One piece is under way at a
// time, and the next is looked at only when the task has read it. An attempt after the first gets
// all again, or else the job is cancelled before that has had any.
class InputFeeder : public std::enable_shared_from_this<InputFeeder> {
 public:
  // `dir` is that of --dir, and `job` is the job's path in the API.
  InputFeeder(InputSource source, std::optional<std::string> dir, std::string job);

  void start();
  // `read` is how much the attempt has read, if its node has said.
  void note_attempt_end(std::optional<std::int64_t> read, bool runs_again);
  // Call when the job has ended. It fails if the task did not get its input.
  Result<> finish(bool has_succeeded);

 private:
  Result<> feed();
  Result<> await_piece();
  Result<> send_piece(std::int64_t ends);
  Result<Json> post(const std::string& route, const Json& body);

  std::optional<std::string> dir_;
  std::string job_;
  Fd wake_;

  // These are the feeding thread's alone.
  std::optional<Client> client_;
  std::int64_t serial_ = 1;
  std::int64_t offset_ = 0;  // Of `piece_`.
  InputSource::Piece piece_;
  bool is_all_read_ = true;  // Of what has been sent.
  bool is_complete_ = false;
  std::int64_t ends_heeded_ = 0;

  std::mutex mutex_;  // For the rest.
  InputSource source_;
  bool has_offered_bytes_ = false;
  bool has_node_counted_ = false;
  std::int64_t ends_ = 0;  // Of attempts whose task runs again.
  bool is_finished_ = false;
  std::optional<Error> failure_;
};

}  // namespace heddle
