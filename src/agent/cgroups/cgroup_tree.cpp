#include "agent/cgroups/cgroup_tree.h"

#include <algorithm>
#include <ranges>

#include "agent/cgroups/device_fence.h"
#include "base/text.h"
#include "os/files.h"

namespace heddle {
namespace {

constexpr std::int64_t kUnknownWeight = -1;
constexpr std::int64_t kIdleWeight = 0;
constexpr std::string_view kTaskPrefix = "task-";
constexpr std::string_view kSubtreeControl = "cgroup.subtree_control";

bool make_cgroup(const std::string& folder) {
  return make_folder(folder, 0755) && ::access(folder.c_str(), W_OK) == 0;
}

bool move_self_to(const std::string& folder) {
  return write_setting(folder, "cgroup.procs", "0").has_value();
}

}  // namespace

CgroupTree::CgroupTree(const Cgroup& root, bool is_apart)
    : root_(root), top_(root), is_apart_(is_apart) {
  if (root.version == 1) open_v1();
  if (root.version == 2) open_v2();
  if (top_.folders().empty()) {
    dismantle();
  } else if (!top_.cpu.empty()) {
    note_existing("");
  }
}

void CgroupTree::open_v1() {
  for (std::string* const folder : top_.members()) {
    if (!folder->empty() && !make_cgroup(*folder)) folder->clear();
  }
  root_ = top_;
}

void CgroupTree::open_v2() {
  const std::string& root = root_.accounting;
  top_ = {};
  if (!make_cgroup(root)) {
    root_ = {};
    return;
  }
  if (!is_apart_ && !(make_cgroup(root + "/daemon") && move_self_to(root + "/daemon"))) return;
  if (!make_cgroup(root + "/tasks")) return;
  top_ = root_.child("tasks");
  top_.devices = can_load_device_program() ? top_.accounting : "";
  for (const auto& [name, folder] : {std::pair{"cpu", &top_.cpu},
                                     {"memory", &top_.memory},
                                     {"pids", &top_.processes},
                                     {"io", &top_.io}}) {
    // The first write fails if the cgroup that we came from holds other processes.
    const std::string enable = compose("+{}", name);
    const std::vector<std::string> offered = read_words(root, "cgroup.controllers");
    if ((std::ranges::count(offered, name) > 0 ||
         write_setting(parent_of(root), kSubtreeControl, enable)) &&
        write_setting(root, kSubtreeControl, enable) &&
        write_setting(top_.accounting, kSubtreeControl, enable)) {
      controllers_ += enable + " ";
    } else {
      folder->clear();
    }
  }
}

void CgroupTree::note_existing(const std::string& path) {
  for (const std::string& name : list_subfolders(compose("{}/{}", top_.cpu, path))) {
    if (name.starts_with(kTaskPrefix)) continue;
    weights_[path + name] = kUnknownWeight;
    note_existing(path + name + "/");
  }
}

// Only the CPU controller needs the levels in between, so v1's other hierarchies stay flat.
Cgroup CgroupTree::task_cgroup(const Launch& launch, bool denies_devices) const {
  const std::string name = compose("{}{}", kTaskPrefix, to_string(launch.attempt));
  Cgroup task = top_;
  const JobSpec& spec = launch.job->spec;
  if (!spec.io_read_bytes_per_s && !spec.io_write_bytes_per_s) task.io.clear();
  if (!denies_devices) task.devices.clear();
  for (std::string* const folder : task.members()) {
    if (folder->empty()) continue;
    if (*folder == top_.cpu) *folder += "/" + launch.cpu_group.str();
    *folder += "/" + name;
  }
  return task;
}

Result<> CgroupTree::apply(const CpuPlan& plan) {
  if (top_.cpu.empty()) return {};

  // Children sort after their parents. A group that is still busy goes at a later call.
  std::vector<std::string> gone;
  for (const auto& [path, weight] : std::views::reverse(weights_)) {
    if (plan.contains(path)) continue;
    if (::rmdir(compose("{}/{}", top_.cpu, path).c_str()) == 0 || errno == ENOENT) {
      gone.push_back(path);
    }
  }
  for (const std::string& path : gone) weights_.erase(path);

  // The kernel takes bounded integers, so siblings are scaled together, the largest to the top.
  std::map<std::string, double> largest_below;
  for (const auto& [path, weight] : plan) {
    double& largest = largest_below[parent_of(path)];
    largest = std::max(largest, weight);
  }
  Result<> first_failure;
  for (const auto& [path, weight] : plan) {
    const Result<> made = ensure_group(
        path, weight > 0 ? kernel_weight(top_.version, weight / largest_below[parent_of(path)])
                         : kIdleWeight);
    if (first_failure) first_failure = made;
  }
  return first_failure;
}

Result<> CgroupTree::ensure_group(const std::string& path, std::int64_t weight) {
  const std::string folder = compose("{}/{}", top_.cpu, path);
  const auto [entry, is_new] = weights_.emplace(path, kUnknownWeight);
  std::int64_t& written = entry->second;
  if (written == weight) return {};
  if (written == kUnknownWeight) {
    TRY(make_folder(folder, 0755));
    if (top_.version == 2) TRY(write_setting(folder, kSubtreeControl, controllers_));
  }
  // An idle group takes no weight, and one that an earlier daemon left may be idle.
  const bool may_be_idle = written == kIdleWeight || (written == kUnknownWeight && !is_new);
  if (may_be_idle && weight != kIdleWeight) std::ignore = write_setting(folder, "cpu.idle", "0");
  // cpu.idle also makes the group give way at once. Kernels before 5.15 have only the least weight.
  if (weight != kIdleWeight || !write_setting(folder, "cpu.idle", "1")) {
    TRY(write_cpu_weight(top_.version, folder, std::max(weight, kernel_weight(top_.version, 0))));
  }
  written = weight;
  return {};
}

void CgroupTree::dismantle() {
  if (root_.version == 2 && !is_apart_) {
    // The way back is open only once the cgroup that we came from hands no controller down.
    const std::string& root = root_.accounting;
    const std::string home = parent_of(root);
    remove_cgroup(root + "/tasks");
    if (!move_self_to(home) && list_subfolders(home).size() == 1) {
      for (const std::string& name : read_words(home, kSubtreeControl)) {
        std::ignore = write_setting(root, kSubtreeControl, "-" + name);
        std::ignore = write_setting(home, kSubtreeControl, "-" + name);
      }
      move_self_to(home);
    }
  }
  for (const std::string& folder : root_.folders()) remove_cgroup(folder);
  *this = {};
}

}  // namespace heddle
