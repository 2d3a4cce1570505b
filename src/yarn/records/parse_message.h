#pragma once

#include <string_view>

#include "base/error.h"

namespace heddle::yarn {

// Reads a protobuf message that came from outside, and so may be malformed.
template <class Message>
Result<Message> parse_message(std::string_view bytes) {
  Message message;
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return message;
  return invalid("a message is malformed", "use a Hadoop client of version 3");
}

}  // namespace heddle::yarn
