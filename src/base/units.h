#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/time.h"

namespace heddle {

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;
constexpr std::int64_t kGiB = 1024 * kMiB;

// "512MiB", "1.5G" or "4g" in bytes. Every unit is a power of 1024.
Result<std::int64_t> parse_size(std::string_view written);
// "250ms", "30s", "1h30m" or "7d".
Result<Duration> parse_duration(std::string_view written);

std::string format_size(std::int64_t bytes);
std::string format_mib(std::int64_t mib);
// Exact, and readable by parse_duration().
std::string format_duration(Duration span);
// "1 core", "0.5 cores".
std::string format_cores(std::int64_t millicores);

constexpr double to_cores(std::int64_t millicores) {
  return static_cast<double>(millicores) / 1000;
}
constexpr std::int64_t to_mib_rounded_up(std::int64_t bytes) { return (bytes + kMiB - 1) / kMiB; }

// What a tree of processes has used.
struct Usage {
  CpuTime cpu_time{};
  std::int64_t memory_bytes = 0;
  std::int64_t peak_memory_bytes = 0;
};

}  // namespace heddle
