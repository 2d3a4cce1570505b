#include "support/daemon.h"

#include <filesystem>
#include <iostream>

#include "base/text.h"
#include "os/files.h"

namespace heddle::testing {
namespace {

void add_folders(const std::string& top, Words& found) {
  if (exists(top)) found.push_back(top);
  for (const std::string& name : list_subfolders(top)) {
    add_folders(compose("{}/{}", top, name), found);
  }
}

}  // namespace

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Daemon::Daemon(DaemonOptions options) : options_(std::move(options)), program_(files / "heddle") {
  // Copies, since other users may not be able to reach the build folder.
  for (const char* const name : {"heddle", "heddled"}) {
    std::filesystem::copy_file(built(name), files / name);
  }
  if (options_.dir.empty()) options_.dir = files / "state";
  if (options_.user) {
    ensure(::chown(files.path().c_str(), options_.user->uid, options_.user->gid) == 0, "chown");
  }
  options_.flags = options_.flags + Words{"--config", files.write("config.toml", options_.config)};
  start();
}

Daemon::~Daemon() {
  try {
    if (options_.role == "manager") {
      stop(SIGKILL);
      return;
    }
    process_->signal(SIGCONT);
    if (process_->has_ended() || std::ranges::count(options_.flags, "--keep-tasks") > 0) {
      stop(SIGKILL);
      std::erase(options_.flags, "--keep-tasks");
      launch();
      // An agent is never ready without its manager.
      eventually([&] { return process_->has_ended() || cli({"status"}).status == 0; });
    }
    process_->signal(SIGINT);  // Two signals skip the grace.
    stop(SIGTERM);
  } catch (const std::exception& problem) {
    std::cerr << "the daemon was not cleaned up: " << problem.what() << '\n';
  }
}

void Daemon::launch() {
  ChildOptions how = as();
  how.cgroup = options_.cgroup;
  process_ = std::make_unique<Child>(
      options_.prefix + command(Words{options_.role, "--any-port"} + options_.flags), how);
}

void Daemon::start() {
  launch();
  eventually([&] { return process_->out().starts_with("ready") || process_->has_ended(); });
  if (!process_->out().starts_with("ready")) {
    throw std::runtime_error(compose("heddle {}: {}", options_.role, process_->err()));
  }
  if (options_.role != "manager") cgroup_tops_ = json({"doctor"})["cgroups"];
}

void Daemon::start_upgraded() {
  options_.release.clear();
  start();
}

Finished Daemon::stop(int signal) {
  process_->signal(signal);
  return process_->wait();
}

Words Daemon::join_flags(const std::string& name) const {
  const std::string token = ok({"join-token"});
  return {"--join",  json({"status"})["endpoints"]["agents"],
          "--token", token.substr(0, token.find('\n')),
          "--name",  name};
}

std::string Daemon::node_state(const std::string& name) const {
  for (const Json& node : json({"nodes"})) {
    if (node["name"] == name) return node["state"];
  }
  return "";
}

Words Daemon::command(const Words& arguments) const {
  const std::string& program = options_.release.empty() ? program_ : options_.release;
  return Words{program, "--dir", options_.dir} + arguments;
}

ChildOptions Daemon::as(const std::optional<User>& user) const {
  return {.user = user ? user : options_.user, .folder = files.path()};
}

Finished Daemon::cli(const Words& arguments, const std::optional<User>& user) const {
  return run(command(arguments), as(user));
}

Finished Daemon::script(const std::string& text) const {
  return run({"sh", "-c", compose("heddle() {{ {} \"$@\"; }}\n{}", join(command({}), " "), text)},
             as());
}

std::string Daemon::ok(const Words& arguments, const std::optional<User>& user) const {
  const Finished done = cli(arguments, user);
  if (done.status == 0) return done.out;
  throw std::runtime_error(
      compose("heddle {} exited with {}: {}", join(arguments, " "), done.status, done.err));
}

Json Daemon::json(const Words& arguments) const {
  return must(parse_json(ok(arguments + Words{"--json"})));
}

std::string Daemon::submit(const Words& arguments, const std::optional<User>& user) const {
  const std::string line = ok(Words{"submit"} + arguments, user);
  return line.substr(0, line.find('\n'));
}

Json Daemon::finish(const std::string& id) const {
  cli({"wait", id});
  return show(id);
}

Words Daemon::await_lines(const std::string& id, std::size_t count) const {
  Words lines;
  const bool came = eventually([&] {
    const std::string out = ok({"logs", id});
    const auto found = split(std::string_view(out).substr(0, out.rfind('\n') + 1), '\n');
    lines.assign(found.begin(), found.end());
    return lines.size() >= count;
  });
  if (!came) {
    throw std::runtime_error(compose("job {} wrote only {} of {} lines", id, lines.size(), count));
  }
  return lines;
}

bool Daemon::enforces(std::string_view capability) const {
  const Json doctor = json({"doctor"});
  for (const Json& entry : doctor["capabilities"]) {
    if (entry["name"] == std::string(capability)) return entry["enforced"];
  }
  throw std::runtime_error("doctor does not know of " + std::string(capability));
}

Words Daemon::cgroups() const {
  Words found;
  for (const std::string& top : cgroup_tops_) {
    // On v2 the daemon's own leaf is beside the tasks' subtree.
    add_folders(top.ends_with("/tasks") ? parent_of(top) : top, found);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace heddle::testing
