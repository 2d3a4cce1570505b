#include "agent/supervisor/stream_relay.h"

#include <memory>

#include "agent/supervisor/stream_socket.h"
#include "base/text.h"
#include "os/files.h"

namespace heddle {
namespace {

// A supervisor that listens answers sooner than this.
constexpr Duration kInputAnswerLimit = std::chrono::seconds(5);
constexpr Duration kLongestRedial{256};

class InputCall {
 public:
  InputCall(EventLoop& loop, std::string path, InputPiece piece, StreamRelay::InputAnswer answer)
      : loop_(loop),
        path_(std::move(path)),
        call_{.input = std::move(piece)},
        answer_(std::move(answer)) {
    dial(Duration(1));
  }

 private:
  // The first piece often comes before the supervisor has started.
  void dial(Duration pause) {
    Result<Fd> connection = call_streams(path_, call_);
    if (connection) {
      connection_ = *std::move(connection);
      answered_ = loop_.on_readable(connection_.get(),
                                    [this] { conclude(take_stream_answer(connection_)); });
      timer_ = loop_.after(kInputAnswerLimit, [this] { conclude(std::nullopt); });
    } else if (pause <= kLongestRedial) {
      timer_ = loop_.after(pause, [this, pause] { dial(pause * 2); });
    } else {
      timer_ = loop_.after(Duration::zero(), [this] { conclude(std::nullopt); });
    }
  }

  // The answer may drop this object.
  void conclude(std::optional<InputProgress> progress) {
    const StreamRelay::InputAnswer answer = std::move(answer_);
    answered_.reset();
    timer_.reset();
    answer(progress);
  }

  EventLoop& loop_;
  std::string path_;
  StreamCall call_;
  StreamRelay::InputAnswer answer_;
  Fd connection_;
  Subscription answered_;
  Subscription timer_;
};

void tell_if_listening(const std::string& path, const StreamCall& call) {
  if (exists(path)) std::ignore = call_streams(path, call);
}

}  // namespace

std::string StreamRelay::socket_of(AttemptId id) const {
  return compose("{}/{}.sock", folder_, to_string(id));
}

void StreamRelay::tell_read(const LogAsk& ask) const {
  for (const LogWant& want : ask.wants) {
    tell_if_listening(socket_of(want.attempt),
                      {.stdout_read = want.stdout_offset, .stderr_read = want.stderr_offset});
  }
}

void StreamRelay::tell_attachment(AttemptId id, bool is_attached) const {
  tell_if_listening(socket_of(id), {.is_attached = is_attached});
}

Subscription StreamRelay::pass_input(const InputPiece& piece, InputAnswer answer) const {
  return std::make_shared<InputCall>(loop_, socket_of(piece.attempt), piece, std::move(answer));
}

}  // namespace heddle
