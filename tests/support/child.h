#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/model/job.h"
#include "os/fd.h"

namespace heddle::testing {

using Words = std::vector<std::string>;

struct ChildOptions {
  std::optional<User> user;
  std::string folder = "/";
  Environment env;     // On top of this process's, from which HEDDLE_DIR is taken out.
  std::string cgroup;  // A folder to start in.
  std::string input = "/dev/null";
};

struct Finished {
  int status = 0;  // 128 + the signal, if one ended it.
  std::string out;
  std::string err;
};

// A process whose output is kept. It is killed if it outlives the object.
class Child {
 public:
  explicit Child(const Words& command, const ChildOptions& options = {});
  Child(const Child&) = delete;
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // So far.
  [[nodiscard]] std::string out() const;
  [[nodiscard]] std::string err() const;
  [[nodiscard]] bool has_ended() const;

  void signal(int number) const;
  Finished wait();

 private:
  Fd out_;
  Fd err_;
  pid_t pid_;
  std::optional<int> status_;
};

Finished run(const Words& command, const ChildOptions& options = {});

// A zombie is not alive.
bool is_alive(pid_t pid);

}  // namespace heddle::testing
