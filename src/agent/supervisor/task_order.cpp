#include "agent/supervisor/task_order.h"

#include <algorithm>
#include <csignal>

#include "agent/supervisor/shared_memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"
#include "os/identity.h"

namespace heddle {
namespace {

void add_task_variables(const Launch& launch, const TaskDefaults& defaults, Time started,
                        Environment& env) {
  const Job& job = *launch.job;
  const GroupSpec& group = job.spec.groups.at(launch.group);
  env["HEDDLE_JOB"] = to_string(job.id);
  env["HEDDLE_GROUP"] = group.name;
  env["HEDDLE_INDEX"] = std::to_string(launch.index);
  env["HEDDLE_COUNT"] = std::to_string(launch.count);
  env["HEDDLE_ATTEMPT"] = std::to_string(launch.number);
  env["HEDDLE_ATTEMPT_ID"] = to_string(launch.attempt);
  env["HEDDLE_DIR"] = defaults.state_folder;
  env["HEDDLE_NODE"] = defaults.node_name;
  // A whole number, since programs take it for their number of threads.
  env["HEDDLE_CORES"] = std::to_string((group.millicores_or_default() + 999) / 1000);
  env["HEDDLE_MEMORY_MIB"] = std::to_string(group.memory_mib);
  env.erase("HEDDLE_DEADLINE");
  if (const std::optional<Duration> limit = job.spec.time_limit) {
    const auto deadline = std::chrono::floor<std::chrono::seconds>(started + *limit);
    env["HEDDLE_DEADLINE"] = std::to_string(deadline.time_since_epoch().count());
  }
  env.emplace("HOSTNAME", defaults.host_name);
}

// Nobody can make it first, since nobody can guess its name.
std::string name_temp_folder(const Launch& launch, const TaskDefaults& defaults) {
  return compose("{}/heddle-{}-{}", defaults.temp_parent, to_string(launch.attempt), random_hex(6));
}

}  // namespace

TaskOrder make_order(const Launch& launch, const TaskDefaults& defaults, Time started,
                     Cgroup cgroup, std::string log_stem) {
  const Job& job = *launch.job;
  const JobSpec& spec = job.spec;
  const GroupSpec& group = spec.groups.at(launch.group);

  Program program = launch.program.value_or(Program{.command = group.command, .env = spec.env});
  Environment& env = program.env;
  add_task_variables(launch, defaults, started, env);
  std::string temp_folder;
  if (!env.contains("TMPDIR")) env["TMPDIR"] = temp_folder = name_temp_folder(launch, defaults);
  // Shared memory of its own would hide these from it.
  const bool needs_machines_shm =
      is_in_shared_memory(spec.workdir) || is_in_shared_memory(env["TMPDIR"]) ||
      std::ranges::any_of(spec.groups, [](const GroupSpec& each) {
        return !each.command.empty() && is_in_shared_memory(each.command[0]);
      });

  return {.job = job.id,
          .has_siblings = launch.count > 1,
          .user = job.owner,
          .is_user_foreign = !defaults.lease_file.empty(),
          .command = std::move(program.command),
          .env = std::move(env),
          .input = std::move(program.input),
          .workdir = spec.workdir,
          .umask = spec.umask,
          .open_files = defaults.open_files,
          .rlimits = spec.rlimits,
          .temp_folder = std::move(temp_folder),
          .meeting_folder = needs_machines_shm ? "" : defaults.meeting_folder,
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
          .lease_file = spec.at_lease_end() == AtLeaseEnd::kRunOn ? "" : defaults.lease_file,
          .freezes = spec.at_lease_end() == AtLeaseEnd::kFreeze};
}

}  // namespace heddle
