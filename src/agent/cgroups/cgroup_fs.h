#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace heddle {

// One cgroup: its folder for each controller, or "" where that controller is not to be had.
// On v2 they are one folder. On v1 each is in its own hierarchy, unless mounted together.
struct Cgroup {
  int version = 0;  // 0: no cgroups at all.
  std::string cpu;
  std::string accounting;
  std::string memory;
  std::string processes;
  std::string io;
  std::string devices;

  auto members() { return std::array{&cpu, &accounting, &memory, &processes, &io, &devices}; }
  [[nodiscard]] std::set<std::string> folders() const;
  [[nodiscard]] Cgroup child(std::string_view name) const;
  bool operator==(const Cgroup&) const = default;
};

// From the text of /proc/self/mountinfo and /proc/self/cgroup. v1 wins where it has controllers.
Cgroup locate_cgroup(std::string_view mountinfo, std::string_view membership);
Cgroup own_cgroup();

// The integer that v1's cpu.shares or v2's cpu.weight takes for a fraction of its largest value.
std::int64_t kernel_weight(int version, double fraction);
Result<> write_cpu_weight(int version, const std::string& folder, std::int64_t weight);

Result<> write_setting(const std::string& folder, std::string_view file, std::string_view value);
// The first word of the file, or with `key` the word after it. Nothing for "max".
std::optional<std::int64_t> read_figure(const std::string& folder, std::string_view file,
                                        std::string_view key = {});
std::vector<std::string> read_words(const std::string& folder, std::string_view file);

// Both take in the cgroups beneath `folder`. Removal fails while a process is left.
std::vector<pid_t> processes_in(const std::string& folder);
bool remove_cgroup(const std::string& folder);

}  // namespace heddle
