#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "referee/properties/property.h"

namespace heddle::referee {

// Generates the seed's scenario, plays it and judges the log.
std::vector<Fault> try_seed(std::uint64_t seed, bool audit);

// Tries each seed, and reports those that fail. They run in a child process, so that a scheduler
// that crashes or hangs is a fault of that seed, and the others still run.
void sweep(std::uint64_t first, std::uint64_t last, bool audit,
           const std::function<void(std::uint64_t seed, const std::vector<Fault>&)>& report);

// One line, with the seed and its family.
std::string describe_failure(std::uint64_t seed, const std::vector<Fault>& faults);

}  // namespace heddle::referee
