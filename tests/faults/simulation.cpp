#include "faults/simulation.h"

#include <unistd.h>

#include <array>
#include <csignal>

#include "faults/saboteur.h"
#include "faults/users.h"
#include "os/log.h"

namespace heddle::faults {
namespace {

constexpr Duration kFaultsLast = 50s;
constexpr Duration kSettlesWithin = 15min;

// Writes its line if the process dies while it exists, and keeps the product's log quiet.
class LastWords {
 public:
  explicit LastWords(std::string line) {
    words = std::move(line);
    for (std::size_t i = 0; i < kSignals.size(); ++i) before_[i] = std::signal(kSignals[i], say);
    mute_log(true);
  }
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords() {
    for (std::size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], before_[i]);
    mute_log(false);
  }

 private:
  static constexpr std::array kSignals{SIGABRT, SIGSEGV, SIGFPE};

  static void say(int signal) {
    std::ignore = ::write(STDERR_FILENO, words.data(), words.size());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static inline std::string words;
  std::array<void (*)(int), kSignals.size()> before_{};
};

std::string find_unsettled(const World& world) {
  if (std::string what = world.referee.find_unsettled(); !what.empty()) return what;
  for (const ModelAgent& agent : world.agents) {
    if (agent.is_superseded()) continue;
    if (!agent.is_welcome()) return agent.machine.label() + " has not joined";
    if (!agent.machine.holds_nothing()) return agent.machine.label() + " holds a task or its files";
  }
  return "";
}

void trace_waits(World& world) {
  for (const ModelManager& host : world.managers) {
    if (host.manager() == nullptr) continue;
    for (const auto& [id, record] : world.etcd.tables->jobs) {
      if (const auto why = host.manager()->view().why_waiting(id, host.process()->now())) {
        world.stage.trace(host.label(), "job {} waits: {}", raw(id), explain(*why));
      }
    }
  }
}

void play(World& world) {
  Stage& stage = world.stage;
  Saboteur saboteur(world);
  const Users users(world);
  stage.run_for(kFaultsLast);
  saboteur.stop();
  const Duration limit = stage.now() + kSettlesWithin;
  std::string unsettled;
  do {
    saboteur.resume_nodes();
    stage.run_for(4s);
    unsettled = find_unsettled(world);
  } while (!unsettled.empty() && stage.now() < limit && stage.violation().empty());
  if (!unsettled.empty() && stage.violation().empty()) {
    trace_waits(world);
    stage.violate("long after the faults, " + unsettled);
  }
  world.referee.check_acknowledged();
}

}  // namespace

Verdict simulate(std::uint64_t seed, const Trace& trace) {
  const std::string replay = compose("`fault_sim {}` replays it", seed);
  const LastWords last_words(compose("seed {} has stopped the process; {}\n", seed, replay));
  World world(seed, trace);
  try {
    play(world);
  } catch (const std::exception& problem) {
    world.stage.violate(compose("an exception was thrown: {}", problem.what()));
  }
  const std::string& violation = world.stage.violation();
  return {.violation = violation.empty() ? "" : compose("seed {}: {}; {}", seed, violation, replay),
          .coverage = world.stage.coverage()};
}

}  // namespace heddle::faults
