#include "agent/cgroups/systemd_scope.h"

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include "agent/cgroups/cgroup_fs.h"
#include "os/files.h"
#include "os/process.h"
#include "os/programs.h"

namespace heddle {
namespace {

constexpr const char* kMarker = "HEDDLE_IN_SCOPE";

bool can_use(const std::string& folder) {
  const bool is_top = !exists(folder + "/cgroup.type");  // The top cgroup may hold anything.
  return ::access(folder.c_str(), W_OK) == 0 &&
         (is_top || read_words(folder, "cgroup.procs").size() == 1);
}

std::vector<std::string> in_scope(const std::vector<std::string>& command) {
  std::vector<std::string> whole{"systemd-run", ::geteuid() == 0 ? "--system" : "--user",
                                 "--scope",     "--quiet",
                                 "--collect",   "--property=Delegate=yes",
                                 "--"};
  whole.insert(whole.end(), command.begin(), command.end());
  return whole;
}

bool succeeds_quietly(const std::vector<std::string>& command) {
  const Result<pid_t> pid = spawn(command, {});
  int status = -1;
  return pid && ::waitpid(*pid, &status, 0) == *pid && status == 0;
}

}  // namespace

void move_to_delegated_scope(const std::vector<std::string>& arguments) {
  const Cgroup own = own_cgroup();
  if (own.version != 2 || can_use(own.cpu) || std::getenv(kMarker) != nullptr) return;

  // There is no way back from exec, so try a harmless command first.
  std::error_code unknown;
  std::vector<std::string> command{std::filesystem::read_symlink(kOwnProgram, unknown)};
  if (unknown || !succeeds_quietly(in_scope({command[0], "--version"}))) return;

  command.insert(command.end(), arguments.begin(), arguments.end());
  ::setenv(kMarker, "1", /*replace=*/1);
  ::execvp("systemd-run", exec_array(in_scope(command)).data());
}

}  // namespace heddle
