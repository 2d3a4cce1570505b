#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace heddle::yarn {

// A frame is a 4-byte big-endian length, then messages that each follow their varint length.
constexpr std::size_t kLengthBytes = 4;

// In place of a call's id, for frames that are no calls.
constexpr std::int32_t kSaslCall = -33;
constexpr std::int32_t kContextCall = -3;
constexpr std::int32_t kPingCall = -4;

std::size_t length_in(std::string_view start_of_frame);
// Takes a frame without its length.
Result<std::vector<std::string_view>> split_frame(std::string_view frame);
std::string make_frame(std::initializer_list<std::string_view> messages);

tl::unexpected<Error> out_of_order();

}  // namespace heddle::yarn
