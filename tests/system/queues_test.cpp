// Queues, priorities and named resources, on the real daemon.

#include <grp.h>

#include "system/system_test.h"

namespace heddle::testing {
namespace {

// Room for four tasks of the default size.
std::string with_queues(const std::string& queues, const std::string& local = "") {
  return compose("queue = [{}]\n[local]\ncores = 4\nmemory = '4GiB'\n{}\n", queues, local);
}

std::string sleeper(const Daemon& daemon, const Words& flags,
                    const std::optional<User>& user = {}) {
  return daemon.submit(flags + Words{"--", "sleep", "1000"}, user);
}

Json queue_named(const Daemon& daemon, const std::string& path) {
  for (const Json& queue : daemon.json({"queues"})) {
    if (queue["path"] == path) return queue;
  }
  return nullptr;
}

// What the kernel has for a group beneath the `shared` class.
double written_weight(const Daemon& daemon, const std::string& group) {
  for (const std::string& folder : daemon.cgroups()) {
    if (!folder.ends_with("/shared/" + group)) continue;
    const char* const file = exists(folder + "/cpu.weight") ? "/cpu.weight" : "/cpu.shares";
    return std::stod(must(read_file(folder + file)));
  }
  throw std::runtime_error("there is no cgroup " + group);
}

std::string refusal_of(const Daemon& daemon, const Words& arguments,
                       const std::optional<User>& user = {}) {
  const Finished done = daemon.cli(arguments, user);
  return done.status == 2 && done.out.empty() ? done.err : "not refused: " + done.out;
}

}  // namespace

TEST(Priority, OrdersAQueueAndALiveChangeSurvivesKill9) {
  Daemon daemon({.config = with_queues("{ path = 'default', default_priority = 2 }")});
  const auto submit = [&](const std::string& name, const Words& flags) {
    return daemon.submit(Words{"--memory", "4GiB"} + flags +
                         shell("echo " + name + " >> order; " + until("go")));
  };
  submit("running", {});
  const std::string low = submit("low", {"--priority", "-1"});
  const std::string usual = submit("usual", {});
  submit("high", {"--priority", "5"});
  const std::string raised = submit("raised", {});
  EXPECT_EQ(daemon.show(usual)["priority"], 2);

  const Finished set = daemon.cli({"set", raised, "--priority", "500"});
  EXPECT_EQ(set.out, "job 5 now has priority 100\n");
  EXPECT_THAT(set.err, AllOf(HasSubstr("warning"), HasSubstr("500"), HasSubstr("100")));
  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_EQ(daemon.json({"jobs"})[4]["priority"], 100);

  daemon.files.write("go", "");
  daemon.ok({"wait", low});
  EXPECT_EQ(daemon.files.read("order"), "running\nraised\nhigh\nusual\nlow\n");
}

TEST(Queues, SharesFollowWeightsUpToDemand) {
  const Daemon daemon({.config = with_queues("{ path = 'a', weight = 3 }, { path = 'p.b' }")});
  const std::string wide = sleeper(daemon, {"--queue", "p.b", "--count", "8"});
  EXPECT_EQ(queue_named(daemon, "p")["share"]["memory_mib"], 4096);
  sleeper(daemon, {"--queue", "root.a", "--count", "8"});
  EXPECT_EQ(queue_named(daemon, "a")["share"]["memory_mib"], 3072);
  EXPECT_EQ(queue_named(daemon, "a")["demand"]["memory_mib"], 8192);
  EXPECT_EQ(queue_named(daemon, "p.b")["used"]["memory_mib"], 4096);
  EXPECT_EQ(daemon.show(wide)["share"]["memory_mib"], 1024);
  EXPECT_THAT(daemon.ok({"queues"}), AllOf(HasSubstr("\n    p.b "), HasSubstr("3 GiB")));
  EXPECT_THAT(refusal_of(daemon, {"submit", "--queue", "p", "--", "true"}),
              AllOf(HasSubstr("--queue"), HasSubstr("'p'"), HasSubstr("p.b")));
}

TEST(Queues, AMovedJobTakesItsUseAlongAndStaysMoved) {
  Daemon daemon(
      {.config = with_queues("{ path = 'a', max = { memory = '1GiB' } }, { path = '7' }")});
  const std::string id = sleeper(daemon, {"--queue", "a", "--count", "2"});
  EXPECT_EQ(daemon.show(id)["task_counts"]["running"], 1);
  EXPECT_THAT(refusal_of(daemon, {"set", id, "--queue", "b", "--priority", "3"}),
              HasSubstr("--queue: there is no queue 'b'"));
  EXPECT_EQ(daemon.show(id)["priority"], 0);

  EXPECT_EQ(daemon.ok({"set", id, "--queue", "7"}), "job 1 is now in queue 7\n");
  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_EQ(daemon.show(id)["queue"], "7");
  EXPECT_EQ(daemon.show(id)["tasks"][0]["attempt"], 1);
  EXPECT_EQ(queue_named(daemon, "a")["used"]["memory_mib"], 0);
  EXPECT_EQ(queue_named(daemon, "7")["used"]["memory_mib"], 2048);
}

TEST(Queues, AclsGoByRealUnixGroups) {
  REQUIRE_ROOT();
  const group* const users = ::getgrnam("users");
  if (users == nullptr) GTEST_SKIP() << "this machine has no group 'users'";
  const User lead{.uid = 61003, .gid = 61003, .groups = {users->gr_gid}};
  const Daemon daemon(
      {.config = with_queues("{ path = 'lab', admin_acl = ['@users'], submit_acl = ' 61100' },"
                             "{ path = 'lab.x', priority_acl = [{ groups = ['61100'], max = 5, "
                             "default = 4 }] }, { path = 'open' }")});
  const std::string in_lab = sleeper(daemon, {"--queue", "lab.x"}, ann());
  const std::string outside = sleeper(daemon, {"--queue", "open"}, bob());
  EXPECT_EQ(daemon.show(in_lab)["priority"], 4);
  EXPECT_THAT(refusal_of(daemon, {"set", in_lab, "--priority", "6"}, ann()), HasSubstr("5"));
  EXPECT_THAT(refusal_of(daemon, {"submit", "--queue", "lab.x", "--", "true"}, bob()),
              HasSubstr("lab"));
  EXPECT_THAT(refusal_of(daemon, {"set", outside, "--queue", "lab.x"}, bob()), HasSubstr("lab"));

  const Json listed = must(parse_json(daemon.ok({"jobs", "--all", "--json"}, lead)));
  ASSERT_EQ(listed.size(), 1);
  EXPECT_EQ(listed[0]["id"], in_lab);
  for (const auto& [reader, id] :
       {std::pair(lead, in_lab), std::pair(ann(), in_lab), std::pair(bob(), outside)}) {
    const Json unfinished = must(parse_json(daemon.ok({"jobs", "--json"}, reader)));
    ASSERT_EQ(unfinished.size(), 1);
    EXPECT_EQ(unfinished[0]["id"], id);
  }
  EXPECT_THAT(refusal_of(daemon, {"cancel", outside}, lead), HasSubstr("belongs to another user"));
  EXPECT_THAT(refusal_of(daemon, {"reload"}, lead), HasSubstr("only root"));
  EXPECT_EQ(daemon.ok({"cancel", in_lab}, lead), "job 1 was cancelled\n");
}

TEST(Queues, AStoppedOneFinishesItsJobsAndTakesNoMore) {
  const Daemon daemon({.config = with_queues("{ path = 'p.a' }")});
  const std::string id =
      daemon.submit(Words{"--queue", "p.a", "--count", "6"} + shell(until("go")));
  daemon.files.write("config.toml",
                     with_queues("{ path = 'p.a' }, { path = 'p', state = 'stopped' }"));
  daemon.ok({"reload"});
  EXPECT_EQ(queue_named(daemon, "p.a")["state"], "stopped");
  EXPECT_THAT(refusal_of(daemon, {"submit", "--queue", "p.a", "--", "true"}), HasSubstr("stopped"));
  daemon.files.write("go", "");
  EXPECT_EQ(daemon.finish(id)["state"], "succeeded");
}

TEST(Queues, JobThatADrainStoppedCountsAsPending) {
  const Daemon daemon({.config = with_queues("{ path = 'p.a' }")});
  const std::string id = sleeper(daemon, {"--queue", "p.a"});
  EXPECT_EQ(queue_named(daemon, "p")["running_jobs"], 1);
  daemon.ok({"node", "drain", daemon.json({"nodes"})[0]["name"], "--deadline", "0s"});
  ASSERT_TRUE(eventually([&] { return daemon.state(id) == "pending"; }));
  for (const Json& queue : daemon.json({"queues"})) {
    EXPECT_EQ(queue["running_jobs"], 0) << queue["path"];
    EXPECT_EQ(queue["pending_jobs"], 1) << queue["path"];
  }
  EXPECT_EQ(daemon.json({"status"})["jobs"], Json({{"pending", 1}, {"running", 0}}));
}

TEST(Queues, WeightsReachTheCgroupsAndFollowAReload) {
  const Daemon daemon({.config = with_queues("{ path = 'p', weight = 4 }, { path = 'p.a' }, "
                                             "{ path = 'b' }")});
  REQUIRE_ENFORCED(daemon, "CPU weights and caps");
  sleeper(daemon, {"--queue", "p.a"});
  sleeper(daemon, {"--queue", "b"});
  const auto weight_of = [&](const std::string& queue) {
    return written_weight(daemon, "queue-" + queue);
  };
  EXPECT_NEAR(weight_of("p") / weight_of("b"), 4, 0.01);
  daemon.files.write("config.toml", with_queues("{ path = 'b', weight = 5 }, { path = 'p.a' }"));
  daemon.ok({"reload"});
  EXPECT_NEAR(weight_of("b") / weight_of("p"), 5, 0.01);
}

TEST(Queues, LimitOnSharesAndLevelOfUsersReachTheCgroups) {
  REQUIRE_ROOT();
  const auto config = [](const std::string& keys) {
    return with_queues("{ path = 'default', " + keys + " }");
  };
  Daemon daemon({.config = config("max_cpu_shares = 20")});
  REQUIRE_ENFORCED(daemon, "CPU weights and caps");
  const auto ratio = [&](const std::string& one, const std::string& other) {
    return written_weight(daemon, "queue-default/" + one) /
           written_weight(daemon, "queue-default/" + other);
  };
  const Finished greedy =
      daemon.cli({"submit", "--cpu-shares", "10000", "--", "sleep", "1000"}, ann());
  EXPECT_THAT(greedy.err, HasSubstr("cpu_shares 10000 is lowered to 20"));
  sleeper(daemon, {}, bob());
  EXPECT_NEAR(ratio("job-1", "job-2"), 20, 0.1);

  daemon.files.write("config.toml", config("max_cpu_shares = 8"));
  EXPECT_THAT(daemon.cli({"reload"}).err, HasSubstr("cpu_shares of 1 job are lowered to 8"));
  EXPECT_NEAR(ratio("job-1", "job-2"), 8, 0.01);

  // The tasks that run stay where they are.
  const std::string bobs_name = daemon.show("2")["user"];
  daemon.files.write("config.toml",
                     config("share_among = 'users', user_weights = { '" + bobs_name + "' = 3 }"));
  daemon.ok({"reload"});
  EXPECT_NEAR(ratio("job-2", "job-1"), 3, 0.01);

  daemon.ok({"cancel", "1"});
  sleeper(daemon, {"--cpu-shares", "10000"}, ann());
  sleeper(daemon, {"--cpu-shares", "2500"}, ann());
  EXPECT_NEAR(ratio("job-2", "user-61001"), 3, 0.01);

  daemon.stop(SIGKILL);
  daemon.start();
  daemon.ok({"cancel", "2"});
  sleeper(daemon, {}, bob());
  EXPECT_NEAR(ratio("user-61002", "user-61001"), 3, 0.01);
  EXPECT_NEAR(ratio("user-61001/job-3", "user-61001/job-4"), 4, 0.01);
}

TEST(Why, NamesTheLimitWithItsNumbersAndEstimatesTheStart) {
  const Daemon daemon(
      {.config = with_queues("{ path = 'a', max = { memory = '3GiB' } }, { path = 'b' }")});
  const std::string first =
      sleeper(daemon, {"--queue", "a", "--memory", "2560MiB", "--time-limit", "1h"});
  const std::string held = sleeper(daemon, {"--queue", "a"});
  const std::string huge = sleeper(daemon, {"--queue", "b", "--cores", "6"});
  EXPECT_THAT(daemon.ok({"why", held}),
              AllOf(HasSubstr("'a'"), HasSubstr("3 GiB"), HasSubstr("2.5 GiB"), HasSubstr("1 GiB"),
                    HasSubstr("estimated start: 2")));
  EXPECT_NEAR(daemon.json({"why", held})["estimated_start_at"].get<double>(),
              daemon.show(first)["started_at"].get<double>() + 3600, 20);
  EXPECT_THAT(daemon.ok({"why", huge}), AllOf(HasSubstr("6 cores"), HasSubstr("4 cores"),
                                              HasSubstr("estimated start: unknown")));
  EXPECT_EQ(daemon.ok({"why", first}), "job 1 is running\n");
  EXPECT_EQ(daemon.state(sleeper(daemon, {"--queue", "b"})), "running");
}

TEST(Reload, AppliesAllOfAConfigOrNone) {
  const std::string queues = "{ path = 'a', max = { memory = '1GiB' } }, { path = 'b' }";
  const Daemon daemon({.config = with_queues(queues)});
  const std::string id = sleeper(daemon, {"--queue", "a", "--count", "2"});
  const auto all_but_what_follows_the_clock = [&] {
    Json listed = daemon.json({"queues"});
    for (Json& queue : listed) {
      queue.erase("used_cluster_hours");
      queue.erase("due_cluster_hours");
    }
    return listed;
  };
  const Json before = all_but_what_follows_the_clock();
  const std::string gpu = "resources = { gpu = 1 }\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {with_queues("{ path = 'b', weight = 9 }", gpu), "'a'"},
      {with_queues("{ path = 'a.x' }, { path = 'b', weight = 9 }", gpu), "'a'"},
      {with_queues("{ path = 'a' }, { path = 'b', min = '60%', max = '50%' }", gpu),
       "config.toml:1: queue[1].min"},
      {with_queues("{ path = 'a' }", gpu + "[http]\nport = 9"),
       "http.port cannot change while the daemon runs; undo that change, or restart"},
      {"[[queue", "broken TOML"}};
  for (const auto& [config, message] : cases) {
    daemon.files.write("config.toml", config);
    EXPECT_THAT(refusal_of(daemon, {"reload"}),
                AllOf(HasSubstr(message), HasSubstr("nothing was changed")));
    EXPECT_EQ(all_but_what_follows_the_clock(), before);
    EXPECT_THAT(daemon.json({"nodes"})[0]["resources"], IsEmpty());
  }

  daemon.files.write("config.toml", with_queues("{ path = 'c' }, { path = 'a' }", gpu));
  EXPECT_THAT(daemon.ok({"reload"}), HasSubstr("config.toml"));
  EXPECT_EQ(daemon.show(id)["task_counts"]["running"], 2);
  EXPECT_EQ(queue_named(daemon, "b"), nullptr);
  EXPECT_EQ(daemon.ok(Words{"run", "--queue", "c", "--resources", "gpu=1"} +
                      shell("echo $CUDA_VISIBLE_DEVICES")),
            "0\n");
}

TEST(Reload, AStartWithoutAJobsQueueIsRefusedAndLosesNothing) {
  Daemon daemon({.config = with_queues("{ path = 'a' }")});
  const std::string id = sleeper(daemon, {"--queue", "a"});
  daemon.stop(SIGKILL);
  daemon.files.write("config.toml", with_queues("{ path = 'b' }"));
  daemon.launch();
  const Finished refused = daemon.process().wait();
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("'a'"));

  daemon.files.write("config.toml", with_queues("{ path = 'a' }"));
  daemon.start();
  EXPECT_EQ(daemon.state(id), "running");
}

TEST(Gpus, EachTaskSeesItsOwnAloneAlsoAfterARestart) {
  Daemon daemon({.config = with_queues("", "resources = { gpu = 3 }")});
  const auto submit = [&](const Words& flags, const std::string& word) {
    return daemon.submit(Words{"--env", "CUDA_VISIBLE_DEVICES=7"} + flags +
                         shell("echo \"[$CUDA_VISIBLE_DEVICES]\"; " + until(word)));
  };
  const std::string one = submit({"--resources", "gpu=1"}, "one");
  const std::string two = submit({"--resources", "gpu=2"}, "two");
  EXPECT_THAT(daemon.await_lines(one, 1), ElementsAre("[0]"));
  EXPECT_THAT(daemon.await_lines(two, 1), ElementsAre("[1,2]"));
  EXPECT_THAT(daemon.await_lines(submit({}, "end"), 1), ElementsAre("[]"));
  const std::string next = submit({"--resources", "gpu=1"}, "end");

  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_THAT(daemon.ok({"why", next}), HasSubstr("1 gpu"));
  EXPECT_THAT(daemon.ok({"nodes"}), HasSubstr("3 of 3 gpu"));
  daemon.files.write("two", "");
  EXPECT_THAT(daemon.await_lines(next, 1), ElementsAre("[1]"));
}

TEST(ConfigCheck, NeedsNoDaemonAndRefusesWhatTheDaemonWould) {
  const Scratch files;
  const auto heddle = [&](const Words& arguments) {
    return run(Words{built("heddle"), "--dir", files / "state"} + arguments,
               {.folder = files.path()});
  };
  files.write("good.toml", with_queues("{ path = 'p.a', min = '25%' }, { path = 'z' }, "
                                       "{ path = 'p.b', max = { memory = '2GiB' } }"));
  EXPECT_THAT(heddle({"config", "check", "good.toml"}).out,
              AllOf(HasSubstr("good.toml is valid"), HasSubstr("25%"), HasSubstr("2 GiB")));
  const Json report = must(parse_json(heddle({"config", "check", "good.toml", "--json"}).out));
  Words paths;
  for (const Json& queue : report["queues"]) paths.push_back(queue["path"]);
  EXPECT_THAT(paths, ElementsAre("root", "p", "p.a", "p.b", "z"));

  files.write("bad.toml", "[[queue]]\npath = 'a'\nmin = { cores = 8 }\nmax = { cores = 4 }\n");
  for (const Words& command :
       {Words{"config", "check", "bad.toml"}, Words{"up", "--any-port", "--config", "bad.toml"}}) {
    const Finished refused = heddle(command);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr("bad.toml:3: queue[0].min: in queue 'a', its min of 8 cores "
                                       "is above its max of 4 cores; lower min"));
  }
  EXPECT_FALSE(exists(files / "state"));
}

}  // namespace heddle::testing
