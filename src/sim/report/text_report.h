#pragma once

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "codec/display.h"
#include "codec/json.h"
#include "sim/history.h"

namespace heddle {

// One run of a workload, under one config.
struct SimResult {
  std::string label;
  Json summary;
  std::vector<sim::Remark> rejections;
  std::vector<sim::Remark> left_waiting;
  std::vector<std::string> warnings;  // The first few.
  std::vector<Duration> waits;        // Of the jobs that started.
  sim::Curves curves;
};

SimResult result_of(std::string label, sim::History history);
// Of the jobs that are in no figure of waits, for a reader who does not get the whole report.
std::vector<std::string> warn_of_unplayed(const SimResult& result);
// Those that a job was sent to, in any of the runs, and the queues above them.
std::set<std::string> queues_with_jobs(const std::vector<SimResult>& results);

// Each has one run, or two side by side. The totals' head is empty.
Table totals_table(const std::vector<SimResult>& results);
Table queues_table(const std::vector<SimResult>& results);
// Of a run with a market.
Table accounts_table(const SimResult& result);

// The parts of the report for people. Each ends with a newline.
std::string render_trace(const std::string& path, const Json& trace);
std::string render_history(const Json& history);
std::string render_snapshot(Time at, const Json& snapshot);
// One run, or two side by side.
std::string render_results(const std::vector<SimResult>& results);

}  // namespace heddle
