#pragma once

// With integrity or privacy, all that follows a login travels in SASL messages of state WRAP.
// Unwrapped, they are a stream of ordinary frames, which may begin and end anywhere in a message.

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/units.h"

namespace heddle::yarn {

// The most that a frame may have, once the caller is known.
constexpr std::size_t kLongestFrame = 8 * kMiB;
// Hadoop wraps a long frame whole, whatever buffer size was agreed on. This leaves it room.
constexpr std::size_t kLongestWrappedFrame = kLongestFrame + kKiB;
// The buffer size that we ask peers to keep to, and the least that we take from them. It is Java's.
constexpr std::size_t kSaslBufferBytes = 64 * kKiB;

// What a login leaves behind to sign messages, or to encrypt them too. Messages are numbered, so
// each one that is wrapped must be sent, and in that order.
class SecurityLayer {
 public:
  virtual ~SecurityLayer() = default;

  virtual Result<std::string> wrap(std::string_view plain) = 0;
  virtual Result<std::string> unwrap(std::string_view wrapped) = 0;
};

class WrappedStream {
 public:
  // `header` is the serialized RPC header of the frames that this end sends.
  WrappedStream(std::shared_ptr<SecurityLayer> layer, std::string header)
      : layer_(std::move(layer)), header_(std::move(header)) {}

  // Frames for the wire.
  Result<std::string> wrap(std::string_view bytes);
  // Takes a frame from the wire, without its length. After an error, the stream is of no use.
  Result<> take_in(std::string_view frame);

  // Of the next frame, as soon as that much has come.
  [[nodiscard]] std::optional<std::size_t> next_length() const;
  [[nodiscard]] bool has_frame() const;
  // Without its length. There must be one.
  std::string take_frame();

  [[nodiscard]] bool is_empty() const { return unread().empty(); }
  // With the layer's buffers, which stay as long as the longest message was.
  [[nodiscard]] std::size_t held_bytes() const { return bytes_.size() + (3 * longest_message_); }

 private:
  [[nodiscard]] std::string_view unread() const { return std::string_view(bytes_).substr(read_); }

  std::shared_ptr<SecurityLayer> layer_;
  std::string header_;
  std::string bytes_;
  std::size_t read_ = 0;
  std::size_t longest_message_ = 0;
};

}  // namespace heddle::yarn
