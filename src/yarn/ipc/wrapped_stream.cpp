#include "yarn/ipc/wrapped_stream.h"

#include <algorithm>

#include "yarn/ipc/frames.h"
#include "yarn/proto/rpc.pb.h"
#include "yarn/records/parse_message.h"

namespace heddle::yarn {

Result<std::string> WrappedStream::wrap(std::string_view bytes) {
  constexpr std::size_t kPiece = kSaslBufferBytes - kKiB;
  std::string frames;
  pb::RpcSaslProto message;
  message.set_state(pb::RpcSaslProto::WRAP);
  for (std::size_t start = 0; start < bytes.size(); start += kPiece) {
    message.set_token(TRY(layer_->wrap(bytes.substr(start, kPiece))));
    frames += make_frame({header_, message.SerializeAsString()});
  }
  return frames;
}

// Nothing protects the header, so nothing is read from it.
Result<> WrappedStream::take_in(std::string_view frame) {
  const std::vector<std::string_view> messages = TRY(split_frame(frame));
  const auto message = parse_message<pb::RpcSaslProto>(messages.back());
  if (messages.size() != 2 || !message || message->state() != pb::RpcSaslProto::WRAP) {
    return invalid("a frame came without the protection that was agreed on",
                   "use a Hadoop client of version 3");
  }
  longest_message_ = std::max(longest_message_, message->token().size());
  bytes_.erase(0, std::exchange(read_, 0));
  bytes_ += TRY(layer_->unwrap(message->token()));
  return {};
}

std::optional<std::size_t> WrappedStream::next_length() const {
  if (unread().size() < kLengthBytes) return std::nullopt;
  return length_in(unread());
}

bool WrappedStream::has_frame() const {
  const std::optional<std::size_t> length = next_length();
  return length && unread().size() - kLengthBytes >= *length;
}

std::string WrappedStream::take_frame() {
  ensure(has_frame(), "a whole frame has been unwrapped");
  std::string frame(unread().substr(kLengthBytes, length_in(unread())));
  read_ += kLengthBytes + frame.size();
  if (is_empty()) {
    std::string().swap(bytes_);
    read_ = 0;
  }
  return frame;
}

}  // namespace heddle::yarn
