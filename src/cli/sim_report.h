#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "codec/json.h"
#include "sim/history.h"

namespace heddle {

// One run of a workload, under one config.
struct SimResult {
  std::string label;
  Json summary;
  std::vector<sim::Remark> rejections;
  std::vector<sim::Remark> left_waiting;
};

// The parts of the report for people. Each ends with a newline.
std::string render_trace(const std::string& path, const Json& trace);
std::string render_snapshot(Time at, const Json& snapshot);
// One run, or two side by side.
std::string render_results(const std::vector<SimResult>& results);

}  // namespace heddle
