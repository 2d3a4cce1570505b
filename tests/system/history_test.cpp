// Replays of a real daemon's history: by the CLI, and by the daemon for the dashboard.

#include "os/sockets.h"
#include "system/cluster/cluster_test.h"

namespace heddle::testing {
namespace {

constexpr std::string_view kOneAtATime = R"([local]
memory = "64GiB"

# Nightly work.
[[queue]]
path = "batch"
max_running_jobs = 1
)";
constexpr std::string_view kAllAtOnce = "[[queue]]\npath = 'batch'\n";

struct ApiAnswer {
  int status = 0;
  Json body;
};

Fd send_to_api(const std::string& folder, const std::string& line, const Json& body) {
  Fd socket = must(connect_local(folder, "heddle.sock"));
  const std::string text = body.is_null() ? "" : body.dump();
  must(write_all(socket.get(),
                 compose("{} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
                         "Content-Length: {}\r\n\r\n{}",
                         line, text.size(), text),
                 "socket"));
  return socket;
}

ApiAnswer answer_on(const Fd& socket) {
  const std::string text = must(read_rest(socket, "socket"));
  return {.status = std::stoi(text.substr(9, 3)),
          .body = Json::parse(text.substr(text.find("\r\n\r\n")))};
}

ApiAnswer ask_api(const std::string& folder, const std::string& line, const Json& body = {}) {
  return answer_on(send_to_api(folder, line, body));
}

ApiAnswer ask_what_if(const Daemon& daemon, std::string_view config) {
  return ask_api(daemon.dir(), "POST /api/v1/what-if", {{"config", config}});
}

// The children of a manager, which runs nothing else. Zombies count.
std::vector<pid_t> replays_of(const Daemon& daemon) {
  std::vector<pid_t> children;
  for (const std::string& name : list_folder("/proc")) {
    const std::string status = read_file("/proc/" + name + "/status").value_or("");
    if (status.find(compose("\nPPid:\t{}\n", daemon.process().pid())) == std::string::npos) {
      continue;
    }
    children.push_back(to_pid(name));
  }
  return children;
}

}  // namespace

// Two jobs have run in a queue that takes one at a time, so the second waited for the first.
class RealHistory : public ::testing::Test {
 protected:
  RealHistory() {
    const Words flags{"--queue", "batch", "--name", "etl", "--env", "KEY=hunter2"};
    const std::string one = daemon.submit(flags + shell(until("go") + " # private"));
    const std::string two = daemon.submit(flags + shell("true"));
    EXPECT_EQ(daemon.state(two), "pending");
    daemon.files.write("go", "");
    first = daemon.finish(one);
    second = daemon.finish(two);
  }

  static double between(const Json& job, const char* from, const char* to) {
    return job.at(to).get<double>() - job.at(from).get<double>();
  }

  [[nodiscard]] double real_wait() const { return between(second, "submitted_at", "started_at"); }

  // A replay starts a task in no time, so it lacks just the daemon's own two delays.
  [[nodiscard]] double wait_without_delays() const {
    const double handover =
        second.at("started_at").get<double>() - first.at("ended_at").get<double>();
    return std::max(real_wait() - handover - between(first, "submitted_at", "started_at"), 0.0);
  }

  Daemon daemon{{.config = std::string(kOneAtATime)}};
  Json first;
  Json second;
};

TEST_F(RealHistory, TheCliReplaysTheRealWaitsAndAnEditEndsThem) {
  const std::string edited = daemon.files.write("edited.toml", kAllAtOnce);
  const Json both = daemon.json({"sim", "--history", "--compare", edited});
  EXPECT_EQ(both.at("succeeded"), 2);
  EXPECT_NEAR(both.at("history").at("recorded").at("max_wait_s"), real_wait(), 1e-4);
  EXPECT_NEAR(both.at("queues").at("batch").at("max_wait_s"), wait_without_delays(), 1e-4);
  EXPECT_EQ(both.at("compare").at("succeeded"), 2);
  EXPECT_EQ(both.at("compare").at("max_wait_s"), 0);

  EXPECT_THAT(daemon.ok({"sim", "--history", "--compare", edited, "--html", "report.html"}),
              AllOf(HasSubstr("2 jobs on 1 node"), HasSubstr("current"), HasSubstr("batch")));
  EXPECT_THAT(daemon.files.read("report.html"),
              AllOf(HasSubstr("<svg"), HasSubstr("<figcaption>edited.toml")));
  EXPECT_THAT(daemon.ok({"sim", "--history", "--events"}), HasSubstr(R"("job":"etl#2")"));
  EXPECT_THAT(daemon.cli({"sim", "--history", "--since", "soon"}).err, HasSubstr("--since: "));
  EXPECT_THAT(ask_api(daemon.dir(), "GET /api/v1/history/jobs").body.dump(),
              AllOf(HasSubstr("etl"), Not(HasSubstr("hunter2")), Not(HasSubstr("private")),
                    Not(HasSubstr(daemon.files.path()))));
}

TEST_F(RealHistory, WhatIfComparesTheConfigInForceWithAnEditOfItsText) {
  daemon.files.write("config.toml", "this was never loaded");
  const Json config = ask_api(daemon.dir(), "GET /api/v1/config").body;
  EXPECT_EQ(config.at("path"), daemon.files / "config.toml");
  EXPECT_EQ(config.at("toml"), kOneAtATime.substr(kOneAtATime.find('#')));

  const Json same = ask_what_if(daemon, config.at("toml").get<std::string>()).body;
  EXPECT_EQ(same.at("jobs"), 2);
  EXPECT_EQ(same.at("before"), same.at("after"));
  EXPECT_THAT(same.at("warnings"), IsEmpty());

  const Json row = ask_what_if(daemon, kAllAtOnce).body.at("queues").at(0);
  EXPECT_EQ(row.at("queue"), "batch");
  EXPECT_EQ(row.at("jobs"), 2);
  EXPECT_NEAR(row.at("before").at("max_wait_s"), wait_without_delays(), 1e-4);
  EXPECT_EQ(row.at("after").at("max_wait_s"), 0);

  EXPECT_THAT(ask_what_if(daemon, "").body.at("warnings").dump(),
              HasSubstr("under the edited config, 2 jobs rejected, first 'etl#1'"));

  daemon.files.write("config.toml", "[local]\nmemory = '64GiB'\n" + std::string(kAllAtOnce));
  daemon.ok({"reload"});
  EXPECT_EQ(ask_api(daemon.dir(), "GET /api/v1/config").body.at("toml"), kAllAtOnce);
}

TEST_F(RealHistory, APostedConfigIsCheckedAndTouchesNoFile) {
  const ApiAnswer faulty = ask_what_if(daemon, "[[queue]]\npath = 'batch'\nwieght = 2");
  EXPECT_EQ(faulty.status, 400);
  EXPECT_THAT(faulty.body.at("error").at("place"), HasSubstr("config:3"));
  EXPECT_EQ(ask_what_if(daemon, "<allocations/>").status, 400);
  EXPECT_EQ(ask_api(daemon.dir(), "POST /api/v1/what-if", {{"since", "1h"}}).status, 400);

  const ApiAnswer played = ask_what_if(
      daemon, compose("queue = [{{ path = 'batch', budget = 5 }}]\n[market]\nbudget_file = '{}'\n"
                      "shares_file = '{}'\nexport_command = 'touch {}'",
                      daemon.files.write("budgets", "batch 900 1\n"), daemon.files / "shares",
                      daemon.files / "ran"));
  EXPECT_EQ(played.body.at("after").at("market").at("queues").at("batch").at("opening"), 5);
  EXPECT_THAT(played.body.at("warnings").dump(), HasSubstr("reads no budget_file"));
  EXPECT_FALSE(exists(daemon.files / "shares") || exists(daemon.files / "ran"));
}

TEST_F(RealHistory, OnlyAnAdministratorMaySeeIt) {
  REQUIRE_ROOT();
  EXPECT_THAT(daemon.cli({"sim", "--history"}, ann()).err, HasSubstr("only root and the daemon's"));
  const auto status_for_ann = [&](const Words& arguments) {
    return run(Words{"curl", "-q", "-s", "-o", "/dev/null", "-w", "%{http_code}", "--unix-socket",
                     daemon.dir() + "/heddle.sock"} +
                   arguments,
               {.user = ann()})
        .out;
  };
  EXPECT_EQ(status_for_ann({"http://localhost/api/v1/config"}), "403");
  EXPECT_EQ(status_for_ann({"http://localhost/api/v1/history/jobs"}), "403");
  EXPECT_EQ(status_for_ann({"http://localhost/api/v1/what-if", "-d", R"({"config": ""})"}), "403");
}

TEST(WhatIf, ReplaysAreFewEndWithTheirClientsAndCannotHarmTheDaemon) {
  const Daemon manager = start_manager("queue = [{ path = 'a' }]");
  manager.submit({"--queue", "a", "--", "true"});
  // With no node the job waits for years, until it expires, and the market ticks all the while.
  const Json endless{{"config",
                      "market = { interval = '10ms' }\n"
                      "queue = [{ path = 'a', max_lifetime = '3000d' }]"}};
  Fd leaving = send_to_api(manager.dir(), "POST /api/v1/what-if", endless);
  const Fd staying = send_to_api(manager.dir(), "POST /api/v1/what-if", endless);
  ASSERT_TRUE(eventually([&] { return replays_of(manager).size() == 2; }));
  EXPECT_EQ(ask_what_if(manager, "").status, 503);

  leaving.close();
  ASSERT_TRUE(eventually([&] { return replays_of(manager).size() == 1; }));
  ::kill(replays_of(manager).at(0), SIGABRT);  // As a broken invariant would.
  const ApiAnswer failed = answer_on(staying);
  EXPECT_EQ(failed.status, 500);
  EXPECT_THAT(failed.body.at("error").at("cause"), HasSubstr("the replay failed"));
  EXPECT_EQ(ask_what_if(manager, "").status, 200);
}

TEST(WhatIf, WorksOverALoginAndWithYarnsXml) {
  const Daemon manager =
      start_manager(R"(<allocations><queue name="etl"><weight>3</weight></queue></allocations>)");
  manager.submit({"--queue", "etl", "--", "true"});
  const std::string toml = ask_api(manager.dir(), "GET /api/v1/config").body.at("toml");
  EXPECT_THAT(toml, HasSubstr("weight = 3"));
  EXPECT_EQ(ask_what_if(manager, toml).body.at("after").at("never_started"), 1);

  const Scratch home;
  const Finished remote =
      run({built("heddle"), "sim", "--history", "--json"},
          {.env = {{"XDG_CONFIG_HOME", home.path()},
                   {"HEDDLE_MANAGER", manager.json({"status"})["endpoints"]["https"]},
                   {"HEDDLE_TOKEN", manager.json({"token", "create"})["token"]}}});
  EXPECT_EQ(Json::parse(remote.out).at("queues").at("etl").at("jobs"), 1);
  EXPECT_THAT(remote.err, HasSubstr("there is no node now"));
}

TEST(WhatIf, WorksWithNoConfigAndNoJob) {
  const Scratch folder;
  Child up({built("heddle"), "up", "--any-port", "--dir", folder / "state"});
  ASSERT_TRUE(eventually([&] { return up.out().starts_with("ready"); }));
  const Json config = ask_api(folder / "state", "GET /api/v1/config").body;
  EXPECT_EQ(config, (Json{{"path", nullptr}, {"toml", "[[queue]]\npath = \"default\"\n"}}));
  const Json answer =
      ask_api(folder / "state", "POST /api/v1/what-if", {{"config", config.at("toml")}}).body;
  EXPECT_EQ(answer.at("jobs"), 0);
  EXPECT_THAT(answer.at("warnings").dump(), HasSubstr("try a longer one"));
  up.signal(SIGTERM);
  EXPECT_EQ(up.wait().status, 0);
}

}  // namespace heddle::testing
