#include "os/process_table.h"

#include "base/text.h"
#include "os/files.h"

namespace heddle {

ProcessTable::ProcessTable() {
  for (const std::string& name : list_folder("/proc")) {
    const auto pid = parse_number<pid_t>(name);
    const std::string line = pid ? read_file(compose("/proc/{}/stat", name)).value_or("") : "";
    if (line.empty()) continue;
    // Field 2, the name, may hold anything. The numbering is that of proc(5).
    const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
    const auto field = [&](std::size_t number) {
      return parse_number<std::int64_t>(fields.at(number - 3)).value_or(0);
    };
    Entry& entry = entries_[*pid];
    entry.own_ticks = field(14) + field(15);
    entry.reaped_ticks = field(16) + field(17);
    entry.resident_pages = field(24);
    entries_[static_cast<pid_t>(field(4))].children.push_back(*pid);
  }
}

std::vector<pid_t> ProcessTable::descendants_of(pid_t root) const {
  if (!entries_.contains(root)) return {};
  std::vector<pid_t> found = entries_.at(root).children;
  // The bound holds even if reused pids have made the table seem to have a loop.
  for (std::size_t next = 0; next < found.size() && next < entries_.size(); ++next) {
    const std::vector<pid_t>& children = entries_.at(found[next]).children;
    found.insert(found.end(), children.begin(), children.end());
  }
  return found;
}

Usage ProcessTable::usage_below(pid_t root) const {
  std::int64_t ticks = entries_.contains(root) ? entries_.at(root).reaped_ticks : 0;
  std::int64_t pages = 0;
  for (const pid_t pid : descendants_of(root)) {
    const Entry& entry = entries_.at(pid);
    ticks += entry.own_ticks + entry.reaped_ticks;
    pages += entry.resident_pages;
  }
  const std::int64_t bytes = pages * ::sysconf(_SC_PAGESIZE);
  return {.cpu_time = CpuTime(std::chrono::seconds(ticks)) / ::sysconf(_SC_CLK_TCK),
          .memory_bytes = bytes,
          .peak_memory_bytes = bytes};
}

}  // namespace heddle
