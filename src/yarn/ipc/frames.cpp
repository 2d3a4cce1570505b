#include "yarn/ipc/frames.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <boost/endian/conversion.hpp>

namespace heddle::yarn {

std::size_t length_in(std::string_view start_of_frame) {
  return boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(start_of_frame.data()));
}

Result<std::vector<std::string_view>> split_frame(std::string_view frame) {
  constexpr std::size_t kMostMessages = 3;  // Two headers and a request.
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(frame.data()),
                                               static_cast<int>(frame.size()));
  std::vector<std::string_view> messages;
  do {
    int length = 0;
    if (messages.size() == kMostMessages || !input.ReadVarintSizeAsInt(&length) ||
        !input.Skip(length)) {
      return invalid("a frame is malformed", "use a Hadoop client of version 3");
    }
    messages.push_back(frame.substr(static_cast<std::size_t>(input.CurrentPosition() - length),
                                    static_cast<std::size_t>(length)));
  } while (input.CurrentPosition() < std::ssize(frame));
  return messages;
}

std::string make_frame(std::initializer_list<std::string_view> messages) {
  std::string frame(kLengthBytes, '\0');
  {
    google::protobuf::io::StringOutputStream appender(&frame);
    google::protobuf::io::CodedOutputStream output(&appender);
    for (const std::string_view message : messages) {
      output.WriteVarint64(message.size());
      output.WriteRaw(message.data(), static_cast<int>(message.size()));
    }
  }
  boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(frame.data()),
                               static_cast<std::uint32_t>(frame.size() - kLengthBytes));
  return frame;
}

tl::unexpected<Error> out_of_order() {
  return invalid("a frame came out of order", "use a Hadoop client of version 3");
}

}  // namespace heddle::yarn
