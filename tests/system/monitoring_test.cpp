// Series, metrics and health of real daemons, read with curl and judged by promtool.

#include <algorithm>
#include <map>
#include <regex>
#include <set>

#include "support/etcd.h"
#include "system/cluster/cluster_test.h"

namespace heddle::testing {
namespace {

using ::testing::Contains;
using ::testing::Gt;
using ::testing::IsSupersetOf;
using ::testing::Key;
using ::testing::Pair;

// By name and labels, as written.
using Samples = std::map<std::string, double>;

constexpr double kGibibyte = 1024.0 * 1024 * 1024;
constexpr const char* kMonitoredCluster = R"(
    queue = [{ path = "default", budget = 1000, rate = 10 },
             { path = "prod", budget = 500, rate = 30, min = "100%", preempt_after = "0s" },
             { path = "people", budget = 0, on_demand = true, max = { memory = "2GiB" } }]
    [local]
    cores = 4
    memory = "2GiB"
    [market]
    interval = "1h")";

std::string endpoint_of(const Daemon& daemon, const char* kind) {
  return daemon.json({"status"})["endpoints"][kind];
}

std::string curl_body(const Words& arguments) { return run(Words{"curl", "-s"} + arguments).out; }

std::string curl_status(const Words& arguments) {
  return curl_body(Words{"-o", "/dev/null", "-w", "%{http_code}"} + arguments);
}

Words over_socket_of(const Daemon& daemon, const std::string& path) {
  return {"--unix-socket", daemon.dir() + "/heddle.sock", "http://localhost" + path};
}

Json read_route(const Daemon& daemon, const std::string& route) {
  return must(parse_json(curl_body(over_socket_of(daemon, "/api/v1" + route))));
}

Samples samples_in(const std::string& page) {
  Samples samples;
  for (const std::string_view line : split(page, '\n')) {
    const std::size_t space = line.rfind(' ');
    if (line.starts_with('#')) continue;
    const bool is_new =
        samples.emplace(line.substr(0, space), std::stod(std::string(line.substr(space)))).second;
    EXPECT_TRUE(is_new) << line;
  }
  return samples;
}

Samples scrape(const Daemon& daemon) {
  return samples_in(curl_body(over_socket_of(daemon, "/metrics")));
}

// A page that was costly to make is served again for a while.
void expect_metrics(const Daemon& daemon, const Samples& wanted) {
  Samples found;
  eventually(
      [&] {
        found = scrape(daemon);
        return std::ranges::includes(found, wanted);
      },
      std::chrono::seconds(30));
  for (const auto& [name, value] : wanted) EXPECT_THAT(found, Contains(Pair(name, value)));
}

void expect_promtool_accepts(const std::string& page) {
  const Scratch files;
  const Finished checked =
      run({"sh", "-c", "promtool check metrics < " + files.write("page", page)});
  EXPECT_EQ(checked.status, 0) << checked.out << checked.err;
  EXPECT_THAT(page, HasSubstr("heddle_build_info{"));
}

std::string monitoring_file(const std::string& name) { return SOURCE_FOLDER "/monitoring/" + name; }

}  // namespace

TEST(Monitoring, OverviewShowsTheWorkAndWhyItWaitsAndThenItsEnd) {
  const Daemon daemon({.config = kMonitoredCluster});
  EXPECT_EQ(read_route(daemon, "/overview")["now"]["memory_mib"], 2048);
  daemon.submit(Words{"--name", "secret", "--count", "5", "--cores", "0.5"} + shell(until("go")));
  daemon.submit({"--count", "7", "--", "true"});
  daemon.submit({"--memory", "1TiB", "--", "true"});

  Json overview;
  ASSERT_TRUE(eventually([&] {
    overview = read_route(daemon, "/overview?span=600");
    return overview["waiting_jobs"] == 3 && overview["now"]["pending_tasks"] == 11;
  }));
  Json expected = overview["now"];
  expected.update({{"nodes", 1},
                   {"cores", 4},
                   {"reserved_cores", 1},
                   {"allocated_memory_mib", 2048},
                   {"running_jobs", 1},
                   {"pending_jobs", 2},
                   {"running_tasks", 2}});
  EXPECT_EQ(overview["now"], expected);
  EXPECT_EQ(overview["reasons"], must(parse_json(R"([
      {"reason": "memory", "label": "Not enough free memory", "jobs": 2, "tasks": 10},
      {"reason": "fits_no_node", "label": "No node is large enough, or suits it", "jobs": 1, "tasks": 1}])")));
  EXPECT_EQ(overview["reasons_sampled"], false);
  EXPECT_THAT(overview.dump(), Not(HasSubstr("secret")));

  daemon.ok({"cancel", "1", "2", "3"});
  daemon.finish("1");
  const Json series = read_route(daemon, "/overview")["series"];
  EXPECT_EQ(series.front()["running_tasks"], 0);
  EXPECT_TRUE(
      std::ranges::any_of(series, [](const Json& point) { return point["running_tasks"] == 2; }));
  EXPECT_EQ(series.back()["used_cores"], 0);
  EXPECT_EQ(read_route(daemon, "/overview?span=604801")["error"]["place"], "span");
}

TEST(Monitoring, SamplesOfAJobOnAnAgentShowItsUseAndOutlastIt) {
  const Daemon manager = start_manager();
  const Daemon agent = start_agent(manager, "n1");
  const std::string id = manager.submit(
      Words{"--count", "2", "--cores", "0.25", "--memory", "64MiB"} + workload({"spin"}));
  Json samples;
  ASSERT_TRUE(eventually([&] {
    samples = read_route(manager, "/jobs/1/samples")["samples"];
    return !samples.empty() && samples.back()["cores"] > 0 && samples.back()["memory_mib"] > 0;
  }));
  EXPECT_EQ(samples.back()["asked_cores"], 0.5);
  EXPECT_EQ(samples.back()["asked_memory_mib"], 128);
  EXPECT_TRUE(
      eventually([&] { return read_route(manager, "/overview")["now"]["used_cores"] > 0; }));
  expect_metrics(
      agent,
      {{"heddle_role{role=\"agent\"}", 1}, {"heddle_has_leader", 1}, {"heddle_agent_tasks", 2}});
  expect_promtool_accepts(curl_body(over_socket_of(agent, "/metrics")));

  manager.ok({"cancel", id});
  manager.finish(id);
  EXPECT_GE(read_route(manager, "/jobs/1/samples")["samples"].size(), samples.size());
  EXPECT_EQ(read_route(manager, "/jobs/2/samples")["error"]["code"], "not_found");
  EXPECT_EQ(read_route(manager, "/budget/history"), read_route(manager, "/budget"));
}

TEST(Monitoring, SamplesAreForThoseWhoMaySeeTheJob) {
  REQUIRE_ROOT();
  const Daemon daemon;
  daemon.submit({"--", "true"}, ann());
  const Words ask = Words{"curl", "-s"} + over_socket_of(daemon, "/api/v1/jobs/1/samples");
  EXPECT_THAT(run(ask, {.user = ann()}).out, HasSubstr(R"("samples":)"));
  EXPECT_THAT(run(ask, {.user = bob()}).out, HasSubstr(R"("code":"forbidden")"));
  EXPECT_EQ(curl_status({endpoint_of(daemon, "http") + "/api/v1/overview"}), "401");
}

TEST(Monitoring, BudgetHistoryKeepsWhatWas) {
  const Daemon daemon({.config = kMonitoredCluster});
  daemon.submit(Words{"--queue", "prod"} + shell(until("go")));
  const Json busy = read_route(daemon, "/budget/history")["series"].back();
  EXPECT_EQ(busy["price"], 30);
  EXPECT_EQ(busy["shares"]["prod"], 100);

  daemon.ok({"budget", "add", "prod", "0.5"});
  const Json series = read_route(daemon, "/budget/history?span=600")["series"];
  EXPECT_EQ(series.front()["price"], 0);
  EXPECT_EQ(series.front()["balances"], Json({{"default", 1000}, {"prod", 500}, {"people", 0}}));
  EXPECT_EQ(series.back()["balances"]["prod"], 500.5);
}

TEST(Monitoring, MetricsTellWhatTheJobsDid) {
  const Daemon daemon({.config = kMonitoredCluster});
  daemon.ok({"run", "--count", "2", "--", "true"});
  daemon.cli({"run", "--retries", "1", "--", "false"});
  const std::string victim =
      daemon.submit(Words{"--memory", "2GiB"} + shell("echo up; " + until("go")));
  daemon.await_lines(victim, 1);
  const std::string taker =
      daemon.submit(Words{"--queue", "prod", "--cores", "3"} + shell(until("go")));
  ASSERT_TRUE(eventually([&] { return daemon.state(taker) == "running"; }));
  daemon.submit({"--queue", "people.carol", "--count", "3", "--memory", "2GiB", "--", "true"});

  expect_metrics(daemon,
                 {{"heddle_role{role=\"up\"}", 1},
                  {"heddle_store_healthy", 1},
                  {"heddle_jobs_submitted_total", 5},
                  {"heddle_jobs_finished_total{state=\"succeeded\"}", 1},
                  {"heddle_jobs_finished_total{state=\"failed\"}", 1},
                  {"heddle_jobs{state=\"running\"}", 1},
                  {"heddle_jobs{state=\"pending\"}", 2},
                  {"heddle_tasks{state=\"pending\"}", 4},
                  {"heddle_task_starts_total", 6},
                  {"heddle_task_ends_total{reason=\"exited\"}", 4},
                  {"heddle_task_ends_total{reason=\"preempted\"}", 1},
                  {"heddle_task_failures_total", 1},
                  {"heddle_preemptions_total{ground=\"guarantee\"}", 1},
                  {"heddle_job_wait_seconds_count", 4},
                  {"heddle_nodes{state=\"ready\"}", 1},
                  {"heddle_capacity{resource=\"memory\"}", 2 * kGibibyte},
                  {"heddle_allocated{resource=\"cores\"}", 3},
                  {R"(heddle_queue_allocated{queue="prod",resource="memory"})", kGibibyte},
                  {R"(heddle_queue_guarantee{queue="prod",resource="cores"})", 4},
                  {R"(heddle_queue_demand{queue="people",resource="memory"})", 6 * kGibibyte},
                  {"heddle_queue_pending_tasks{queue=\"people\"}", 3},
                  {"heddle_market_price_credits", 40},
                  {"heddle_market_balance_credits{queue=\"prod\"}", 500},
                  {"heddle_market_share_ratio{queue=\"prod\"}", 0.75},
                  {"heddle_market_time_left_seconds{queue=\"people\"}", 0}});

  const std::string page = curl_body({endpoint_of(daemon, "http") + "/metrics"});
  expect_promtool_accepts(page);
  EXPECT_THAT(page, Not(HasSubstr("carol")));
  const Samples samples = samples_in(page);
  EXPECT_NEAR(samples.at("heddle_lost_work_core_seconds_total"),
              daemon.show(victim)["lost_work_core_seconds"].get<double>(), 0.001);
  for (const char* const name :
       {"heddle_queue_oldest_wait_seconds{queue=\"root\"}", "heddle_commit_duration_seconds_sum",
        "heddle_round_duration_seconds_sum", "process_resident_memory_bytes", "process_open_fds"}) {
    EXPECT_THAT(samples, Contains(Pair(name, Gt(0))));
  }
}

TEST(Monitoring, QueuesBeyondTheCapAreCountedAndLeftOut) {
  std::string config = "[local]\nmemory = '2GiB'\n";
  for (int number = 0; number < 250; ++number) {
    config += compose("[[queue]]\npath = 'a.q{}'\n", number);
  }
  const Daemon daemon({.config = config + "[[queue]]\npath = 'z'"});
  const Samples samples = scrape(daemon);
  EXPECT_EQ(samples.at("heddle_queues_omitted"), 53);
  EXPECT_THAT(samples, AllOf(Contains(Key("heddle_queue_pending_jobs{queue=\"z\"}")),
                             Not(Contains(Key("heddle_queue_pending_jobs{queue=\"a.q249\"}")))));
}

TEST(Monitoring, RulesPassPromtoolAndTheyAndGrafanaNameOnlyRealMetrics) {
  for (const Words& check : {Words{"check", "rules", monitoring_file("alerts.yml")},
                             Words{"test", "rules", monitoring_file("alerts_test.yml")}}) {
    const Finished checked = run(Words{"promtool"} + check);
    EXPECT_EQ(checked.status, 0) << checked.out << checked.err;
  }

  const Daemon daemon({.config = kMonitoredCluster});
  std::set<std::string> served;
  for (const auto& [sample, value] : scrape(daemon)) {
    served.insert(sample.substr(0, sample.find('{')));
  }
  const std::string dashboard = must(read_file(monitoring_file("grafana.json")));
  EXPECT_EQ(must(parse_json(dashboard))["templating"]["list"][0]["type"], "datasource");
  const std::regex metric("(heddle|process)_[a-z_]+");
  for (const std::string& text : {dashboard, must(read_file(monitoring_file("alerts.yml")))}) {
    const std::set<std::string> named(std::sregex_token_iterator(text.begin(), text.end(), metric),
                                      {});
    EXPECT_THAT(named, Not(IsEmpty()));
    EXPECT_THAT(served, IsSupersetOf(named));
  }
  const std::string manual = must(read_file(SOURCE_FOLDER "/docs/monitoring.md"));
  for (const std::string& name : served) {
    EXPECT_THAT(
        manual,
        HasSubstr("`" + std::regex_replace(name, std::regex("_(bucket|sum|count)$"), "") + "`"));
  }
}

TEST(Monitoring, EachManagerAnswersForItselfWithALeaderAndWithout) {
  const Etcd etcd;
  const Daemon leader = start_manager(etcd.config());
  const Daemon standby = start_manager(etcd.config());
  const std::string authority = leader.files.write("ca.pem", leader.ok({"authority"}));
  const std::map<const Daemon*, std::string> urls{{&leader, endpoint_of(leader, "https")},
                                                  {&standby, endpoint_of(standby, "https")}};
  const auto at = [&](const Daemon& manager, const std::string& path) {
    return Words{"--cacert", authority, urls.at(&manager) + path};
  };
  const auto probes_of = [&](const Daemon& manager) {
    return Words{curl_status(at(manager, "/health?probe=live")),
                 curl_status(at(manager, "/health")),
                 curl_status(at(manager, "/api/v1/health?probe=leader"))};
  };
  const Words token{"--oauth2-bearer", leader.json({"token", "create"})["token"]};
  const Words wrong_token{"--oauth2-bearer", "heddle-user-wrong"};
  standby.submit({"--", "true"});

  EXPECT_THAT(probes_of(leader), ElementsAre("200", "200", "200"));
  EXPECT_THAT(probes_of(standby), ElementsAre("200", "200", "503"));
  for (const Daemon* const manager : {&leader, &standby}) {
    EXPECT_EQ(curl_status(at(*manager, "/metrics")), "401");
    EXPECT_EQ(curl_status(wrong_token + at(*manager, "/metrics")), "401");
    const std::string page = curl_body(token + at(*manager, "/metrics"));
    expect_promtool_accepts(page);
    const Samples samples = samples_in(page);
    EXPECT_EQ(samples.at("heddle_leader"), manager == &leader ? 1 : 0);
    EXPECT_EQ(samples.at("heddle_has_leader"), 1);
    EXPECT_EQ(samples.contains("heddle_waiting_jobs{reason=\"no_nodes\"}"), manager == &leader);
    EXPECT_EQ(curl_status(Words{"--head"} + at(*manager, "/health")), "200");
    EXPECT_EQ(curl_status(at(*manager, "/health?probe=well")), "400");
    EXPECT_EQ(
        curl_status({"-H", "Host: other.example", endpoint_of(*manager, "http") + "/metrics"}),
        "403");
  }

  etcd.stop();
  expect_metrics(leader, {{"heddle_role{role=\"standby\"}", 1},
                          {"heddle_has_leader", 0},
                          {"heddle_store_healthy", 0},
                          {"heddle_leader_terms_total", 1},
                          {"heddle_jobs_submitted_total", 1}});
  expect_metrics(standby, {{"heddle_has_leader", 0}, {"heddle_jobs_submitted_total", 0}});
  EXPECT_THAT(probes_of(standby), ElementsAre("200", "503", "503"));
  EXPECT_THAT(probes_of(leader), ElementsAre("200", "503", "503"));
  for (const Daemon* const manager : {&leader, &standby}) {
    EXPECT_EQ(curl_status(token + at(*manager, "/metrics")), "200");
    EXPECT_EQ(curl_status(wrong_token + at(*manager, "/metrics")), "503");
  }
}

}  // namespace heddle::testing
