// Today's daemons on the folders that each release left. See tests/releases/README.md.

#include <filesystem>

#include "support/etcd.h"
#include "support/releases.h"
#include "system/cluster/cluster_test.h"

namespace heddle::testing {
namespace {

Json answer_of(const Daemon& daemon, const std::string& path, const Words& flags = {}) {
  const Words curl{"curl", "-q", "--noproxy", "*", "-s", "--unix-socket"};
  const Words where{daemon.dir() + "/heddle.sock", "http://localhost" + path};
  return must(parse_json(run(curl + where + flags).out));
}

// The market sums the charges that are a day old, so only the sums can be compared.
Json with_charges_summed(const Json& ledger) {
  Json entries = Json::array();
  for (Json entry : ledger.at("entries")) {
    if (entry["kind"] == "charge" || entry["kind"] == "day_of_charges") {
      entry["kind"] = "charges";
      entry.erase("amount");
      if (!entries.empty() && entries.back()["kind"] == "charges") {
        entry["amount_millionths"] = entry["amount_millionths"].get<std::int64_t>() +
                                     entries.back()["amount_millionths"].get<std::int64_t>();
        entries.erase(entries.size() - 1);
      }
    }
    entries.push_back(entry);
  }
  return entries;
}

void expect_answers(const Daemon& daemon, const Json& recorded) {
  ASSERT_FALSE(recorded.empty());
  for (const auto& [path, then] : recorded.items()) {
    const Json now = answer_of(daemon, path);
    EXPECT_THAT(path.starts_with("/api/v1/budget/ledger")
                    ? changes_between(with_charges_summed(then), with_charges_summed(now))
                    : changes_between(then, now),
                IsEmpty())
        << path;
  }
}

std::string job_named(const Daemon& daemon, const std::string& name) {
  for (const Json& job : daemon.json({"jobs", "--all"})) {
    if (job["name"] == name) return job["id"];
  }
  throw std::runtime_error("there is no job " + name);
}

void expect_unfinished_work_to_end(const Daemon& daemon) {
  const std::string unseen = job_named(daemon, "ended-unseen");
  const Json recorded = daemon.finish(unseen)["tasks"][0];
  EXPECT_EQ(recorded["attempt"], 1);
  EXPECT_EQ(recorded["exit_code"], 5);
  EXPECT_EQ(daemon.ok({"logs", unseen}), "early\nlate\n");

  const std::string running = job_named(daemon, "running");
  const Json again = daemon.finish(running);
  EXPECT_EQ(again["state"], "succeeded");
  EXPECT_EQ(again["tasks"][0]["earlier_attempts"][0]["reason"], "node_lost");
  EXPECT_EQ(daemon.ok({"logs", running}), "attempt 1\nattempt 2\n");

  const std::string waiting = job_named(daemon, "waiting");
  EXPECT_EQ(daemon.finish(waiting)["state"], "succeeded");
  EXPECT_EQ(daemon.ok({"logs", waiting}), "hello\n");
}

}  // namespace

class PinnedRelease : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { REQUIRE_ROOT(); }  // The jobs are root's.

  static std::string fixture(const std::string& name) { return pinned(GetParam(), name); }
  static std::string secret(const char* name) { return read_json(fixture("secrets.json"))[name]; }

  // For a daemon on a copy of the part's folder.
  [[nodiscard]] DaemonOptions copy_of(const std::string& part, const std::string& role) const {
    std::filesystem::copy(fixture(part + "/state"), copies / part,
                          std::filesystem::copy_options::recursive);
    return {.config = must(read_file(fixture(part + "/config.toml"))),
            .dir = copies / part,
            .role = role};
  }

  // It has no token. Only the manager's port is not as the release left it.
  [[nodiscard]] Daemon rejoin(const Daemon& manager) const {
    const DaemonOptions options = copy_of("agent", "agent");
    Json membership = read_json(options.dir + "/agent/membership.json");
    membership.at("managers").at(0) = manager.json({"status"})["endpoints"]["agents"];
    copies.write("agent/agent/membership.json", membership.dump());
    return Daemon(options);
  }

  void expect_cluster_to_carry_on(const Daemon& manager) const {
    const Daemon agent = rejoin(manager);
    expect_answers(manager, read_json(fixture("agent/answers.json")));
    expect_unfinished_work_to_end(manager);

    // The unfinished application's master went with its machine. The next one only says this.
    const Json application = answer_of(manager, "/ws/v1/cluster/apps")["apps"]["app"].back();
    const std::string job = answer_of(
        manager, "/api/v1/jobs/search?q=" + application["id"].get<std::string>())["jobs"][0]["id"];
    manager.finish(job);
    EXPECT_THAT(manager.ok({"logs", job, "--task", "master"}), ::testing::EndsWith("again\n"));
  }

  Scratch copies;
};

TEST_P(PinnedRelease, UpAnswersAsItDidAndFinishesItsWork) {
  const Daemon daemon(copy_of("up", "up"));
  expect_answers(daemon, read_json(fixture("up/answers.json")));
  expect_unfinished_work_to_end(daemon);
}

TEST_P(PinnedRelease, ClusterOnSqliteAnswersAsItDidAndFinishesItsWork) {
  const Daemon manager(copy_of("sqlite", "manager"));
  expect_answers(manager, read_json(fixture("sqlite/answers.json")));
  EXPECT_THAT(manager.cli({"show", "1"}).err, HasSubstr("job 1 has expired"));
  expect_cluster_to_carry_on(manager);
}

TEST_P(PinnedRelease, ClusterOnEtcdAnswersAsItDidAndFinishesItsWork) {
  const Etcd etcd;
  for (const Json& pair : read_json(fixture("etcd/keys.json"))) {
    const std::string url = etcd.settings().endpoints.at(0) + "/v3/kv/put";
    ASSERT_EQ(run({"curl", "-q", "--noproxy", "*", "-fs", url, "-d", pair.dump()}).status, 0);
  }
  DaemonOptions options = copy_of("etcd", "manager");
  EXPECT_THAT(run({built("heddle"), "manager", "--any-port", "--dir", options.dir}).err,
              HasSubstr("the store has moved to etcd"));

  options.config += etcd.config();
  const Daemon manager(options);
  Json answers = read_json(fixture("sqlite/answers.json"));
  answers.update(read_json(fixture("etcd/answers.json")));
  expect_answers(manager, answers);
  expect_cluster_to_carry_on(manager);
}

TEST_P(PinnedRelease, TokensLoginsAndDrainsStillHold) {
  const Daemon manager(copy_of("sqlite", "manager"));
  const Json endpoints = manager.json({"status"})["endpoints"];

  Json login = read_json(fixture("login.json"));
  const std::string https = endpoints["https"];
  login.at("managers") = https.substr(https.rfind('/') + 1);
  must(make_folder(copies / "heddle", 0700));
  copies.write("heddle/login.json", login.dump(), 0600);
  const auto list_jobs = [&](Environment env) {
    env["XDG_CONFIG_HOME"] = copies.path();
    return run({built("heddle"), "jobs", "--all"}, {.env = env});
  };
  EXPECT_THAT(list_jobs({}).out, AllOf(HasSubstr("nobody"), Not(HasSubstr("root"))));
  EXPECT_THAT(list_jobs({{"HEDDLE_TOKEN", secret("revoked")}}).err, HasSubstr("was revoked"));

  // It lasted 12 hours. One that could not be found would have "ended".
  const Words session{"-H", "Authorization: Bearer " + secret("session")};
  EXPECT_THAT(answer_of(manager, "/api/v1/caller", session).dump(),
              ::testing::AnyOf(HasSubstr(R"("user":"root")"), HasSubstr("session has expired")));

  const Daemon agent(
      {.flags = {"--join", endpoints["agents"], "--token", secret("join"), "--name", "drained"},
       .role = "agent"});
  EXPECT_EQ(manager.node_state("drained"), "drained");
}

INSTANTIATE_TEST_SUITE_P(Each, PinnedRelease, ::testing::ValuesIn(kPinnedReleases));

}  // namespace heddle::testing
