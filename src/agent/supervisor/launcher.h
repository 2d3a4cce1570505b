#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "os/fd.h"

namespace heddle {

// The name under which `heddle` runs as the launcher, and its supervisors after it. It does not
// say "heddle", so that `pkill heddle` ends the daemon and leaves the tasks watched.
constexpr std::string_view kLauncherName = "task-supervisor";

// Runs `heddle` under another name, with `socket` as its descriptor kHelperSocket. It has a session
// of its own and none of the daemon's descriptors, signal settings or environment, so that neither
// a terminal nor a pipe ties the tasks to the daemon.
constexpr int kHelperSocket = 3;
Result<pid_t> spawn_helper(std::string_view name, const Fd& socket,
                           const std::vector<std::string>& environment = {});

// The launcher's main(). It returns when the daemon is gone.
int run_launcher();

// The daemon's end of the launcher: a small process that forks a supervisor for each socket
// that it is handed. Forking the daemon itself would be slow, and would copy its memory.
class Launcher {
 public:
  static Result<std::unique_ptr<Launcher>> start();
  // Ends the launcher, but not its supervisors.
  ~Launcher();

  [[nodiscard]] pid_t pid() const { return pid_; }
  Result<> send(const Fd& line);

  // Readable when an answer is waiting. Answers come in the order of the requests.
  [[nodiscard]] int answers() const { return socket_.get(); }
  // The supervisor's pid, or -1 if none could be made. Nothing if the launcher has died.
  std::optional<pid_t> receive();

 private:
  Launcher(pid_t pid, Fd socket) : pid_(pid), socket_(std::move(socket)) {}

  pid_t pid_;
  Fd socket_;
};

}  // namespace heddle
