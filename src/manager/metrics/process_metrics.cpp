#include "manager/metrics/process_metrics.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "base/text.h"
#include "base/version.h"
#include "os/files.h"

namespace heddle {
namespace {

// Since Linux 6.2 the folder's size is the count, which saves listing thousands.
std::int64_t count_descriptors() {
  constexpr const char* kFolder = "/proc/self/fd";
  struct stat folder{};
  if (::stat(kFolder, &folder) == 0 && folder.st_size > 0) return folder.st_size;
  return std::ssize(list_folder(kFolder)) - 1;  // One is the listing's own.
}

// These have the names that Prometheus's client libraries give them.
void write_resources(Exposition& page) {
  timespec cpu{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  page.counter("process_cpu_seconds_total", "User and system CPU time.")
      .add(static_cast<double>(cpu.tv_sec) + (static_cast<double>(cpu.tv_nsec) / 1e9));

  const std::string statm = read_file("/proc/self/statm").value_or("");
  if (const std::vector<std::string_view> pages = split(statm, ' '); pages.size() >= 2) {
    const auto bytes = [](std::string_view count) {
      return parse_number<std::int64_t>(count).value_or(0) * ::sysconf(_SC_PAGESIZE);
    };
    page.gauge("process_virtual_memory_bytes", "Virtual memory.").add(bytes(pages[0]));
    page.gauge("process_resident_memory_bytes", "Resident memory.").add(bytes(pages[1]));
  }

  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  page.gauge("process_open_fds", "Open file descriptors.").add(count_descriptors());
  page.gauge("process_max_fds", "The limit on open file descriptors.").add(files.rlim_cur);
}

}  // namespace

void write_process(Exposition& page, const DaemonFacts& daemon) {
  page.gauge("heddle_build_info", "Always 1.").add(1, {{"version", kVersion}});
  page.gauge("heddle_role", "1 for what this process is now.");
  for (const std::string_view role : names_of(Role{})) {
    page.add(role == name_of(daemon.role), {{"role", role}});
  }
  page.gauge("heddle_leader", "Whether this process schedules the cluster.")
      .add(daemon.role == Role::kUp || daemon.role == Role::kLeader);
  page.gauge("heddle_has_leader", "Whether this process leads, or knows which does.")
      .add(daemon.has_leader);
  page.gauge("process_start_time_seconds", "When the process started, since the Unix epoch.")
      .add(to_seconds(daemon.started.time_since_epoch()));
  write_resources(page);
}

void write_store_health(Exposition& page, bool is_healthy) {
  page.gauge("heddle_store_healthy",
             "Whether the leader's last commit worked, or a standby reaches etcd.")
      .add(is_healthy);
}

}  // namespace heddle
