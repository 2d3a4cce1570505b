#include "os/process.h"

#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <csignal>
#include <filesystem>
#include <map>

#include "model/text.h"
#include "os/files.h"

namespace heddle {
namespace {

struct ProcessStat {
  pid_t pid = 0;
  pid_t parent = 0;
  std::int64_t own_ticks = 0;
  std::int64_t reaped_ticks = 0;
  std::int64_t resident_pages = 0;
};

std::optional<ProcessStat> read_stat(pid_t pid) {
  const Result<std::string> line = read_file(compose("/proc/{}/stat", pid));
  if (!line || line->empty()) return std::nullopt;
  // Field 2, the name, may hold anything. The numbering is that of proc(5).
  const auto fields = split(std::string_view(*line).substr(line->rfind(')') + 1), ' ');
  const auto field = [&](std::size_t number) {
    return parse_number<std::int64_t>(fields.at(number - 3)).value_or(0);
  };
  return ProcessStat{.pid = pid,
                     .parent = static_cast<pid_t>(field(4)),
                     .own_ticks = field(14) + field(15),
                     .reaped_ticks = field(16) + field(17),
                     .resident_pages = field(24)};
}

std::vector<ProcessStat> stats_below(pid_t root) {
  std::multimap<pid_t, ProcessStat> by_parent;
  for (const std::string& name : list_folder("/proc")) {
    const auto pid = parse_number<pid_t>(name);
    if (const auto stat = pid ? read_stat(*pid) : std::nullopt)
      by_parent.emplace(stat->parent, *stat);
  }
  std::vector<ProcessStat> found;
  for (std::size_t next = 0; next <= found.size(); ++next) {
    const pid_t parent = next == 0 ? root : found[next - 1].pid;
    while (auto child = by_parent.extract(parent)) found.push_back(child.mapped());
  }
  return found;
}

}  // namespace

Fd open_process(pid_t pid) { return Fd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))); }

void signal_process(const Fd& process, int signal) {
  ::syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0);
}

Fd catch_signals(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
  return Fd(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}

int take_signal(const Fd& signals) {
  signalfd_siginfo info{};
  return ::read(signals.get(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

std::vector<pid_t> descendants_of(pid_t root) {
  std::vector<pid_t> pids;
  for (const ProcessStat& stat : stats_below(root)) pids.push_back(stat.pid);
  return pids;
}

Usage usage_below(pid_t root) {
  std::int64_t ticks = read_stat(root).value_or(ProcessStat{}).reaped_ticks;
  std::int64_t pages = 0;
  for (const ProcessStat& stat : stats_below(root)) {
    ticks += stat.own_ticks + stat.reaped_ticks;
    pages += stat.resident_pages;
  }
  const std::int64_t bytes = pages * ::sysconf(_SC_PAGESIZE);
  return {.cpu_time = CpuTime(std::chrono::seconds(ticks)) / ::sysconf(_SC_CLK_TCK),
          .memory_bytes = bytes,
          .peak_memory_bytes = bytes};
}

std::vector<char*> exec_array(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Result<std::string> find_program(const std::string& name, const std::string& workdir,
                                 const Environment& env) {
  const bool is_path = name.find('/') != std::string::npos;
  const std::string search = env.contains("PATH") ? env.at("PATH") : "/usr/local/bin:/usr/bin:/bin";
  std::optional<std::string> not_executable;
  for (const std::string_view folder : split(is_path ? "." : std::string_view(search), ':')) {
    const std::string path = is_path ? std::filesystem::path(workdir) / name
                                     : std::filesystem::path(workdir) / folder / name;
    struct stat facts{};
    if (::stat(path.c_str(), &facts) != 0) continue;
    if (S_ISREG(facts.st_mode) && ::access(path.c_str(), X_OK) == 0) return is_path ? name : path;
    not_executable = path;
  }
  if (not_executable) {
    return fail({.code = ErrorCode::kForbidden,
                 .cause = quote(*not_executable) + " is not a program that you may run",
                 .remedy = "make it executable with chmod +x, or put its interpreter before it"});
  }
  std::string remedy = is_path ? "check the path" : "check its name, or give its full path";
  if (name.find(' ') != std::string::npos) {
    remedy = "no shell splits the command, so give each argument on its own, or use sh -c";
  }
  return fail(
      {.code = ErrorCode::kNotFound,
       .cause = compose("program {} was not found{}", quote(name), is_path ? "" : " in PATH"),
       .remedy = remedy});
}

}  // namespace heddle
