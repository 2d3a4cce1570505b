#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/names.h"
#include "base/time.h"

namespace heddle::sim {

// The rules by which a row is left out, in the order in which they are tried.
enum class Dropped : std::uint8_t {
  kJobStep,
  kUnfinished,
  kNoRunTime,
  kNoSubmitTime,
  kNoCores,
  kWiderThanMachine,
};
NAMES_OF(Dropped, "job_step", "unfinished", "no_run_time", "no_submit_time", "no_cores",
         "wider_than_machine");

struct TraceJob {
  std::string id;
  Time submitted;
  Duration run{};  // Never above the limit.
  Duration limit{};
  std::int64_t cores = 0;
  std::uint32_t row = 0;  // Rises through the file.
  // Positions in Trace::names.
  std::uint32_t user = 0;
  std::uint32_t queue = 0;
  std::uint32_t other_queue = 0;
  bool was_cut = false;
  bool had_no_limit = false;
};

struct Trace {
  std::string format;
  std::int64_t cores = 0;
  bool cores_are_peak = false;  // Neither the file nor the caller gave the machine's size.
  std::vector<TraceJob> jobs;   // By submit time, then by line.
  std::vector<std::string> names;
  std::map<Dropped, std::int64_t> dropped;
};

// SWF or sacct, told apart by the first line. `cores` overrides the machine's size.
Result<Trace> read_trace(const std::string& path, std::optional<std::int64_t> cores = {});

}  // namespace heddle::sim
