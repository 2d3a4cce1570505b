#include "os/programs.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "os/process.h"

namespace heddle {
namespace {

std::string path_beside(const char* name) {
  std::error_code unknown;
  return std::filesystem::read_symlink(kOwnProgram, unknown).replace_filename(name);
}

Error missing_sibling(const std::string& path) {
  Error error = system_error(path, "run the program");
  error.remedy = "install heddle and heddled in one folder";
  return error;
}

}  // namespace

Error exec_daemon_program(const std::vector<std::string>& arguments) {
  std::vector<std::string> command{path_beside("heddled")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  ::execv(command[0].c_str(), exec_array(command).data());
  return missing_sibling(command[0]);
}

const Result<std::string>& client_program() {
  static const Result<std::string> opened = []() -> Result<std::string> {
    const std::string path = path_beside("heddle");
    const Fd file(::open(path.c_str(), O_PATH | O_CLOEXEC));
    if (!file) return fail(missing_sibling(path));
    // Above the numbers at which a child is given descriptors.
    return compose("{}{}", kOwnDescriptors,
                   ::fcntl(file.get(), F_DUPFD_CLOEXEC, kDaemonProgramFd + 1));
  }();
  return opened;
}

}  // namespace heddle
