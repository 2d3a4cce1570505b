// The programs that system tests run as tasks, in one binary that also works in the bare VM.

#include <arpa/inet.h>
#include <linux/keyctl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <thread>

#include "base/text.h"
#include "base/units.h"
#include "os/files.h"
#include "os/process.h"
#include "os/sockets.h"

namespace heddle {
namespace {

using Arguments = std::vector<std::string>;

std::size_t number(const std::string& digits) { return parse_number<std::size_t>(digits).value(); }

char* touched(std::size_t bytes) {
  void* const memory =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return static_cast<char*>(std::memset(memory, 1, bytes));
}

Result<> say(const std::string& line) { return write_all(STDOUT_FILENO, line + "\n", "stdout"); }

[[noreturn]] void rest() {
  while (true) ::pause();
}

// spin
Result<> spin(const Arguments& /*arguments*/) {
  for (volatile std::uint64_t turns = 0;;) turns = turns + 1;
}

// touch MIB
Result<> touch(const Arguments& arguments) {
  touched(number(arguments.at(0)) * kMiB);
  return {};
}

// await FILE [STATUS]: ends once the file is there.
Result<> await(const Arguments& arguments) {
  while (!exists(arguments.at(0))) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  ::_exit(arguments.size() > 1 ? static_cast<int>(number(arguments[1])) : 0);
}

// stream FILE MIB buffered|direct: writes the file and reads it back, and prints the seconds of
// each.
Result<> stream(const Arguments& arguments) {
  const std::size_t blocks = number(arguments.at(1));
  const int mode = arguments.at(2) == "direct" ? O_DIRECT : 0;
  char* const block = touched(kMiB);
  const Fd file = TRY(open_file(arguments.at(0), O_RDWR | O_CREAT | mode));
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < blocks; ++i) TRY(write_all(file.get(), {block, kMiB}, arguments[0]));
  const auto written = std::chrono::steady_clock::now();
  ::lseek(file.get(), 0, SEEK_SET);
  for (std::size_t i = 0; i < blocks; ++i) {
    if (::read(file.get(), block, kMiB) != kMiB) return fail(system_error(arguments[0], "read"));
  }
  return say(compose("{} {}", to_seconds(written - start),
                     to_seconds(std::chrono::steady_clock::now() - written)));
}

// escape: prints its own pid, that of a child which ignores SIGTERM, and that of a daemon.
Result<> escape(const Arguments& /*arguments*/) {
  if (::fork() == 0) {
    std::signal(SIGTERM, SIG_IGN);
  } else if (::fork() == 0) {
    ::setsid();
    if (::fork() != 0) ::_exit(0);
  }
  TRY(say(std::to_string(::getpid())));
  rest();
}

// fork MOST: prints how many children it could make.
Result<> fork_many(const Arguments& arguments) {
  std::size_t made = 0;
  for (pid_t pid = 0; made < number(arguments.at(0)) && (pid = ::fork()) >= 0; ++made) {
    if (pid == 0) rest();
  }
  return say(std::to_string(made));
}

// count LINES: prints the numbers from 1 on.
Result<> count(const Arguments& arguments) {
  std::string lines;
  for (std::size_t line = 1; line <= number(arguments.at(0)); ++line) {
    lines += compose("{}\n", line);
  }
  return write_all(STDOUT_FILENO, lines, "stdout");
}

// echo ARGUMENT...: prints each as it came, followed by NUL.
Result<> echo(const Arguments& arguments) {
  for (const std::string& argument : arguments) {
    TRY(write_all(STDOUT_FILENO, argument + '\0', "stdout"));
  }
  return {};
}

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// meet: each rank sends its number to rank 0, which prints their sum.
Result<> meet(const Arguments& /*arguments*/) {
  const auto port = static_cast<std::uint16_t>(number(variable("MASTER_PORT")));
  if (variable("RANK") == "0") {
    const Fd listener = TRY(listen_loopback(port));
    std::size_t sum = 0;
    for (std::size_t met = 1; met < number(variable("WORLD_SIZE")); ++met) {
      const Fd peer(::accept(listener.get(), nullptr, nullptr));
      sum += number(TRY(read_rest(peer, "a peer")));
    }
    return say(compose("sum {}", sum));
  }
  if (variable("MASTER_ADDR") != "127.0.0.1") return invalid("MASTER_ADDR is not loopback", "");
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  while (true) {
    const Fd first(::socket(AF_INET, SOCK_STREAM, 0));
    if (::connect(first.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
      return write_all(first.get(), variable("RANK"), "rank 0");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

volatile std::sig_atomic_t notices = 0;

// train [FILE]: like a trainer, it handles SIGTERM, and needs a child that does not in order to
// save its work. It prints that child's pid, and on the signal waits for the file.
Result<> train(const Arguments& arguments) {
  auto [ours, theirs] = TRY(make_fd_sockets());
  char batch = 0;
  const pid_t loader = ::fork();
  if (loader == 0) {
    ours.close();
    while (::read(theirs.get(), &batch, 1) == 1) TRY(write_all(theirs.get(), "b", "the trainer"));
    rest();
  }
  theirs.close();
  std::signal(SIGTERM, [](int) { notices = notices + 1; });
  TRY(say(std::to_string(loader)));
  while (notices == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  TRY(say("saving"));
  while (!arguments.empty() && !exists(arguments[0])) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  const bool has_batch =
      ::send(ours.get(), "?", 1, MSG_NOSIGNAL) == 1 && ::read(ours.get(), &batch, 1) == 1;
  return say(has_batch ? compose("saved after {}", int{notices}) : "lost its loader");
}

Result<> become_command(const Arguments& command) {
  ::execvp(command.at(0).c_str(), exec_array(command).data());
  return fail(system_error(command[0], "run it"));
}

// own-mounts COMMAND...: runs it in a mount namespace that passes nothing on.
Result<> own_mounts(const Arguments& arguments) {
  if (::unshare(CLONE_NEWNS) != 0 ||
      ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
    return fail(system_error("", "make a mount namespace"));
  }
  return become_command(arguments);
}

// own-keyring COMMAND...: runs it with a new session keyring, as systemd does a service.
Result<> own_keyring(const Arguments& arguments) {
  ::syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr);
  return become_command(arguments);
}

// key NAME: prints whether the session keyring had such a key, and then adds one.
Result<> key(const Arguments& arguments) {
  const char* const name = arguments.at(0).c_str();
  const bool had =
      ::syscall(SYS_keyctl, KEYCTL_SEARCH, KEY_SPEC_SESSION_KEYRING, "user", name, 0) > 0;
  if (::syscall(SYS_add_key, "user", name, "x", 1, KEY_SPEC_SESSION_KEYRING) < 0) {
    return fail(system_error(name, "add the key"));
  }
  return say(had ? "found" : "new");
}

// segment KEY: prints whether there was such a System V segment, and then makes one.
Result<> segment(const Arguments& arguments) {
  const auto name = static_cast<key_t>(number(arguments.at(0)));
  return say(::shmget(name, 1, IPC_CREAT | IPC_EXCL | 0600) >= 0 ? "new" : "found");
}

}  // namespace
}  // namespace heddle

int main(int argc, char** argv) try {
  using namespace heddle;
  const std::map<std::string, std::function<Result<>(const Arguments&)>> modes{
      {"spin", spin},
      {"touch", touch},
      {"await", await},
      {"stream", stream},
      {"escape", escape},
      {"fork", fork_many},
      {"count", count},
      {"echo", echo},
      {"meet", meet},
      {"train", train},
      {"key", key},
      {"segment", segment},
      {"own-mounts", own_mounts},
      {"own-keyring", own_keyring}};
  const Result<> done = modes.at(argc > 1 ? argv[1] : "")({argv + 2, argv + argc});
  if (!done) std::ignore = write_all(STDERR_FILENO, describe(done.error()) + "\n", "stderr");
  return done ? 0 : 1;
} catch (const std::exception&) {
  return 2;
}
