#include "agent/cgroups/machine.h"

#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "os/files.h"

namespace heddle {
namespace {

// The cgroup and those above it.
std::vector<std::string> lineage(std::string folder) {
  std::vector<std::string> folders;
  for (; folder.size() > 1 && exists(folder + "/cgroup.procs"); folder = parent_of(folder)) {
    folders.push_back(folder);
  }
  return folders;
}

std::optional<std::int64_t> quota_millicores(int version, const std::string& folder) {
  const std::vector<std::string> v2 = read_words(folder, "cpu.max");
  const auto quota = read_figure(folder, version == 1 ? "cpu.cfs_quota_us" : "cpu.max");
  const auto period =
      v2.size() == 2 ? parse_number<std::int64_t>(v2[1]) : read_figure(folder, "cpu.cfs_period_us");
  if (!quota || *quota <= 0 || !period) return std::nullopt;
  return *quota * 1000 / *period;
}

Capability swap_capability(const Cgroup& top) {
  const char* const file = top.version == 1 ? "/memory.memsw.limit_in_bytes" : "/memory.swap.max";
  if (!top.memory.empty() && exists(top.memory + file)) {
    return {.name = "swap limits", .enforced = true, .detail = "swap counts toward the limit"};
  }
  const bool no_swap = read_figure("/proc", "meminfo", "SwapTotal:") == 0;
  return {.name = "swap limits",
          .enforced = no_swap,
          .detail = no_swap ? "this machine has no swap" : "a task can swap beyond its limit"};
}

std::string remedy_for(const Cgroup& top, bool cgroups_wanted) {
  if (!cgroups_wanted) return "remove cgroups = false from [local] in the config";
  if (::geteuid() != 0) {
    return "run heddle as root, or on cgroup v2 under a systemd user manager that delegates the "
           "controllers (Delegate=cpu memory pids io for user@.service)";
  }
  if (top.version == 2) {
    return "start heddle alone in a cgroup that is given the cpu, memory, pids and io controllers, "
           "as a systemd service with Delegate=yes is";
  }
  return "mount the cgroup file system writable, with the cpu, memory, pids and blkio controllers "
         "and swap accounting";
}

}  // namespace

Machine inspect_machine() {
  utsname names{};
  ::uname(&names);
  cpu_set_t allowed;
  const std::int64_t cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                 ? CPU_COUNT(&allowed)
                                 : ::sysconf(_SC_NPROCESSORS_ONLN);
  std::int64_t millicores = cores * 1000;
  std::int64_t bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);

  const Cgroup own = own_cgroup();
  for (const std::string& folder : lineage(own.cpu)) {
    millicores = std::min(millicores, quota_millicores(own.version, folder).value_or(millicores));
  }
  for (const std::string& folder : lineage(own.memory)) {
    const char* const file = own.version == 1 ? "memory.limit_in_bytes" : "memory.max";
    bytes = std::min(bytes, read_figure(folder, file).value_or(bytes));
  }
  return {.name = printable(names.nodename), .millicores = millicores, .memory_mib = bytes / kMiB};
}

Enforcement inspect_enforcement(const Cgroup& top, bool cgroups_wanted) {
  const auto with = [](const std::string& controller, const char* name, const char* present,
                       const char* absent) {
    return Capability{.name = name,
                      .enforced = !controller.empty(),
                      .detail = controller.empty() ? absent : present};
  };
  const bool is_root = ::geteuid() == 0;
  const std::set<std::string> folders = top.folders();
  Enforcement found{
      .cgroup_version = top.version,
      .cgroups = {folders.begin(), folders.end()},
      .capabilities = {
          with(top.cpu, "CPU weights and caps", "classes, cpu_shares and cpu_cap reach the kernel",
               "classes, cpu_shares and cpu_cap have no effect on running tasks"),
          with(top.memory, "memory limits", "a task over its limit is killed",
               "memory is counted at placement, but a task can use more"),
          swap_capability(top),
          with(top.processes, "process limits", "threads count too", "a task can fork without end"),
          with(top.io, "disk I/O limits",
               top.version == 1 ? "reads, and direct or synced writes; v1 cannot limit write-back"
                                : "reads and writes",
               "io_read_limit and io_write_limit have no effect"),
          with(top.accounting, "CPU accounting", "exact, from the cgroup",
               "summed over processes, to the clock tick"),
          {.name = "process clean-up",
           .enforced = true,
           .detail = "a task's whole process tree ends with it"},
          {.name = "user separation",
           .enforced = true,
           .detail = is_root ? "tasks run as their submitter"
                             : "without root, heddle serves its own user alone"}}};
  if (!std::ranges::all_of(found.capabilities, &Capability::enforced)) {
    found.remedy = remedy_for(top, cgroups_wanted);
  }
  return found;
}

}  // namespace heddle
