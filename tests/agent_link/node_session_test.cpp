// The manager's end of the link, with scripted agents on a virtual clock.

#include <climits>
#include <deque>

#include "faults/model_manager.h"
#include "os/log.h"
#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

class Link : public ::testing::Test {
 protected:
  struct SwitchedStore : faults::MemoryStore {
    Result<> commit(const Batch& batch) override {
      if (is_full) return fail({.cause = "the disk is full"});
      TRY(MemoryStore::commit(batch));
      holds = holds && !is_lost_after_commit;
      return {};
    }
    [[nodiscard]] bool is_held() const override { return holds; }

    bool is_full = false;
    bool is_lost_after_commit = false;
    bool holds = true;
  };

  // One connection, as its agent has it.
  struct Peer {
    void say(ToManager message) {
      message.number = ++said;
      if (session) session->receive(std::move(message));
    }
    template <class Member>
    [[nodiscard]] std::vector<Member> all(std::optional<Member> ToAgent::* member) const {
      std::vector<Member> found;
      for (const ToAgent& message : heard) {
        if (message.*member) found.push_back(*(message.*member));
      }
      return found;
    }

    std::unique_ptr<NodeSession> session;
    std::uint64_t said = 0;
    std::vector<ToAgent> heard;
    std::string refusal;
  };

  Link() {
    mute_log(true);
    for (const std::string name : {"a", "b"}) {
      change([&](Control& control, Time /*now*/) { return control.nodes().enroll(name, name); });
    }
  }
  ~Link() override { mute_log(false); }

  static NodeReport report_of(std::string name) {
    return {.spec = Scenario::node(std::move(name), 4, 4)};
  }
  Peer& say_hello(const std::string& name, NodeReport report, std::string agent = "first") {
    Peer& peer = peers.emplace_back();
    const auto hang_up = [&peer](const Error& why) {
      peer.refusal = why.cause;
      peer.session.reset();
    };
    peer.session =
        sessions.open(name, name, "host",
                      {.send = [&peer](const ToAgent& message) { peer.heard.push_back(message); },
                       .hang_up = hang_up});
    peer.say({.hello = Hello{.process = std::move(agent), .report = std::move(report)}});
    return peer;
  }
  Peer& ping(Peer& peer) {
    peer.say({.ping = Ping{.sent = process->uptime()}});
    manager->flush();
    return peer;
  }
  Peer& join(const std::string& name) { return ping(say_hello(name, report_of(name))); }

  void change(const std::function<Result<>(Control&, Time)>& make) {
    manager->change(make, must<void>);
    manager->flush();
  }
  // Returns its first attempt.
  AttemptId submit(JobSpec spec = job_of({})) {
    AttemptId first{.serial = 1};
    manager->submit({}, std::move(spec),
                    [&](Result<Admitted> job) { first.job = must(std::move(job)).id; });
    manager->flush();
    return first;
  }
  [[nodiscard]] bool runs(AttemptId id) const {
    const RunningAttempt* const attempt = manager->view().find_running(id);
    return attempt != nullptr && !attempt->reason;
  }

  faults::Stage stage{1};
  faults::Clocks clocks;
  std::shared_ptr<faults::Process> process = std::make_shared<faults::Process>(stage, clocks);
  SwitchedStore store;
  faults::NoProtocol protocol;
  std::unique_ptr<Manager> manager =
      must(Manager::open(*process, {.node_timeout = 60s}, store, protocol));
  Sessions sessions{*process, *manager};
  std::deque<Peer> peers;
};

TEST_F(Link, HelloThatArrivesLateLosesNoTask) {
  join("a");
  const AttemptId task = submit();
  say_hello("a", report_of("a"));  // Its agent has long given that session up.
  manager->flush();
  EXPECT_TRUE(runs(task));
}

TEST_F(Link, SessionThatAnotherHasOvertakenCannotJoin) {
  Peer& slow = say_hello("a", report_of("a"));
  Peer& quick = join("a");
  const AttemptId task = submit();
  quick.session.reset();
  EXPECT_EQ(ping(slow).refusal, "the agent has connected again");
  EXPECT_TRUE(runs(task));
}

TEST_F(Link, EndThatFollowsTheHelloAtOnceIsKept) {
  Peer& first = join("a");
  const AttemptId task = submit();
  first.session.reset();
  NodeReport report = report_of("a");
  report.attempts[task];
  Peer& second = say_hello("a", report);
  second.say({.ended = Ended{.attempt = task, .outcome = {.exit_code = 0}}});
  EXPECT_THAT(ping(second).all(&ToAgent::forget), ElementsAre(task));
  EXPECT_EQ(store.tables->find(task)->state, State::kSucceeded);
}

TEST_F(Link, NodeIsLostAfterItsTimeoutInWhichAFrozenManagerCountsNothing) {
  Peer& peer = join("a");
  const AttemptId task = submit();
  peer.session.reset();
  stage.run_for(30s);
  process->freeze(1h);
  stage.run_for(1h + 29s);
  EXPECT_TRUE(runs(task));
  stage.run_for(5s);
  EXPECT_FALSE(runs(task));
}

TEST_F(Link, DeposedLeaderStartsNothingUnderAnOldLease) {
  submit();
  store.is_lost_after_commit = true;
  const Peer& peer = join("a");
  EXPECT_THAT(peer.all(&ToAgent::pong), IsEmpty());
  EXPECT_THAT(peer.all(&ToAgent::start), IsEmpty());
}

TEST_F(Link, LongerTimeoutIsPromisedOnlyOnceItIsStored) {
  Peer& peer = join("a");
  store.is_full = true;
  must(manager->reconfigure({.node_timeout = 1h}));
  EXPECT_EQ(ping(ping(peer)).all(&ToAgent::pong).back().node_timeout, 60s);
  store.is_full = false;
  stage.run_for(2s);
  EXPECT_EQ(ping(peer).all(&ToAgent::pong).back().node_timeout, 1h);

  must(manager->reconfigure({.node_timeout = 2h}));
  manager->flush();
  EXPECT_EQ(store.tables->nodes.at("a").timeout, 2h);
}

TEST_F(Link, ShorterTimeoutIsToldBeforeATaskStarts) {
  const Peer& peer = join("a");
  must(manager->reconfigure({.node_timeout = 10s}));
  submit();
  EXPECT_EQ(peer.heard.end()[-2].pong.value().node_timeout, 10s);
  EXPECT_TRUE(peer.heard.back().start);
}

TEST_F(Link, MasterIsNotBlamedForTheManagersOwnStandstill) {
  Peer& peer = join("a");
  JobSpec spec = job_of({});
  spec.master = {.external_id = "app", .silence_limit = 20s, .start_limit = 1min};
  const AttemptId master = submit(spec);
  process->freeze(1h);
  stage.run_for(1h + 1s);
  for (int second = 0; second < 25; ++second) {
    EXPECT_TRUE(second > 17 || runs(master)) << second;
    ping(peer);
    stage.run_for(1s);
  }
  EXPECT_FALSE(runs(master));
}

TEST_F(Link, AgentSpeaksOnlyForItsOwnNode) {
  join("a");
  const AttemptId task = submit();
  EXPECT_THAT(say_hello("b", report_of("a")).refusal, HasSubstr("it cannot speak for 'a'"));

  NodeReport report = report_of("b");
  report.attempts[task] = {.exit_code = 0};
  Peer& other = ping(say_hello("b", report));
  other.say({.ended = Ended{.attempt = task, .outcome = {.exit_code = 0}}});
  other.say({.condition = Condition{.spec = report_of("a").spec, .accepts_tasks = false}});
  manager->flush();
  EXPECT_THAT(other.refusal, HasSubstr("it cannot speak for 'a'"));
  EXPECT_TRUE(runs(task));
  EXPECT_TRUE(manager->view().nodes()[0].accepts_tasks);
}

TEST_F(Link, SecondAgentWithTheSameCertificateIsRefused) {
  const Peer& first = join("a");
  EXPECT_THAT(ping(say_hello("a", report_of("a"), "second")).refusal,
              StartsWith("another agent is connected as 'a'"));
  EXPECT_EQ(first.refusal, "");
}

TEST_F(Link, AbsurdReportsAreRefused) {
  const auto refused = [&](const std::function<void(NodeReport&)>& spoil) {
    NodeReport report = report_of("a");
    spoil(report);
    return say_hello("a", report).refusal;
  };
  constexpr std::int64_t kHuge = std::int64_t{1} << 62;
  EXPECT_THAT(refused([](auto& it) { it.spec.capacity.memory_mib = -1; }), HasSubstr("a size"));
  EXPECT_THAT(refused([&](auto& it) { it.spec.resources["gpu"] = kHuge; }), HasSubstr("a size"));
  EXPECT_THAT(refused([](auto& it) { it.spec.resources["memory"] = 1; }), HasSubstr("a resource"));
  EXPECT_THAT(refused([](auto& it) { it.spec.rack = "\xff"; }), HasSubstr("a name"));
  EXPECT_THAT(refused([&](auto& it) { it.last_logged_job = JobId{kHuge}; }), HasSubstr("an id"));
  EXPECT_THAT(refused([](NodeReport& it) { it.attempts[{}] = {.signal = INT_MAX}; }),
              HasSubstr("an outcome"));
  EXPECT_EQ(manager->links().count(), 0);
}

TEST_F(Link, OneAgentCannotPushTheIdsToWhereOthersAreRefused) {
  NodeReport report = report_of("a");
  report.last_logged_job = JobId{std::uint64_t{1} << 40};
  ping(say_hello("a", report));
  report = report_of("b");
  report.last_logged_job = submit().job;
  EXPECT_EQ(ping(say_hello("b", report)).refusal, "");
}

TEST_F(Link, WorkerThatANodeReportsAsEndedWhileItIsReleasedEndsOnce) {
  join("a");
  JobSpec spec = job_of({});
  spec.master = {.external_id = "app", .silence_limit = 1min, .start_limit = 1min};
  const AttemptId master = submit(spec);
  const AttemptId worker{.job = master.job, .serial = 2};
  change([&](Control& control, Time /*now*/) {
    return control.masters().ask(master.job, {{.ask = "w"}});
  });

  NodeReport report = report_of("a");
  report.attempts = {{master, std::nullopt}, {worker, Outcome{.exit_code = 0}}};
  Peer& again = say_hello("a", report);
  const auto release = [&](Control& control, Time /*now*/) -> Result<> {
    control.masters().release(worker);
    return {};
  };
  manager->change(release, must<void>);
  ping(again);
  EXPECT_EQ(store.tables->find(worker)->state, State::kSucceeded);
}

}  // namespace heddle::testing
