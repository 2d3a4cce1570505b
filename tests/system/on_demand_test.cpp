// Placement rules and queues made on demand, on the real daemon.

#include "system/system_test.h"

namespace heddle::testing {
namespace {

std::string with_user_queues(const std::string& child, const std::string& rule) {
  return compose(
      "queue = [{{ path = 'u', parent = true, admin_acl = ['61002'], template = {{ {} }} }}]\n"
      "placement = [{{ queue = '{}', create = true }}]\n[local]\nmemory = '4GiB'\n",
      child, rule);
}

Words queue_paths(const Daemon& daemon) {
  Words paths;
  for (const Json& queue : daemon.json({"queues"})) paths.push_back(queue["path"]);
  return paths;
}

}  // namespace

TEST(OnDemand, AQueueOutlastsARestartAndAReloadAndGoesWithItsLastJob) {
  Daemon daemon({.config = with_user_queues("max_running_jobs = 1", "u.%job_name")});
  const Finished first =
      daemon.cli(Words{"submit", "--name", "a.b"} + shell("echo up; " + until("go")));
  EXPECT_EQ(first.out, "1\n");
  EXPECT_THAT(first.err, HasSubstr("a placement rule put job 1 in queue 'u.a_dot_b'"));
  EXPECT_EQ(
      must(parse_json(daemon.ok({"submit", "--name", "a.b", "--json", "--", "true"})))["queue"],
      "u.a_dot_b");
  daemon.await_lines("1", 1);

  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_THAT(daemon.ok({"queues"}), HasSubstr("running, made on demand"));
  EXPECT_THAT(daemon.ok({"why", "2"}), HasSubstr("queue 'u.a_dot_b' may run 1 job at once"));

  daemon.files.write("config.toml", with_user_queues("", "%job_name"));
  EXPECT_THAT(daemon.cli({"reload"}).err, HasSubstr("queue 'u.a_dot_b' holds 2 unfinished jobs"));
  daemon.files.write("config.toml", with_user_queues("max_running_jobs = 2", "u.%job_name"));
  daemon.ok({"reload"});
  EXPECT_EQ(daemon.finish("2")["state"], "succeeded");
  EXPECT_THAT(queue_paths(daemon), ElementsAre("root", "u", "u.a_dot_b"));

  daemon.files.write("go", "");
  EXPECT_EQ(daemon.finish("1")["state"], "succeeded");
  EXPECT_THAT(queue_paths(daemon), ElementsAre("root", "u"));
}

TEST(OnDemand, AJobOfAVanishedQueueIsReadByItsOwnerAndTheParentsAdmin) {
  REQUIRE_ROOT();
  const Daemon daemon({.config = with_user_queues("", "u.%primary_group")});
  const User owner{.uid = 61001, .gid = 61200, .groups = {61100}};
  const std::string id = daemon.submit({"--", "echo", "hello"}, owner);
  EXPECT_EQ(daemon.finish(id)["queue"], "u.61200");
  EXPECT_EQ(daemon.ok({"logs", id}, owner), "hello\n");
  EXPECT_EQ(daemon.ok({"logs", id}, bob()), "hello\n");
  EXPECT_THAT(daemon.ok({"jobs", "--all"}, bob()), HasSubstr("u.61200"));
  const User stranger{.uid = 61003, .gid = 61003};
  EXPECT_THAT(daemon.cli({"logs", id}, stranger).err, HasSubstr("belongs to another user"));
  EXPECT_THAT(daemon.ok({"jobs", "--all"}, stranger), Not(HasSubstr("u.61200")));
}

}  // namespace heddle::testing
