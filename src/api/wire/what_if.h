#pragma once

// How the daemon has a replay made. It runs `heddle` with this flag and its state folder, and gives
// the request's body as standard input. That process reads the history through the API, as any
// client does, and prints the answer's body. So neither a long replay nor a broken invariant in one
// can touch the daemon.

#include <chrono>
#include <cstddef>
#include <string_view>

#include "base/time.h"

namespace heddle {

constexpr std::string_view kWhatIfFlag = "--what-if-helper";
// What it has printed then is an error, as JSON.
constexpr int kWhatIfRefusedStatus = 3;
constexpr Duration kWhatIfTimeLimit = std::chrono::minutes(2);
constexpr std::size_t kMostWhatIfAnswerBytes = std::size_t{32} * 1024 * 1024;

}  // namespace heddle
