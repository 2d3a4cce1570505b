// One manager under thousands of stand-in agents, each on a real TLS connection of its own.
// Usage: scale_bench [AGENTS]

#include <sys/resource.h>

#include <deque>
#include <thread>

#include "agent_link/agent_end/dialer.h"
#include "measuring.h"
#include "os/process.h"
#include "support/daemon.h"

namespace heddle::testing {
namespace {

constexpr std::int64_t kAgents = 5000;
constexpr std::int64_t kTasksPerNode = 20;
constexpr std::int64_t kTasksPerJob = 100;
constexpr std::int64_t kJoiningAtOnce = 50;
constexpr std::chrono::seconds kSteadyFor{20};
constexpr std::chrono::seconds kPatience{600};

// A node whose tasks are only names, and never end.
class StandIn final : public LocalNode {
 public:
  explicit StandIn(std::string name)
      : report_{
            .spec = {.name = std::move(name),
                     .capacity = {
                         .millicores = 64'000, .memory_mib = 65'536, .tasks = kTasksPerNode}}} {}

  [[nodiscard]] NodeReport report() const override { return report_; }
  void start(const Launch& launch) override {
    report_.attempts.emplace(launch.attempt, std::nullopt);
  }
  [[nodiscard]] std::vector<AttemptId> running() const override {
    std::vector<AttemptId> ids;
    ids.reserve(report_.attempts.size());
    for (const auto& [id, outcome] : report_.attempts) ids.push_back(id);
    return ids;
  }
  void stop(AttemptId /*attempt*/, Urgency /*urgency*/) override {
    ensure(false, "no task is stopped");
  }
  void weigh(const CpuPlan& /*plan*/) override {}
  void warn(AttemptId /*attempt*/) override {}
  void dump_threads(AttemptId /*attempt*/) override {}
  void forget(AttemptId /*attempt*/) override {}
  void discard(const Leftovers& /*leftovers*/) override {}
  void renew(const Lease& /*lease*/) override {}
  [[nodiscard]] Usage usage(AttemptId /*attempt*/) const override { return {}; }
  [[nodiscard]] std::vector<LogRead> read_logs(const LogAsk& /*ask*/) override { return {}; }

 private:
  NodeReport report_;
};

// They run in a process of their own, with the agent's real code for enrolling and dialing.
int run_stand_ins(std::int64_t count, const std::string& address, const std::string& token,
                  const std::string& folder) {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  const Fd signals = catch_signals({SIGUSR1});
  EventLoop loop;
  std::deque<StandIn> nodes;
  for (std::int64_t node = 0; node < count; ++node) nodes.emplace_back(compose("n{}", node));
  std::vector<std::unique_ptr<agent_link::Dialer>> dialers;
  std::function<void()> add_one = [&] {
    if (dialers.size() == nodes.size()) return;
    StandIn& node = nodes[dialers.size()];
    const std::string name = node.report().spec.name;
    dialers.push_back(
        must(agent_link::Dialer::open(loop, node,
                                      {.name = name,
                                       .managers = {address},
                                       .token = token,
                                       .membership_file = compose("{}/{}", folder, name),
                                       .on_welcome = [&] { add_one(); },
                                       .on_refusal = [](const Error& error) -> bool {
                                         throw std::runtime_error(describe(error));
                                       }})));
    dialers.back()->start();
  };
  // One thread cannot make thousands of handshakes in time, so they join a few at once.
  const auto join_afresh = [&] {
    dialers.clear();
    for (std::int64_t first = 0; first < kJoiningAtOnce; ++first) add_one();
  };
  const Subscription again = loop.on_readable(signals.get(), [&] {
    if (take_signal(signals) != 0) join_afresh();
  });
  join_afresh();
  loop.run();
  return 0;
}

// Polls slowly, since a list of all nodes is real work for the manager.
void await_nodes(const Daemon& manager, std::int64_t ready, std::int64_t tasks) {
  const bool came = eventually(
      [&] {
        std::this_thread::sleep_for(std::chrono::seconds(1));
        std::int64_t is_ready = 0;
        std::int64_t running = 0;
        for (const Json& node : manager.json({"nodes"})) {
          is_ready += node["state"] == "ready" ? 1 : 0;
          running += node["used"]["tasks"].get<std::int64_t>();
        }
        return is_ready == ready && running == tasks;
      },
      kPatience);
  if (!came) throw std::runtime_error("the nodes did not all report");
}

void report_steady(const Daemon& manager, const std::string& what) {
  const Footprint before = footprint_of(manager.process().pid());
  const double took = seconds_of([] { std::this_thread::sleep_for(kSteadyFor); });
  const Footprint after = footprint_of(manager.process().pid());
  print_row(what,
            compose("{:.0f} MB, {:.2f} cores", after.resident_mb,
                    static_cast<double>(after.cpu_ns - before.cpu_ns) / 1e9 / took),
            "under 1 GB", after.resident_mb < 1000);
}

void report_restart(Daemon& manager, const std::string& what) {
  manager.stop(SIGKILL);
  const double took = seconds_of([&] {
    manager.start();
    manager.submit({"--labels", "none", "--", "true"});
  });
  print_row(what, compose("{:.2f} s", took), "2 s", took <= 2);
}

void measure_scale(std::int64_t agents) {
  const std::int64_t tasks = agents * kTasksPerNode;
  Daemon manager({.config = "", .role = "manager"});
  const Words join = manager.join_flags("");
  const Scratch keys("/dev/shm");
  const Child stand_ins(
      {built("scale_bench"), std::to_string(agents), join[1], join[3], keys.path()});
  print_row(compose("{} agents enrol and join", agents),
            compose("{:.1f} s", seconds_of([&] { await_nodes(manager, agents, 0); })));
  report_steady(manager, "manager, holding them");

  const double filled = seconds_of([&] {
    for (std::int64_t job = 0; job < tasks / kTasksPerJob; ++job) {
      manager.submit({"--count", std::to_string(kTasksPerJob), "--", "true"});
    }
    await_nodes(manager, agents, tasks);
  });
  print_row(compose("{} tasks, in jobs of {}, start", tasks, kTasksPerJob),
            compose("{:.1f} s", filled));
  report_steady(manager, "manager, with those running");

  // The stand-ins share the manager's cores, which real agents would not.
  stand_ins.signal(SIGSTOP);
  report_restart(manager, "kill -9 to a stored job, agents stopped");
  stand_ins.signal(SIGUSR1);
  stand_ins.signal(SIGCONT);
  print_row("all agents are back, with every task",
            compose("{:.1f} s", seconds_of([&] { await_nodes(manager, agents, tasks); })));
  report_steady(manager, "manager, after that");
  report_restart(manager, "kill -9 to a stored job, agents dialing");
}

}  // namespace
}  // namespace heddle::testing

int main(int argc, char** argv) try {
  using namespace heddle;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::int64_t agents =
      words.empty() ? testing::kAgents : parse_number<std::int64_t>(words[0]).value();
  if (words.size() == 4) return testing::run_stand_ins(agents, words[1], words[2], words[3]);
  testing::measure_scale(agents);
  return 0;
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
