#pragma once

#include <string_view>

#include "base/error.h"

namespace heddle::yarn {

// Refuses a message with too many parts, in one look that builds nothing. Two bytes on the wire can
// stand for an object of a hundred.
Result<> check_message_size(std::string_view bytes);

// Reads a protobuf message that came from outside, and so may be malformed.
template <class Message>
Result<Message> parse_message(std::string_view bytes) {
  TRY(check_message_size(bytes));
  Message message;
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return message;
  return invalid("a message is malformed", "use a Hadoop client of version 3");
}

}  // namespace heddle::yarn
