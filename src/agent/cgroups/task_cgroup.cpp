#include "agent/cgroups/task_cgroup.h"

#include <linux/sched.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "os/files.h"
#include "os/process_table.h"

namespace heddle {
namespace {

constexpr std::int64_t kQuotaUsPerMillicore = 100;  // The kernel's default period is 100 ms.

// For settings that exist only with swap accounting.
Result<> write_if_present(const std::string& folder, std::string_view file,
                          std::string_view value) {
  Result<> written = write_setting(folder, file, value);
  return !written && written.error().code == ErrorCode::kNotFound ? Result<>() : written;
}

std::string figure_or(std::optional<std::int64_t> figure, const char* unlimited) {
  return figure ? std::to_string(*figure) : unlimited;
}

}  // namespace

Result<> TaskCgroup::create(const TaskLimits& limits) const {
  for (const std::string& folder : where_.folders()) TRY(make_folder(folder, 0755));
  if (!where_.cpu.empty() && limits.cpu_weight) {
    TRY(write_cpu_weight(where_.version, where_.cpu,
                         kernel_weight(where_.version, *limits.cpu_weight)));
  }
  if (limits.cpu_cap_millicores) TRY(limit_cpu(limits.cpu_cap_millicores));
  TRY(limit_memory(limits.memory_bytes));
  if (!where_.processes.empty()) {
    TRY(write_setting(where_.processes, "pids.max", std::to_string(limits.processes)));
  }
  limit_io(limits.io_read_bytes_per_s, limits.io_write_bytes_per_s);
  return deny_devices(where_, limits.denied_devices);
}

bool TaskCgroup::resize(std::int64_t memory_bytes, std::optional<double> cpu_weight) const {
  if (!where_.cpu.empty() && cpu_weight) {
    std::ignore =
        write_cpu_weight(where_.version, where_.cpu, kernel_weight(where_.version, *cpu_weight));
  }
  // On v1 the limit may never be above that of memory and swap together.
  if (where_.version == 1 && measures_memory() &&
      read_figure(where_.memory, "memory.limit_in_bytes") < memory_bytes) {
    std::ignore = write_if_present(where_.memory, "memory.memsw.limit_in_bytes",
                                   std::to_string(memory_bytes));
  }
  const Result<> limited = limit_memory(memory_bytes);
  return limited || limited.error().code == ErrorCode::kNotFound;  // It has just ended.
}

Result<> TaskCgroup::limit_cpu(std::optional<std::int64_t> millicores) const {
  if (where_.cpu.empty()) return {};
  const auto quota = millicores ? std::optional(*millicores * kQuotaUsPerMillicore) : std::nullopt;
  if (where_.version == 2) return write_setting(where_.cpu, "cpu.max", figure_or(quota, "max"));
  Result<> written = write_setting(where_.cpu, "cpu.cfs_quota_us", figure_or(quota, "-1"));
  // v1 refuses a quota above an ancestor's, which then is the tighter cap anyway.
  return !written && errno == EINVAL ? Result<>() : written;
}

Result<> TaskCgroup::limit_memory(std::int64_t bytes) const {
  if (where_.memory.empty()) return {};
  const std::string limit = std::to_string(bytes);
  if (where_.version == 1) {
    TRY(write_setting(where_.memory, "memory.limit_in_bytes", limit));
    return write_if_present(where_.memory, "memory.memsw.limit_in_bytes", limit);
  }
  TRY(write_setting(where_.memory, "memory.max", limit));
  TRY(write_if_present(where_.memory, "memory.swap.max", "0"));
  return write_setting(where_.memory, "memory.oom.group", "1");
}

// The kernel throttles disk by disk, and refuses devices that cannot be throttled.
void TaskCgroup::limit_io(std::optional<std::int64_t> read,
                          std::optional<std::int64_t> write) const {
  if (where_.io.empty()) return;
  for (const std::string& name : list_folder("/sys/block")) {
    for (const std::string& disk : read_words("/sys/block/" + name, "dev")) {
      if (where_.version == 2) {
        std::ignore = write_setting(
            where_.io, "io.max",
            compose("{} rbps={} wbps={}", disk, figure_or(read, "max"), figure_or(write, "max")));
        continue;
      }
      std::ignore = write_setting(where_.io, "blkio.throttle.read_bps_device",
                                  compose("{} {}", disk, read.value_or(0)));
      std::ignore = write_setting(where_.io, "blkio.throttle.write_bps_device",
                                  compose("{} {}", disk, write.value_or(0)));
    }
  }
}

Result<CgroupEntrance> TaskCgroup::entrance() const {
  CgroupEntrance entrance;
  for (const std::string& folder : where_.folders()) {
    if (where_.version == 2) {
      entrance.v2_folder = TRY(open_file(folder, O_RDONLY | O_DIRECTORY));
    } else {
      entrance.v1_task_lists.push_back(TRY(open_file(folder + "/tasks", O_WRONLY)));
    }
  }
  return entrance;
}

pid_t CgroupEntrance::fork_inside() const {
  if (!v2_folder) return ::fork();
  clone_args arguments{.flags = CLONE_INTO_CGROUP,
                       .exit_signal = SIGCHLD,
                       .cgroup = static_cast<__u64>(v2_folder.get())};
  return static_cast<pid_t>(::syscall(SYS_clone3, &arguments, sizeof arguments));
}

Result<> CgroupEntrance::finish_entering() const {
  for (const Fd& list : v1_task_lists) TRY(write_all(list.get(), "0", "its cgroup's tasks"));
  return {};
}

Usage TaskCgroup::totals() const {
  if (where_.version == 1) {
    const std::chrono::nanoseconds cpu(read_figure(where_.accounting, "cpuacct.usage").value_or(0));
    return {
        .cpu_time = std::chrono::duration_cast<CpuTime>(cpu),
        .peak_memory_bytes = read_figure(where_.memory, "memory.max_usage_in_bytes").value_or(0)};
  }
  return {.cpu_time = CpuTime(read_figure(where_.accounting, "cpu.stat", "usage_usec").value_or(0)),
          .peak_memory_bytes = read_figure(where_.memory, "memory.peak").value_or(0)};
}

Usage TaskCgroup::usage() const {
  const char* const file = where_.version == 1 ? "memory.usage_in_bytes" : "memory.current";
  const std::int64_t now = read_figure(where_.memory, file).value_or(0);
  Usage usage = totals();
  usage.memory_bytes = now;
  usage.peak_memory_bytes = std::max(usage.peak_memory_bytes, now);
  return usage;
}

std::vector<pid_t> TaskCgroup::processes() const {
  const std::set<std::string> folders = where_.folders();
  return folders.empty() ? std::vector<pid_t>{} : processes_in(*folders.begin());
}

void TaskCgroup::kill_all(const TaskLimits& limits) const {
  // With forks refused, the list below cannot go stale.
  if (!where_.processes.empty()) std::ignore = write_setting(where_.processes, "pids.max", "0");
  kill_together(processes());
  if (where_.version == 2) std::ignore = write_setting(where_.accounting, "cgroup.kill", "1");
  if (limits.cpu_cap_millicores) std::ignore = limit_cpu(std::nullopt);
  limit_io(std::nullopt, std::nullopt);
}

bool TaskCgroup::remove() const {
  // The first folder goes last: while any is left, processes() must be able to read it.
  const std::set<std::string> folders = where_.folders();
  return std::ranges::all_of(folders.rbegin(), folders.rend(), remove_cgroup);
}

}  // namespace heddle
