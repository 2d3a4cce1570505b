#include "os/process_table.h"

#include <csignal>
#include <optional>

#include "base/text.h"
#include "os/files.h"

namespace heddle {
namespace {

// A child is listed under the thread that made it.
std::vector<pid_t> read_children(pid_t parent) {
  std::vector<pid_t> children;
  for (const std::string& thread : list_folder(compose("/proc/{}/task", parent))) {
    const std::string listed =
        read_file(compose("/proc/{}/task/{}/children", parent, thread)).value_or("");
    for (const std::string_view word : split(listed, ' ')) {
      if (const auto child = parse_number<pid_t>(word)) children.push_back(*child);
    }
  }
  return children;
}

std::vector<pid_t> collect_below(const auto& family, pid_t root, std::size_t most_parents) {
  std::vector<pid_t> found = family.children_of(root);
  // The bound holds even if reused pids have made the family seem to have a loop.
  for (std::size_t next = 0; next < found.size() && next < most_parents; ++next) {
    const auto& children = family.children_of(found[next]);
    found.insert(found.end(), children.begin(), children.end());
  }
  return found;
}

}  // namespace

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

std::vector<pid_t> ProcessTable::children_of(pid_t parent) const {
  return entries_.contains(parent) ? entries_.at(parent).children : std::vector<pid_t>{};
}

std::vector<pid_t> ProcessTable::descendants_of(pid_t root) const {
  return collect_below(*this, root, entries_.size());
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

ProcessTree::ProcessTree() {
  // A kernel without CONFIG_PROC_CHILDREN leaves only the slow way.
  std::optional<ProcessTable> all;
  if (!exists("/proc/thread-self/children")) all.emplace();
  std::vector<pid_t> unread{::getpid()};
  while (!unread.empty()) {
    const pid_t parent = unread.back();
    unread.pop_back();
    if (children_.contains(parent)) continue;
    const std::vector<pid_t>& children = children_[parent] =
        all ? all->children_of(parent) : read_children(parent);
    unread.insert(unread.end(), children.begin(), children.end());
  }
}

const std::vector<pid_t>& ProcessTree::children_of(pid_t parent) const {
  static const std::vector<pid_t> kNone;
  const auto found = children_.find(parent);
  return found == children_.end() ? kNone : found->second;
}

std::vector<pid_t> ProcessTree::descendants_of(pid_t root) const {
  return collect_below(*this, root, children_.size());
}

void kill_together(const std::vector<pid_t>& processes) {
  for (const int signal : {SIGSTOP, SIGKILL}) {
    for (const pid_t pid : processes) ::kill(pid, signal);
  }
}

}  // namespace heddle
