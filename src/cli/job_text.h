#pragma once

// The API's jobs, in words.

#include <optional>
#include <string>

#include "codec/json.h"

namespace heddle {

// "running", or "cancelling" while a cancelled job's tasks stop.
std::string state_text(const std::string& state, bool cancelling);
std::string state_text(const Json& job);
// "main.3".
std::string task_name(const Json& task);
// "2 running, 7 pending".
std::string counts_text(const Json& task_counts);
// "job 7 failed: task main.0 exited with status 3".
std::string outcome_text(const Json& job);
// How long a job or an attempt has run, or "-".
std::string run_time_text(std::optional<double> started_at, std::optional<double> ended_at);
std::string run_time_text(const Json& timed);
// Who takes a victim's room, why and when: "for job 7 of queue 'prod', which ...".
std::string notice_text(const Json& notice);
// As a flag takes them, or "-".
std::string names_text(const Json& names);

}  // namespace heddle
