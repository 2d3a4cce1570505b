#include "os/programs.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "os/files.h"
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

Result<std::string> output_of_daemon_program(const std::vector<std::string>& arguments) {
  std::vector<std::string> command{path_beside("heddled")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const Fd output = TRY(memory_file(""));
  const Result<pid_t> child = spawn(command, {.output = output.get(), .keeps_stderr = true});
  if (!child) return fail(missing_sibling(command[0]));
  int status = 0;
  if (::waitpid(*child, &status, 0) < 0 || status != 0) {
    return fail({.code = ErrorCode::kSystem,
                 .place = printable(command[0]),
                 .cause = compose("it ended with the status {}", shell_status(status)),
                 .remedy = "install heddle and heddled of one version"});
  }
  ::lseek(output.get(), 0, SEEK_SET);
  return read_rest(output, command[0]);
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
