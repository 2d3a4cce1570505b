// Which of a task's processes get its notice signal.

#include "system/system_test.h"

namespace heddle::testing {
namespace {

std::string trainer() { return built("workload") + " train go"; }

// Cancels the job once its trainers run, lets them save, and returns all that they said then. The
// job must end by itself, since its grace is longer than the test.
Words said_on_notice(const Daemon& daemon, const Words& command, std::size_t trainers = 1) {
  const std::string id = daemon.submit(Words{"--grace", "1h"} + command);
  daemon.await_lines(id, trainers);
  daemon.ok({"cancel", "--no-wait", id});
  daemon.await_lines(id, 2 * trainers);
  daemon.files.write("go", "");
  EXPECT_TRUE(eventually([&] { return daemon.state(id) == "cancelled"; }));
  Words lines = daemon.await_lines(id, 0);
  lines.erase(lines.begin(), lines.begin() + static_cast<std::ptrdiff_t>(2 * trainers));
  return lines;
}

std::int64_t count_reads_of(pid_t pid) {
  const std::string counts = must(read_file(compose("/proc/{}/io", pid)));
  return std::stoll(counts.substr(counts.find("syscr: ") + sizeof "syscr:"));
}

}  // namespace

TEST(NoticeSignal, SparesTheHelpersOfAProgramThatHandlesItUntilThatEnds) {
  const Daemon daemon;
  EXPECT_THAT(said_on_notice(daemon, workload({"train", "go"})), ElementsAre("saved after 1"));
}

TEST(NoticeSignal, PassesThroughAShellAndSparesItsTee) {
  const Daemon daemon;
  EXPECT_THAT(said_on_notice(daemon, shell(trainer() + " | tee log; echo next command")),
              ElementsAre("saved after 1"));
}

TEST(NoticeSignal, ReachesAShellWithATrapAndTheProgramThatItWaitsFor) {
  const Daemon daemon;
  EXPECT_THAT(said_on_notice(daemon, shell("trap 'echo trapped' TERM; " + trainer() + "; true")),
              ElementsAre("saved after 1", "trapped"));
}

TEST(NoticeSignal, ContinuesAStoppedTask) {
  const Daemon daemon;
  const std::string id =
      daemon.submit(Words{"--grace", "1h"} +
                    shell("trap 'echo saved; exit' TERM; echo $$; while :; do sleep 1; done"));
  ::kill(-to_pid(daemon.await_lines(id, 1)[0]), SIGSTOP);
  daemon.ok({"cancel", "--no-wait", id});
  EXPECT_EQ(daemon.await_lines(id, 2)[1], "saved");
}

TEST(NoticeSignal, CostsNoLookAtOtherTasksProcesses) {
  const Daemon daemon;
  const std::string crowd =
      daemon.submit(shell(built("workload") + " fork 200 & " + until("never")));
  daemon.await_lines(crowd, 1);
  const std::string id = daemon.submit(
      Words{"--grace", "1h"} + shell("echo $PPID; exec " + built("workload") + " train never"));
  const pid_t supervisor = to_pid(daemon.await_lines(id, 2)[0]);
  const std::int64_t before = count_reads_of(supervisor);
  daemon.ok({"cancel", "--no-wait", id});
  daemon.await_lines(id, 3);
  ::kill(supervisor, SIGSTOP);
  EXPECT_LT(count_reads_of(supervisor) - before, 400) << "each process takes two reads";
  ::kill(supervisor, SIGCONT);
}

TEST(Launchers, RanksOfMpirunHaveTheirWholeGrace) {
  if (run({"sh", "-c", "command -v mpirun"}).status != 0) {
    GTEST_SKIP() << "this test needs Open MPI: run scripts/install-deps test";
  }
  const Daemon daemon;
  const std::string mpirun = "mpirun --allow-run-as-root --oversubscribe -n 2 ";
  EXPECT_THAT(said_on_notice(daemon, shell(mpirun + "sh -c '" + trainer() + "; true'; true"), 2),
              ElementsAre("saved after 1", "saved after 1"));
}

// The stand-in does what torchrun does on SIGTERM.
TEST(Launchers, WorkersOfTorchrunKeepTheirLoaders) {
  if (run({"sh", "-c", "command -v python3"}).status != 0) GTEST_SKIP() << "this test needs Python";
  const Daemon daemon;
  daemon.files.write("torchrun", R"py(
import os, signal, subprocess, sys
workers = [subprocess.Popen(sys.argv[1:], start_new_session=True) for _ in range(2)]
signal.signal(signal.SIGTERM, lambda *_: [os.killpg(each.pid, signal.SIGTERM) for each in workers])
for each in workers:
    each.wait()
)py");
  EXPECT_THAT(said_on_notice(daemon, shell("python3 torchrun " + trainer() + "; true"), 2),
              ElementsAre("saved after 1", "saved after 1"));
}

}  // namespace heddle::testing
