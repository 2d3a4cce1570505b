#include "yarn/records/parse_message.h"

#include <google/protobuf/io/coded_stream.h>

#include <cstdint>

#include "base/text.h"

namespace heddle::yarn {
namespace {

constexpr std::size_t kMostMessageParts = 250'000;
constexpr int kDeepestMessage = 100;  // Protobuf itself refuses more.

enum class WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

// The strings and messages in `bytes`, and in those. Without the schema a string may be taken for
// a message, which can only add to the count.
std::size_t count_parts(std::string_view bytes, int depth) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  std::size_t parts = 0;
  std::uint64_t number = 0;
  for (bool is_whole = depth <= kDeepestMessage; is_whole;) {
    const std::uint32_t tag = input.ReadTag();
    const auto type = static_cast<WireType>(tag & 7U);
    if (tag == 0) break;
    if (type == WireType::kVarint) is_whole = input.ReadVarint64(&number);
    if (type == WireType::kFixed64) is_whole = input.Skip(sizeof(std::uint64_t));
    if (type == WireType::kFixed32) is_whole = input.Skip(sizeof(std::uint32_t));
    if (type != WireType::kBytes) continue;
    if (!input.ReadVarint64(&number)) break;
    // What is inside a part that is cut short is built before that is noticed.
    const std::string_view part =
        bytes.substr(static_cast<std::size_t>(input.CurrentPosition()), number);
    parts += (part.size() == number ? 1 : 0) + count_parts(part, depth + 1);
    is_whole = input.Skip(static_cast<int>(part.size()));
  }
  return parts;
}

}  // namespace

Result<> check_message_size(std::string_view bytes) {
  if (bytes.size() <= 2 * kMostMessageParts || count_parts(bytes, 0) <= kMostMessageParts) {
    return {};
  }
  return fail(
      {.code = ErrorCode::kTooLarge,
       .cause = compose("a message has more than the limit of {} strings and nested messages",
                        kMostMessageParts),
       .remedy = "send less in one call"});
}

}  // namespace heddle::yarn
