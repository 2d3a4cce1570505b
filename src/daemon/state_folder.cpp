#include "daemon/state_folder.h"

#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "base/text.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/log.h"
#include "os/sockets.h"

namespace heddle {
namespace {

// Whoever can change these files can make the daemon run anything.
Result<> check_ownership(const std::string& path) {
  struct stat facts{};
  if (::lstat(path.c_str(), &facts) != 0 || facts.st_uid == ::geteuid() || facts.st_uid == 0) {
    return {};
  }
  return fail({.code = ErrorCode::kForbidden,
               .place = printable(path),
               .cause = compose("it belongs to uid {}, who could steer this daemon through it",
                                facts.st_uid),
               .remedy = "start the daemon as that user, or choose another --dir"});
}

Result<Fd> lock(const std::string& folder) {
  Fd file = TRY(open_file(folder + "/heddle.lock", O_RDWR | O_CREAT | O_NOFOLLOW));
  // A daemon that was killed a moment ago may not have let go yet.
  struct flock whole{.l_type = F_WRLCK};
  for (int tries = 0; tries < 50; ++tries) {
    if (::fcntl(file.get(), F_SETLK, &whole) == 0) return file;
    if (errno != EAGAIN && errno != EACCES) return fail(system_error(folder, "lock the folder"));
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  ::fcntl(file.get(), F_GETLK, &whole);
  return fail(
      {.code = ErrorCode::kConflict,
       .place = printable(folder),
       .cause = compose("another heddle (pid {}) is already running on this folder", whole.l_pid),
       .remedy = "use that one, stop it first, or choose another folder with --dir"});
}

}  // namespace

Result<StateFolder> StateFolder::claim(const std::string& path) {
  StateFolder folder;
  std::error_code problem;
  std::filesystem::create_directories(path, problem);
  if (!problem) folder.path_ = std::filesystem::canonical(path, problem);
  if (problem) return fail(system_error(path, "make the state folder", problem.value()));

  TRY(check_ownership(folder.path_));
  TRY(check_ownership(folder.containers()));
  for (const std::string& part : folder.private_parts()) TRY(check_ownership(part));
  folder.lock_ = TRY(lock(folder.path_));
  if ((std::filesystem::status(folder.path_, problem).permissions() &
       std::filesystem::perms::others_write) != std::filesystem::perms::none) {
    log_warning(folder.path_ +
                " is writable by every user, who could steer this daemon through "
                "it; close it with chmod o-w");
  }

  // Others must reach the socket, and nothing else. SQLite gives its log the mode of the store.
  TRY(make_folder(folder.agent(), 0700));
  TRY(make_folder(folder.logs(), 0700));
  TRY(make_folder(folder.containers(), 0711));  // Each user has a folder of their own in it.
  folder.socket_remover_ = {
      nullptr, [socket = folder.socket()](void* /*none*/) { ::unlink(socket.c_str()); }};
  for (const std::string& part : folder.private_parts()) {  // A restored backup may be open to all.
    using std::filesystem::perms;
    // Containers that are still running pass through it to their log folders.
    const perms kept = part == folder.logs() ? perms::group_exec | perms::others_exec : perms::none;
    std::filesystem::permissions(part, (perms::group_all | perms::others_all) & ~kept,
                                 std::filesystem::perm_options::remove, problem);
  }
  return folder;
}

std::vector<std::string> StateFolder::private_parts() const {
  return {store(),          store() + "-wal",    store() + "-shm", agent(),  logs(),
          path_ + "/token", path_ + "/yarn.key", sidecar(),        renewer()};
}

Result<std::string> StateFolder::make_store() const {
  TRY(open_file(store(), O_RDWR | O_CREAT));
  return store();
}

std::string StateFolder::socket() const { return compose("{}/{}", path_, kSocketName); }

Result<std::string> StateFolder::secret(std::string_view name) const {
  const std::string file = compose("{}/{}", path_, name);
  std::string token = read_file(file).value_or("");
  token.resize(std::min(token.find_first_of("\r\n"), token.size()));
  if (token.empty()) {
    token = random_hex(32);
    TRY(replace_file(file, token + "\n"));
  }
  return token;
}

Result<Fd> StateFolder::listen_on_kept_port(std::string_view name, const std::string& host) const {
  const std::string file = compose("{}/{}.port", path_, name);
  if (const auto kept = parse_number<std::uint16_t>(read_file(file).value_or(""))) {
    if (Result<Fd> listener = listen_tcp(host, *kept)) return listener;
    log_warning(compose("port {} is no longer free, so {} moves to another", *kept, name));
  }
  Fd listener = TRY(listen_tcp(host, 0));
  TRY(replace_file(file, std::to_string(port_of(listener))));
  return listener;
}

}  // namespace heddle
