#include "agent/cgroups/cgroup_fs.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "os/files.h"

namespace heddle {
namespace {

bool lists(std::string_view comma_separated, std::string_view word) {
  const auto words = split(comma_separated, ',');
  return std::ranges::find(words, word) != words.end();
}

// Lines are "id:controllers:path". An empty `controller` means v2.
std::optional<std::string_view> own_path(std::string_view membership, std::string_view controller) {
  for (std::string_view line : split(membership, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    const std::string_view controllers = line.substr(0, line.find(':'));
    if (controller.empty() ? controllers.empty() : lists(controllers, controller)) {
      return line.substr(line.find(':') + 1);
    }
  }
  return std::nullopt;
}

// Lines are "id parent device root mount-point options [tags] - type source super-options".
std::string own_folder(std::string_view mountinfo, std::string_view membership,
                       std::string_view controller) {
  const std::optional<std::string_view> path = own_path(membership, controller);
  if (!path || path->starts_with("/..")) return "";
  for (const std::string_view line : split(mountinfo, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    const bool serves = controller.empty() ? type == "cgroup2"
                                           : type == "cgroup" && lists(fields.back(), controller);
    // A container may be shown only a part of the hierarchy.
    const std::string_view shown = fields[3] == "/" ? "" : fields[3];
    if (!serves || !compose("{}/", *path).starts_with(compose("{}/", shown))) continue;
    return compose("{}{}", fields[4], *path == "/" ? "" : path->substr(shown.size()));
  }
  return "";
}

}  // namespace

std::set<std::string> Cgroup::folders() const {
  std::set<std::string> all{cpu, accounting, memory, processes, io, devices};
  all.erase("");
  return all;
}

Cgroup Cgroup::child(std::string_view name) const {
  Cgroup below = *this;
  for (std::string* const folder : below.members()) {
    if (!folder->empty()) folder->append("/").append(name);
  }
  return below;
}

Cgroup locate_cgroup(std::string_view mountinfo, std::string_view membership) {
  const auto folder = [&](std::string_view controller) {
    return own_folder(mountinfo, membership, controller);
  };
  Cgroup v1{.version = 1,
            .cpu = folder("cpu"),
            .accounting = folder("cpuacct"),
            .memory = folder("memory"),
            .processes = folder("pids"),
            .io = folder("blkio"),
            .devices = folder("devices")};
  if (!v1.folders().empty()) return v1;
  const std::string one = folder("");
  if (one.empty()) return {};
  Cgroup v2{.version = 2};
  for (std::string* const member : v2.members()) *member = one;
  return v2;
}

Cgroup own_cgroup() {
  return locate_cgroup(read_file("/proc/self/mountinfo").value_or(""),
                       read_file("/proc/self/cgroup").value_or(""));
}

std::int64_t kernel_weight(int version, double fraction) {
  const std::int64_t least = version == 1 ? 2 : 1;
  const std::int64_t most = version == 1 ? 262'144 : 10'000;
  return std::clamp<std::int64_t>(std::llround(fraction * static_cast<double>(most)), least, most);
}

Result<> write_cpu_weight(int version, const std::string& folder, std::int64_t weight) {
  return write_setting(folder, version == 1 ? "cpu.shares" : "cpu.weight", std::to_string(weight));
}

Result<> write_setting(const std::string& folder, std::string_view file, std::string_view value) {
  ensure(!folder.empty(), "a setting is written only where its controller is present");
  const std::string path = compose("{}/{}", folder, file);
  return write_all(TRY(open_file(path, O_WRONLY)).get(), value, path);
}

std::vector<std::string> read_words(const std::string& folder, std::string_view file) {
  if (folder.empty()) return {};
  std::string content = read_file(compose("{}/{}", folder, file)).value_or("");
  std::ranges::replace(content, '\n', ' ');
  const auto words = split(content, ' ');
  return {words.begin(), words.end()};
}

std::optional<std::int64_t> read_figure(const std::string& folder, std::string_view file,
                                        std::string_view key) {
  const std::vector<std::string> words = read_words(folder, file);
  auto at = key.empty() ? words.begin() : std::ranges::find(words, key);
  if (!key.empty() && at != words.end()) ++at;
  return at == words.end() ? std::nullopt : parse_number<std::int64_t>(*at);
}

std::vector<pid_t> processes_in(const std::string& folder) {
  std::vector<pid_t> pids;
  for (const std::string& word : read_words(folder, "cgroup.procs")) {
    // A process of another pid namespace is listed as 0, which kill(2) would take as "my group".
    if (const pid_t pid = parse_number<pid_t>(word).value_or(0); pid > 0) pids.push_back(pid);
  }
  for (const std::string& name : list_subfolders(folder)) {
    const std::vector<pid_t> below = processes_in(compose("{}/{}", folder, name));
    pids.insert(pids.end(), below.begin(), below.end());
  }
  return pids;
}

bool remove_cgroup(const std::string& folder) {
  if (::rmdir(folder.c_str()) == 0 || errno == ENOENT) return true;
  for (const std::string& name : list_subfolders(folder)) {
    remove_cgroup(compose("{}/{}", folder, name));
  }
  return ::rmdir(folder.c_str()) == 0;
}

}  // namespace heddle
