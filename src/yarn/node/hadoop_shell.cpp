#include "yarn/node/hadoop_shell.h"

#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "os/files.h"
#include "os/process.h"
#include "yarn/node/hadoop_environment.h"

namespace heddle::yarn {
namespace {

constexpr std::size_t kLongestShellComplaint = 1000;

Result<std::string> find_hadoop_for_logs() {
  Result<std::string> found = find_hadoop();
  if (found) return found;
  return fail(
      {.cause = "there is no `hadoop` command to reach it with",
       .remedy = "set HADOOP_HOME or, for a daemon, hadoop_command or webhdfs under [yarn]"});
}

// Hadoop's words for a caller with nothing to show, and for a token that is too old or cancelled.
bool tells_of_failed_login(std::string_view complaint) {
  constexpr std::array kPhrases{
      "Client cannot authenticate via", "SIMPLE authentication is not enabled",
      " has expired, current time", ") is expired, current time", "can't be found in cache"};
  return std::ranges::any_of(kPhrases, [&](const char* phrase) {
    return complaint.find(phrase) != std::string_view::npos;
  });
}

}  // namespace

std::string escape_for_glob(std::string_view path) {
  std::string escaped;
  for (const char letter : path) {
    if (std::string_view("\\*?[]{}").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

Result<HadoopShell> HadoopShell::of_caller() {
  HadoopShell shell;
  shell.command_ = {TRY(find_hadoop_for_logs())};
  return shell;
}

Result<HadoopShell> HadoopShell::as_user(std::vector<std::string> command, const std::string& user,
                                         std::string_view credentials) {
  if (command.empty()) command = {TRY(find_hadoop_for_logs())};
  default_homes();
  HadoopShell shell;
  shell.command_ = {"/usr/bin/env", "-i", "--chdir=/", "LC_ALL=C.UTF-8",
                    "HADOOP_USER_NAME=" + user};
  // In memory, so that the tokens are on no command line, and are left on no disk.
  if (!credentials.empty()) {
    shell.token_file_ = TRY(memory_file(credentials));
    shell.command_.emplace_back("HADOOP_TOKEN_FILE_LOCATION=/proc/self/fd/3");
  }
  for (const auto& [name, value] : node_environment()) {
    shell.command_.push_back(compose("{}={}", name, value));
  }
  shell.command_.insert(shell.command_.end(), command.begin(), command.end());
  return shell;
}

Result<std::string> HadoopShell::run(const std::vector<std::string>& arguments, int input) const {
  std::vector<std::string> command = command_;
  command.emplace_back("fs");
  command.insert(command.end(), arguments.begin(), arguments.end());
  const Fd output = TRY(memory_file(""));
  int status = 0;
  const SpawnSetup setup{.input = input, .output = output.get(), .extra = token_file_.get()};
  ::waitpid(TRY(spawn(command, setup)), &status, 0);
  ::lseek(output.get(), 0, SEEK_SET);
  std::string told = TRY(read_rest(output, "hadoop's output"));
  if (status == 0) return told;
  // Its own complaint comes after what its libraries log.
  std::vector<std::string_view> lines = split(told, '\n');
  std::erase_if(lines, [](std::string_view line) { return line.starts_with('\t'); });
  const std::string_view last = lines.empty() ? "" : lines.back();
  Error error{.code = ErrorCode::kUnavailable,
              .cause = compose("`hadoop fs` ended with status {}: {}", shell_status(status),
                               printable(last.substr(0, kLongestShellComplaint))),
              .remedy = "check that the file system is up, and the user's rights there"};
  if (last.ends_with("No such file or directory")) {
    error.code = ErrorCode::kNotFound;
  } else if (tells_of_failed_login(last)) {
    error.code = ErrorCode::kUnauthenticated;
    error.remedy = "run kinit or, for an application, submit with a token for that file system";
  }
  return fail(error);
}

}  // namespace heddle::yarn
