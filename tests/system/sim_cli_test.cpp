#include "system/system_test.h"

namespace heddle::testing {
namespace {

Finished simulate(const Words& arguments) {
  return run(Words{built("heddle"), "sim"} + arguments, {.folder = SOURCE_FOLDER});
}

Json summary_of(const Words& arguments) {
  const Finished finished = simulate(arguments + Words{"--json"});
  EXPECT_EQ(finished.status, 0) << finished.err;
  return Json::parse(finished.out);
}

TEST(SimCli, EveryExamplePlaysWithoutAWarningAndAlwaysAlike) {
  const Words names = list_folder(SOURCE_FOLDER "/examples/sim");
  ASSERT_THAT(names, Not(IsEmpty()));
  for (const std::string& name : names) {
    if (name.ends_with(".config.toml")) continue;
    const Finished report = simulate({"examples/sim/" + name});
    EXPECT_EQ(report.err, "");
    EXPECT_THAT(report.out, AllOf(HasSubstr("mean wait"), HasSubstr("QUEUE")));
    const std::string events = simulate({"examples/sim/" + name, "--events"}).out;
    EXPECT_EQ(events, simulate({"examples/sim/" + name, "--events"}).out);
    for (const std::string_view line : split(events, '\n')) {
      EXPECT_TRUE(Json::parse(line).at("t").is_number()) << line;
    }
  }
}

TEST(SimCli, CompareShowsWhatAnotherConfigWouldDo) {
  const Words arguments{"examples/sim/teams.toml", "--compare", "examples/sim/capped.config.toml"};
  const Json both = summary_of(arguments);
  EXPECT_EQ(both.at("compare"), summary_of({arguments[0], "--config", arguments[2]}));
  EXPECT_LT(both.at("compare").at("queues").at("reports").at("max_wait_s"),
            both.at("queues").at("reports").at("max_wait_s"));
  EXPECT_THAT(simulate(arguments).out, AllOf(HasSubstr("capped.config.toml"), HasSubstr(" -> ")));
}

TEST(SimCli, HtmlIsOneFileWithPlotsAndLeavesTheOutputAsItIs) {
  const Scratch files;
  const Words market{"examples/sim/off-peak.toml"};
  EXPECT_EQ(simulate(market + Words{"--html", files / "report.html"}).out, simulate(market).out);
  const std::string html = files.read("report.html");
  for (const char* const part :
       {"Waits", "Memory taken", "The market's price", "The market's shares"}) {
    EXPECT_THAT(html, HasSubstr(compose("<h2>{}</h2>", part)));
  }
  EXPECT_THAT(html, Not(::testing::ContainsRegex("<script|href=|src=|url\\(|@import")));
}

TEST(SimCli, TheReportCountsPreemptionsByQueue) {
  const Scratch files;
  const Words arguments{
      "examples/sim/preemption.toml", "--compare",
      files.write("off.toml", "queue = [{path = 'production'}, {path = 'research'}]")};
  const Json both = summary_of(arguments);
  EXPECT_EQ(both.at("queues").at("research").at("preemptions"), 8);
  EXPECT_EQ(both.at("queues").at("production").at("preemptions"), 0);
  EXPECT_EQ(both.at("compare").at("preemptions"), 0);
  EXPECT_THAT(simulate(arguments).out, AllOf(HasSubstr("PREEMPTED"), HasSubstr("8 -> 0")));
}

TEST(SimCli, BadUsageExitsWithACauseAndARemedy) {
  const Scratch files;
  const std::string log = files.write("log.swf", "; MaxProcs: 4\n1 2 3\n");
  const std::string scenario = "examples/sim/teams.toml";
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{}, "there is nothing to play"},
      {{scenario, "--trace", log}, "both a scenario and a trace"},
      {{scenario, "--history"}, "--history cannot go with a scenario"},
      {{scenario, "--since", "1h"}, "add --history"},
      {{scenario, "--html", files / "absent/report.html"}, "absent/report.html"},
      {{log}, "put --trace in front of it"},
      {{"--trace", log}, "log.swf:2: line 2 has 3 fields"},
      {{"--trace", files / "absent"}, "absent"},
      {{"--trace", log, "--policy", "esay"}, "--policy"},
      {{"--trace", log, "--cores", "0"}, "--cores"},
      {{scenario, "--events", "--compare", scenario}, "--events cannot go with --compare"},
      {{scenario, "--compare", files.write("other.toml", "[[queues]]")}, "did you mean 'queue'?"},
  };
  for (const auto& [arguments, message] : mistakes) {
    const Finished finished = simulate(arguments);
    EXPECT_EQ(finished.status, 2);
    EXPECT_EQ(finished.out, "");
    EXPECT_THAT(finished.err, HasSubstr(message));
  }
}

// The logs keep their owners' terms, so they are not part of the project.
constexpr std::string_view kTraceFolder = SOURCE_FOLDER "/../shared/data/traces/";

// The figures are those of a simulator that shares no code with heddle.
struct ReferenceLog {
  const char* name;
  const char* file;
  std::int64_t kept;
  std::int64_t dropped;
  std::int64_t fcfs_total_wait_s;
  std::int64_t easy_total_wait_s;
  double easy_max_wait_s;
  double easy_slowdown;
};

class Replay : public ::testing::TestWithParam<ReferenceLog> {
 protected:
  void SetUp() override {
    if (!exists(path())) GTEST_SKIP() << "this test needs " << path();
  }
  static std::string path() { return std::string(kTraceFolder) + GetParam().file; }
  static Json under(const char* policy) {
    return summary_of({"--trace", path(), "--policy", policy});
  }
};

TEST_P(Replay, FcfsGivesTheReferenceSum) {
  const Json summary = under("fcfs");
  EXPECT_EQ(summary.at("jobs"), GetParam().kept);
  EXPECT_EQ(summary.at("trace").at("dropped"), GetParam().dropped);
  EXPECT_EQ(summary.at("total_wait_s"), GetParam().fcfs_total_wait_s);
}

TEST_P(Replay, EasyGivesTheReferenceSum) {
  const Json summary = under("easy");
  EXPECT_EQ(summary.at("total_wait_s"), GetParam().easy_total_wait_s);
  EXPECT_EQ(summary.at("max_wait_s"), GetParam().easy_max_wait_s);
  EXPECT_NEAR(summary.at("mean_bounded_slowdown"), GetParam().easy_slowdown, 0.0005);
}

TEST_P(Replay, TurnaroundBeatsEasyAndStarvesNobody) {
  const Json summary = under("turnaround");
  EXPECT_EQ(summary.at("succeeded"), GetParam().kept);
  EXPECT_LE(summary.at("mean_bounded_slowdown"), 0.55 * GetParam().easy_slowdown);
  EXPECT_LE(summary.at("total_wait_s"), GetParam().easy_total_wait_s);
  EXPECT_LE(summary.at("max_wait_s"), 1.3 * GetParam().easy_max_wait_s);
}

INSTANTIATE_TEST_SUITE_P(
    Archive, Replay,
    ::testing::Values(ReferenceLog{"Kth", "KTH-SP2-1996-2.1-cln.swf.gz", 28'467, 9, 10'075'892'716,
                                   194'642'687, 262'194, 92.730},
                      ReferenceLog{"Sdsc", "SDSC-SP2-1998-4.2-cln.swf.gz", 54'034, 5'681,
                                   83'018'005'313, 1'111'816'416, 459'740, 88.541},
                      ReferenceLog{"Hpc2n", "HPC2N-2002-2.2-cln.swf.gz", 202'871, 0, 3'214'060'979,
                                   2'191'167'868, 1'163'311, 89.039}),
    [](const auto& each) { return each.param.name; });

TEST(SimCli, ASlurmExportRunsOnItsRecordedPeak) {
  const std::string path = std::string(kTraceFolder) + "pozidriv.log.gz";
  if (!exists(path)) GTEST_SKIP() << "this test needs " << path;
  EXPECT_THAT(simulate({"--trace", path}).out,
              AllOf(HasSubstr("10673 jobs on 1159 cores"), HasSubstr("recorded peak"),
                    HasSubstr("1031 rows dropped")));
}

}  // namespace
}  // namespace heddle::testing
