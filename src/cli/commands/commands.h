#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "cli/args/options.h"

namespace heddle {

constexpr int kJobFailedStatus = 1;

// Each returns the program's exit status. An error is printed, and gives kErrorStatus.
using Command = Result<int> (*)(const Options&);

// Null for one that heddled runs.
Command find_command(std::string_view name);

Result<int> node_command(const Options& options);

Result<int> run_command(const Options& options);
Result<int> submit_command(const Options& options);

Result<int> jobs_command(const Options& options);
Result<int> show_command(const Options& options);
Result<int> why_command(const Options& options);
Result<int> logs_command(const Options& options);

Result<int> wait_command(const Options& options);
Result<int> cancel_command(const Options& options);
Result<int> set_command(const Options& options);

Result<int> task_command(const Options& options);
Result<int> mpi_command(const Options& options);

Result<int> queues_command(const Options& options);
Result<int> budget_command(const Options& options);
Result<int> audit_command(const Options& options);
Result<int> usage_command(const Options& options);
Result<int> config_command(const Options& options);
Result<int> reload_command(const Options& options);

Result<int> ui_command(const Options& options);
Result<int> top_command(const Options& options);
Result<int> nodes_command(const Options& options);
Result<int> status_command(const Options& options);
Result<int> doctor_command(const Options& options);

Result<int> join_token_command(const Options& options);
Result<int> token_command(const Options& options);
Result<int> authority_command(const Options& options);
Result<int> login_command(const Options& options);
Result<int> logout_command(const Options& options);

Result<int> sim_command(const Options& options);
Result<int> yarn_conf_command(const Options& options);
Result<int> generate_command(const Options& options);

// With this as its first argument, `heddle` is what mpirun starts in place of a rank.
constexpr std::string_view kMpiStandInFlag = "--mpi-stand-in";

Result<int> run_mpi_stand_in();

// The process that answers POST /what-if, as api/wire/what_if.h describes. Returns its exit status.
int run_what_if_helper(const std::string& folder);

}  // namespace heddle
