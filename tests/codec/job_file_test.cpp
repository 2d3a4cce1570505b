#include "codec/job_reader.h"
#include "config/daemon_config.h"
#include "config/toml_file.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

Result<JobSpec> read_job_file(const std::string& content) {
  const TomlFile file = TRY(parse_toml(content, "job.toml"));
  Result<JobSpec> spec = read_job(file.document);
  if (!spec) return fail(file.locate(spec.error()));
  return spec;
}

std::string with_group(const std::string& job_keys, const std::string& group_keys = "") {
  return job_keys + "\n[[group]]\ncommand = ['/bin/true']\n" + group_keys;
}

}  // namespace

TEST(JobFile, ReadsEveryKey) {
  const JobSpec spec = must(read_job_file(with_group(
      R"(name = "train"
         priority = 5
         cpu = "idle"
         cpu_shares = 9
         cpu_cap = 1.5
         time_limit = "2h"
         retries = 3
         gang = false
         grace = "1m"
         notice_signal = "usr1"
         io_read_limit = "10MiB/s"
         io_write_limit = "1M"
         max_processes = 50
         workdir = "/data"
         umask = 0o077
         env = { A = "b", THREADS = 4 })",
      "name = 'worker'\ncount = 4\ncores = 0.5\nmemory = '4g'")));
  EXPECT_EQ(spec.name, "train");
  EXPECT_EQ(spec.priority, 5);
  EXPECT_EQ(spec.cpu, CpuClass::kIdle);
  EXPECT_EQ(spec.cpu_shares, 9);
  EXPECT_EQ(spec.cpu_cap_millicores, 1500);
  EXPECT_EQ(spec.time_limit, 2h);
  EXPECT_EQ(spec.retries, 3);
  EXPECT_EQ(spec.grace, 1min);
  EXPECT_EQ(spec.notice_signal, "SIGUSR1");
  EXPECT_EQ(spec.io_read_bytes_per_s, 10 * kMiB);
  EXPECT_EQ(spec.io_write_bytes_per_s, kMiB);
  EXPECT_EQ(spec.max_processes, 50);
  EXPECT_EQ(spec.workdir, "/data");
  EXPECT_EQ(spec.umask, 0077);
  EXPECT_THAT(spec.env, ElementsAre(Pair("A", "b"), Pair("THREADS", "4")));
  EXPECT_EQ(spec.groups.at(0).name, "worker");
  EXPECT_EQ(spec.groups[0].count, 4);
  EXPECT_EQ(spec.groups[0].millicores, 500);
  EXPECT_EQ(spec.groups[0].memory_mib, 4096);
}

TEST(JobFile, ReadsPlacementRules) {
  const JobSpec spec =
      must(read_job_file(with_group("gang = true\nnear = 'zone'\nprefer_near = 'rack'", R"(
      labels = "ssd"
      tags = ["db", "big", "db"]
      avoid = ["batch"]
      with = ["cache"]
      spread = "node"
      max_per_node = 2
      prefer_nodes = ["n1", "n2"]
      preempt_cost = 0.5)")));
  EXPECT_TRUE(spec.gang);
  EXPECT_EQ(spec.near, Scope::kZone);
  EXPECT_EQ(spec.prefer_near, Scope::kRack);
  const GroupSpec& group = spec.groups.at(0);
  EXPECT_THAT(group.labels, ElementsAre("ssd"));
  EXPECT_THAT(group.tags, ElementsAre("db", "big"));
  EXPECT_THAT(group.avoid, ElementsAre("batch"));
  EXPECT_THAT(group.with, ElementsAre("cache"));
  EXPECT_EQ(group.spread, Scope::kNode);
  EXPECT_EQ(group.max_per_node, 2);
  EXPECT_THAT(group.prefer_nodes, ElementsAre("n1", "n2"));
  EXPECT_EQ(group.preempt_cost, 0.5);
}

TEST(JobFile, CrlfAndAByteOrderMarkReadLikeACleanFile) {
  const JobSpec spec =
      must(read_job_file("\xef\xbb\xbfname = 'x'\r\n[[group]]\r\ncommand = ['sh', '-c', "
                         "'''\r\necho a\r\necho b''', \"\"\"c\r\nd\"\"\"]\r\n"));
  EXPECT_EQ(spec.name, "x");
  EXPECT_THAT(spec.groups.at(0).command, ElementsAre("sh", "-c", "echo a\necho b", "c\nd"));
}

TEST(JobFile, MistakesNameTheLineTheCauseAndTheRemedy) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "job.toml: group: the job has no tasks; add a [[group]]"},
      {"[[group]]", "job.toml:1: group[0].command: the group has no program"},
      {"[group]\ncommand = ['a']",
       "job.toml:1: group: expected a list of groups, but this is a table; head each"},
      {"[[groups]]\ncommand = ['a']",
       "job.toml:1: groups: unknown key 'groups'; did you mean 'group'?"},
      {"[[group]]\ncommand = 'ls -l'",
       "job.toml:2: group[0].command: expected a list of arguments"},
      {"[[group]]\ncommand = ['sleep',\n 5]",
       "job.toml:3: group[0].command[1]: expected text, but this is 5; put it in quotes"},
      {"[[group]]\ncommand = [\"a\\u0000\"]", "NUL byte"},
      {with_group("", "count = -2"), "job.toml:4: group[0].count: -2 is out of range"},
      {with_group("", "count = 1.5"), "expected a whole number"},
      {with_group("", "cores = nan"), "out of range"},
      {with_group("", "memory = 512"), "job.toml:4: group[0].memory: '512' has no unit"},
      {with_group("", "retries = 2"), "put it above the first [[group]]"},
      {with_group("memory = '1G'"), "put it below [[group]]"},
      {with_group("cpu = 2"), "for a number of cores, use cores"},
      {with_group("cpu_shares = 10001"), "from 1 to 10000"},
      {with_group("time_limit = 01:30:00"), "write a duration such as"},
      {with_group("notice_signal = 'SIGNOPE'"), "such as SIGTERM"},
      {with_group("rlimits = { nofiles = 5 }"), "did you mean 'nofile'?"},
      {with_group("rlimits = { nofile = '1GiB' }"), "rlimits.nofile: expected a limit"},
      {with_group("rlimits = { stack = -1 }"), "out of range"},
      {with_group("rlimits = 5"), "expected a table"},
      {with_group("env = { 'A=B' = 'c' }"), "cannot be the name of a variable"},
      {with_group("", "gang = true"), "put it above the first [[group]]"},
      {with_group("spread = 'node'"), "put it below [[group]]"},
      {with_group("near = 'racks'"), "job.toml:1: near: expected one of node, rack, zone"},
      {with_group("", "labels = 'a,b'"), "'a,b' is several names in one"},
      {with_group("", "tags = ['']"), "is not a valid name"},
      {with_group("", "avoid = 3"), "expected a name or a list of names"},
      {with_group("", "preempt_cost = nan"), "out of range"},
      {with_group("") + with_group(""), "job.toml:5: group[1].name: two groups are named 'main'"},
      {"name = “x”", "job.toml:1:8: broken TOML"},
      {std::string("\xff\xfen\0", 4), "save it with the encoding UTF-8"},
  };
  for (const auto& [content, message] : cases) {
    EXPECT_THAT(refusal(read_job_file(content)), HasSubstr(message));
  }
}

TEST(DaemonConfig, ReadsTheLocalNodeAndSuggestsKeys) {
  const auto read = [](const char* content) {
    return read_daemon_config(must(parse_toml(content, "")).document);
  };
  const DaemonConfig config =
      must(read("[local]\ncores = 8\nmemory = '32GiB'\n[http]\nport = 9000"));
  EXPECT_EQ(config.local.millicores, 8000);
  EXPECT_EQ(config.local.memory_mib, 32 * 1024);
  EXPECT_EQ(config.http_port, 9000);
  EXPECT_EQ(refusal(read("[local]\ncore = 8")),
            "local.core: unknown key 'core'; did you mean 'cores'?");
}

}  // namespace heddle::testing
