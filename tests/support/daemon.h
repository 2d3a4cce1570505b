#pragma once

#include <csignal>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "codec/json.h"
#include "support/child.h"
#include "support/scratch.h"

namespace heddle::testing {

Words operator+(Words left, const Words& right);

struct DaemonOptions {
  // TOML. By default enough memory is declared for any test, whatever the machine has.
  std::string config = "[local]\nmemory = '64GiB'";
  std::optional<User> user;
  std::string dir;     // By default a fresh one.
  std::string cgroup;  // A folder to start in.
  Words flags;
  std::string role = "up";  // Or "manager" or "agent".
  Words prefix;             // A command that runs the daemon, such as `ip netns exec NAME`.
  std::string release;      // Another heddle, which is the daemon and the CLI until an upgrade.
};

// A real daemon on a folder of its own, driven through the real CLI. Commands run in `files`.
class Daemon {
 public:
  explicit Daemon(DaemonOptions options = {});
  // Leaves no task or cgroup behind, even if the test has killed the daemon.
  ~Daemon();

  // Returns once it is ready.
  void start();
  // The same, with this build in place of the release.
  void start_upgraded();
  // Returns at once.
  void launch();
  Finished stop(int signal = SIGTERM);
  [[nodiscard]] Child& process() const { return *process_; }
  [[nodiscard]] const std::string& dir() const { return options_.dir; }

  // For `heddle agent`: the flags with which to join this manager.
  [[nodiscard]] Words join_flags(const std::string& name) const;

  [[nodiscard]] Words command(const Words& arguments) const;
  [[nodiscard]] ChildOptions as(const std::optional<User>& user = {}) const;
  Finished cli(const Words& arguments, const std::optional<User>& user = {}) const;
  // Runs a shell script, in which `heddle` is a client of this daemon.
  Finished script(const std::string& text) const;

  // These throw if the command fails.
  std::string ok(const Words& arguments, const std::optional<User>& user = {}) const;
  [[nodiscard]] Json json(const Words& arguments) const;
  // Takes what follows `heddle submit`, and returns the id.
  std::string submit(const Words& arguments, const std::optional<User>& user = {}) const;
  [[nodiscard]] Json show(const std::string& id) const { return json({"show", id}); }
  [[nodiscard]] std::string state(const std::string& id) const { return show(id)["state"]; }
  // Shows the job once it has ended.
  Json finish(const std::string& id) const;
  // The job's standard output, once that has so many lines.
  Words await_lines(const std::string& id, std::size_t count) const;

  // By the name that `heddle doctor` gives it.
  [[nodiscard]] bool enforces(std::string_view capability) const;
  // The node's state in `heddle nodes`, or "" if there is none of that name.
  [[nodiscard]] std::string node_state(const std::string& name) const;
  // Every cgroup of this daemon's, as folders.
  [[nodiscard]] Words cgroups() const;

  Scratch files;

 private:
  DaemonOptions options_;
  std::string program_;
  std::unique_ptr<Child> process_;
  Words cgroup_tops_;
};

}  // namespace heddle::testing
