#include "agent/supervisor/notice_sender.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <filesystem>

#include "base/text.h"
#include "base/time.h"
#include "os/files.h"

namespace heddle {
namespace {

constexpr Duration kCheckHelpersEvery{100};
constexpr std::size_t kMostOfACommandLine = 4096;

enum class Role : std::uint8_t { kProgram, kShell, kLauncher, kWrapper, kFilter };

constexpr auto kShells = std::to_array<std::string_view>(
    {"sh", "ash", "bash", "csh", "dash", "fish", "ksh", "mksh", "tcsh", "zsh"});
// On SIGTERM, mpirun kills its ranks within two seconds, and torchrun signals each worker's whole
// process group. Either ends all ranks when one of them dies of a signal.
constexpr auto kLaunchers = std::to_array<std::string_view>(
    {"mpirun", "mpirun.openmpi", "mpirun.mpich", "mpiexec", "mpiexec.openmpi", "mpiexec.mpich",
     "mpiexec.hydra", "hydra_pmi_proxy", "orterun", "orted", "prterun", "prted", "torchrun",
     "torch.distributed.run", "torch.distributed.launch", "accelerate", "deepspeed",
     "deepspeed.launcher.launch"});
// These run one command, and would pass the signal on to processes that are to be spared.
constexpr auto kWrappers = std::to_array<std::string_view>({"timeout", "uv"});
constexpr auto kFilters = std::to_array<std::string_view>(
    {"tee", "cat", "grep", "sed", "awk", "gawk", "mawk", "ts", "logger"});

std::string_view after_last_slash(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// A script of Python's or Perl's goes by its own name or its module's, and any other by its
// interpreter's.
std::string program_name_of(pid_t pid) {
  const std::string line =
      read_file(compose("/proc/{}/cmdline", pid), kMostOfACommandLine).value_or("");
  const std::vector<std::string_view> words = split(line, '\0');
  if (words.empty()) return "";
  const std::string_view name = after_last_slash(words[0]);
  if (!name.starts_with("python") && name != "perl") return std::string(name);
  const auto script = std::find_if(words.begin() + 1, words.end(),
                                   [](std::string_view word) { return !word.starts_with('-'); });
  return std::string(script == words.end() ? name : after_last_slash(*script));
}

Role role_of(pid_t pid) {
  const std::string name = program_name_of(pid);
  const auto is_among = [&](const auto& names) { return std::ranges::count(names, name) > 0; };
  if (is_among(kShells)) return Role::kShell;
  if (is_among(kLaunchers)) return Role::kLauncher;
  if (is_among(kWrappers)) return Role::kWrapper;
  return is_among(kFilters) ? Role::kFilter : Role::kProgram;
}

// What /proc/PID/status says of a process's signals.
class SignalState {
 public:
  explicit SignalState(pid_t pid)
      : status_(read_file(compose("/proc/{}/status", pid)).value_or("")) {}

  [[nodiscard]] bool handles(int signal) const { return has("\nSigCgt:\t", signal); }
  [[nodiscard]] bool is_stopped() const {
    return value_of("\nState:\t").starts_with('T') || has("\nShdPnd:\t", SIGSTOP);
  }

 private:
  [[nodiscard]] std::string_view value_of(std::string_view label) const {
    const std::size_t at = status_.find(label);
    return at == std::string::npos ? "" : std::string_view(status_).substr(at + label.size());
  }

  [[nodiscard]] bool has(std::string_view label, int signal) const {
    const std::string_view digits = value_of(label);
    std::uint64_t mask = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), mask, 16);
    return ((mask >> (signal - 1)) & 1U) != 0;
  }

  std::string status_;
};

std::string target_of_descriptor(pid_t pid, int descriptor) {
  std::error_code unknown;
  return std::filesystem::read_symlink(compose("/proc/{}/fd/{}", pid, descriptor), unknown);
}

// Such a filter ends by itself once its writers have.
bool reads_output_of_task(const ProcessTree& tree, pid_t filter) {
  const std::string input = target_of_descriptor(filter, STDIN_FILENO);
  return input.starts_with("pipe:") &&
         std::ranges::any_of(tree.descendants_of(::getpid()), [&](pid_t writer) {
           return target_of_descriptor(writer, STDOUT_FILENO) == input ||
                  target_of_descriptor(writer, STDERR_FILENO) == input;
         });
}

struct Visit {
  pid_t pid = 0;
  bool is_under_launcher = false;
};

bool is_spared(const ProcessTree& tree, const Visit& visit, Role role, bool handles_signal) {
  if (role == Role::kFilter) return reads_output_of_task(tree, visit.pid);
  if (tree.children_of(visit.pid).empty()) return false;
  if (role == Role::kShell) return visit.is_under_launcher && !handles_signal;
  return role != Role::kProgram;
}

}  // namespace

void NoticeSender::send(Clock::time_point grace_ends) {
  grace_ends_ = grace_ends;
  helpers_.clear();
  const ProcessTree tree;
  for (const pid_t pid : tree.descendants_of(::getpid())) {
    if (SignalState(pid).is_stopped()) ::kill(pid, SIGCONT);
  }
  send_from(tree, tree.children_of(::getpid()));
}

// The supervisor is the parent of every orphan.
void NoticeSender::check_helpers() {
  if (Clock::now() < next_check_) return;
  const ProcessTree tree;
  std::vector<pid_t> orphans = tree.children_of(::getpid());
  std::erase_if(orphans, [&](pid_t pid) { return !helpers_.contains(pid); });
  send_from(tree, orphans);
}

// All are judged before the first is signalled, since its death changes what the others look like.
void NoticeSender::send_from(const ProcessTree& tree, const std::vector<pid_t>& tops) {
  std::vector<Visit> visits;
  visits.reserve(tops.size());
  for (const pid_t pid : tops) visits.push_back({.pid = pid});
  std::set<pid_t> seen;
  std::vector<pid_t> chosen;
  for (std::size_t next = 0; next < visits.size(); ++next) {
    const Visit visit = visits[next];
    if (!seen.insert(visit.pid).second) continue;
    helpers_.erase(visit.pid);
    const Role role = role_of(visit.pid);
    const bool handles_signal = SignalState(visit.pid).handles(signal_);
    if (!is_spared(tree, visit, role, handles_signal)) chosen.push_back(visit.pid);
    if (role == Role::kProgram && handles_signal) {
      const std::vector<pid_t> below = tree.descendants_of(visit.pid);
      helpers_.insert(below.begin(), below.end());
      continue;
    }
    for (const pid_t child : tree.children_of(visit.pid)) {
      visits.push_back(
          {.pid = child, .is_under_launcher = visit.is_under_launcher || role == Role::kLauncher});
    }
  }
  // Parents come first, so that no shell goes on to its next command.
  for (const pid_t pid : chosen) ::kill(pid, signal_);

  const Clock::time_point soon = Clock::now() + kCheckHelpersEvery;
  next_check_ = helpers_.empty() || soon > grace_ends_ ? Clock::time_point::max() : soon;
}

}  // namespace heddle
