#include "agent/cgroups/cgroup_fs.h"
#include "agent/gang_variables.h"
#include "agent/logs/task_log.h"
#include "agent/supervisor/agent_files.h"
#include "os/files.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

Launch gang_launch(std::vector<std::string> nodes, std::int64_t rank,
                   NamedResources resources = {}) {
  const Job job{.spec = {.groups = {{.resources = std::move(resources)}}}};
  return {.job = std::make_shared<const Job>(job),
          .gang = GangPlace{
              .rank = rank,
              .nodes = std::make_shared<const std::vector<std::string>>(std::move(nodes))}};
}

Environment gang_variables_of(const Launch& launch) {
  Environment env;
  add_gang_variables(launch, 12345, env);
  return env;
}

}  // namespace

TEST(GangVariables, GiveThePlaceInTheGangAndOnTheNode) {
  const Environment env = gang_variables_of(gang_launch({"b", "b", "a", "c", "a", "a"}, 4));
  EXPECT_EQ(env, (Environment{{"HEDDLE_PEERS", "b,b,a,c,a,a"},
                              {"HEDDLE_RANK", "4"},
                              {"HEDDLE_SIZE", "6"},
                              {"RANK", "4"},
                              {"WORLD_SIZE", "6"},
                              {"LOCAL_RANK", "1"},
                              {"LOCAL_WORLD_SIZE", "3"},
                              {"GROUP_RANK", "1"},
                              {"NODE_RANK", "1"},
                              {"MASTER_ADDR", "b"},
                              {"MASTER_PORT", "12345"}}));
  for (const auto& [name, value] : env) EXPECT_THAT(kGangVariables, ::testing::Contains(name));
}

TEST(GangVariables, LocalRankIsADeviceThatTheTaskSees) {
  const Environment env = gang_variables_of(gang_launch({"a", "a"}, 1, {{"gpu", 1}}));
  EXPECT_EQ(env.at("LOCAL_RANK"), "0");
  EXPECT_EQ(env.at("LOCAL_WORLD_SIZE"), "1");
  EXPECT_EQ(env.at("NODE_RANK"), "1");
}

TEST(GangVariables, PeersAreLeftOutWhereTheKernelWouldRefuseThem) {
  const std::size_t most = 131'072 - sizeof "HEDDLE_PEERS=";
  EXPECT_TRUE(gang_variables_of(gang_launch({std::string(most, 'n')}, 0)).contains("HEDDLE_PEERS"));
  EXPECT_FALSE(
      gang_variables_of(gang_launch({std::string(most + 1, 'n')}, 0)).contains("HEDDLE_PEERS"));
}

TEST(GangPort, IsFreeAndOutsideTheEphemeralRange) {
  EXPECT_EQ(meeting_ports("20000\t60999\n").last, 19'999);
  EXPECT_EQ(meeting_ports("1024\t60999\n").first, 61'000);
  EXPECT_EQ(meeting_ports("").last, 32'767);
  const auto is_free = [](std::uint16_t port) { return port == 10'007; };
  EXPECT_EQ(
      choose_gang_port(gang_launch({"a", "a"}, 0), {.first = 10'000, .last = 10'009}, is_free),
      10'007);
}

TEST(LocateCgroup, V1WinsOnAHybridMachineAndMayShareMounts) {
  const Cgroup own = locate_cgroup(
      "30 25 0:26 / /sys/fs/cgroup/unified rw shared:10 - cgroup2 cgroup2 rw\n"
      "33 25 0:29 / /sys/fs/cgroup/cpuset rw shared:13 - cgroup cgroup rw,cpuset\n"
      "34 25 0:30 / /sys/fs/cgroup/cpu,cpuacct rw shared:14 - cgroup cgroup rw,cpu,cpuacct\n"
      "35 25 0:31 /box /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n",
      "5:cpuset:/other\n4:memory:/box/inner\n3:cpu,cpuacct:/\n0::/user.slice\n");
  EXPECT_EQ(own.version, 1);
  EXPECT_THAT(own.folders(),
              ElementsAre("/sys/fs/cgroup/cpu,cpuacct", "/sys/fs/cgroup/memory/inner"));
  EXPECT_EQ(own.processes, "");
}

TEST(LocateCgroup, V2IsOneFolder) {
  const char* const mounts = "30 25 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw,nsdelegate\n";
  EXPECT_THAT(locate_cgroup(mounts, "0::/a.slice/b:c.scope\n").folders(),
              ElementsAre("/sys/fs/cgroup/a.slice/b:c.scope"));
  EXPECT_EQ(locate_cgroup(mounts, "0::/../outside\n").version, 0);
  EXPECT_EQ(locate_cgroup("", "").version, 0);
}

TEST(KernelWeight, KeepsRatiosWithinEachVersionsRange) {
  EXPECT_EQ(kernel_weight(2, 1), 10'000);
  EXPECT_EQ(kernel_weight(2, 1.0 / 9), 1111);
  EXPECT_EQ(kernel_weight(2, 1e-9), 1);
  EXPECT_EQ(kernel_weight(1, 1), 262'144);
  EXPECT_EQ(kernel_weight(1, 1e-9), 2);
}

TEST(TaskLog, ReaderThatKeepsUpMissesNothingAndALateOneIsToldWhereItResumes) {
  const Scratch scratch;
  const std::string path = scratch / "job/1.stdout";
  LogWriter writer(path, 4096);
  EXPECT_EQ(read_log(path, 0, 100).bytes, "");

  std::string written;
  std::string followed;
  for (int line = 0; line < 3000; ++line) {
    written += compose("{}\n", line);
    writer.append(compose("{}\n", line));
    while (line % 100 == 99 && followed.size() < written.size()) {
      const LogPiece piece = read_log(path, std::ssize(followed), 300);
      ASSERT_EQ(piece.offset, std::ssize(followed));
      ASSERT_THAT(piece.bytes, ::testing::Not(IsEmpty()));
      followed += piece.bytes;
    }
  }
  EXPECT_EQ(followed, written);

  const LogPiece late = read_log(path, 0, 10);
  EXPECT_GE(late.offset, std::ssize(written) - 4096);
  EXPECT_EQ(late.bytes, written.substr(static_cast<std::size_t>(late.offset), 10));
}

TEST(AttemptFile, IsLockedForAsLongAsItsMakersDescriptorLives) {
  const Scratch scratch;
  const std::string path = scratch / "1.1";
  {
    const AttemptFile made = must(AttemptFile::create(path, {.command = {"caf\xe9"}}));
    EXPECT_TRUE(must(AttemptFile::open(path)).is_locked_by_another());
    EXPECT_FALSE(AttemptFile::create(path, {}));
    made.write_progress(
        {.supervisor = 7, .outcome = Outcome{.exit_code = 3, .note = std::string(5000, '\xff')}});
  }
  const AttemptFile found = must(AttemptFile::open(path));
  EXPECT_FALSE(found.is_locked_by_another());
  EXPECT_EQ(found.read_progress().outcome->exit_code, 3);
  EXPECT_THAT(must(found.read_order()).command, ElementsAre("caf\xe9"));
}

TEST(AgentState, NewerVersionIsRefused) {
  const Scratch scratch;
  must(save_agent_state(scratch.path(), {.version = AgentState::kVersion + 1}));
  EXPECT_THAT(refusal(load_agent_state(scratch.path())), HasSubstr("run the newer heddle"));
}

}  // namespace heddle::testing
