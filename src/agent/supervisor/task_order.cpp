#include "agent/supervisor/task_order.h"

#include <algorithm>
#include <csignal>

#include "base/signals.h"
#include "base/units.h"

namespace heddle {

TaskOrder make_order(const Launch& launch, const TaskDefaults& defaults, Cgroup cgroup,
                     std::string log_stem) {
  const Job& job = *launch.job;
  const JobSpec& spec = job.spec;
  const GroupSpec& group = spec.groups.at(launch.group);

  Program program = launch.program.value_or(Program{.command = group.command, .env = spec.env});
  Environment& env = program.env;
  env["HEDDLE_JOB"] = to_string(job.id);
  env["HEDDLE_GROUP"] = group.name;
  env["HEDDLE_INDEX"] = std::to_string(launch.index);
  env["HEDDLE_COUNT"] = std::to_string(launch.count);
  env["HEDDLE_ATTEMPT"] = std::to_string(launch.number);
  env["HEDDLE_ATTEMPT_ID"] = to_string(launch.attempt);
  env["HEDDLE_DIR"] = defaults.state_folder;

  return {.user = job.owner,
          .command = std::move(program.command),
          .env = std::move(env),
          .input = std::move(program.input),
          .workdir = spec.workdir,
          .umask = spec.umask,
          .open_files = defaults.open_files,
          .first_to_lose_memory = job.cpu == CpuClass::kIdle,
          .notice_signal = signal_number(spec.notice_signal).value_or(SIGTERM),
          .grace = spec.grace,
          .cgroup = std::move(cgroup),
          .limits = {.memory_bytes = group.memory_mib * kMiB,
                     .processes = std::min(spec.max_processes.value_or(defaults.max_processes),
                                           defaults.max_processes),
                     .cpu_weight = launch.cpu_weight,
                     .cpu_cap_millicores = spec.cpu_cap_millicores,
                     .io_read_bytes_per_s = spec.io_read_bytes_per_s,
                     .io_write_bytes_per_s = spec.io_write_bytes_per_s},
          .log_stem = std::move(log_stem),
          .max_log_bytes = defaults.max_log_bytes,
          .lease_file = spec.fence ? defaults.lease_file : ""};
}

}  // namespace heddle
