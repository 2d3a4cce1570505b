#include "sim/report/html_report.h"

#include "sim/scenario_reader.h"
#include "sim/simulation.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

SimResult play_for_plots(const std::string& label, const std::string& toml) {
  const sim::Scenario scenario = must(sim::read_scenario(must(parse_toml(toml, "test.toml"))));
  return result_of(label, sim::simulate(scenario.workload, scenario.settings, {.curves = true}));
}

// So many queues, each with one job of a minute, on one core.
std::string one_job_in_each_of(int queues) {
  std::string toml = "[[node]]\ncores = 1\nmemory = '4GiB'\n";
  for (int number = 0; number < queues; ++number) {
    toml += compose(
        "[[queue]]\npath = 'q{0}'\n[[job]]\nqueue = 'q{0}'\n"
        "group = [{{cores = 1, duration = '1m'}}]\n",
        number);
  }
  return toml;
}

TEST(Curves, HoldMeansOverStepsThatWidenWithTheRun) {
  sim::CurveRecorder recorder;
  recorder.begin(Time(1h));
  recorder.add_use(Time(1h), "a", {.millicores = 2000}, 1);
  recorder.add_use(Time(1h + 6ms), "a", {.millicores = 2000}, -1);
  recorder.add_use(Time(1h + 1000ms), "a", {.millicores = 3000}, 1);
  const sim::Curves curves = recorder.finish(Time(1h + 1001ms));
  EXPECT_EQ(curves.step, 4ms);
  const std::vector<double>& cores = curves.gauges.at(sim::Gauge::kCores).at("a");
  ASSERT_EQ(cores.size(), 251);
  EXPECT_THAT(std::vector(cores.begin(), cores.begin() + 3), ElementsAre(2, 1, 0));
  EXPECT_EQ(cores.back(), 3);
}

TEST(Curves, FollowASimulationsUseAndItsWaitingWork) {
  const sim::Curves curves = play_for_plots("", one_job_in_each_of(2)).curves;
  const auto ends_of = [&](sim::Gauge gauge, const std::string& queue) {
    const std::vector<double>& values = curves.gauges.at(gauge).at(queue);
    return std::pair(values.front(), values.back());
  };
  EXPECT_EQ(curves.span, 2min);
  EXPECT_THAT(ends_of(sim::Gauge::kCores, "q0"), Pair(1, 0));
  EXPECT_THAT(ends_of(sim::Gauge::kMemoryMib, "q1"), Pair(0, 1024));
  EXPECT_THAT(ends_of(sim::Gauge::kWaitingTasks, "q1"), Pair(1, 0));
  EXPECT_THAT(ends_of(sim::Gauge::kOfferedMemoryMib, ""), Pair(4096, 4096));
}

TEST(SimHtml, UsersTextStaysText) {
  const std::string attack = "\"><script>alert(1)</script>";
  const SimResult result = play_for_plots(
      attack, one_job_in_each_of(1) +
                  compose("[[job]]\nname = '{0}'\nqueue = '{0}'\ngroup = [{{}}]", attack));
  const std::string html =
      render_html({.title = attack, .source = attack, .notes = {attack}}, {result, result});
  EXPECT_THAT(html, HasSubstr("<li>&quot;&gt;&lt;script&gt;alert(1)&lt;/script&gt;: "));
  EXPECT_THAT(html, ::testing::Not(HasSubstr("<script")));
}

TEST(SimHtml, StaysSmallWithManyQueues) {
  const std::string html = render_html({}, {play_for_plots("", one_job_in_each_of(300))});
  EXPECT_THAT(html, ::testing::AllOf(HasSubstr("other queues"), HasSubstr("And 100 more")));
  EXPECT_LT(html.size(), 100'000);
}

TEST(SimHtml, ARunThatTakesNoTimeHasNoBrokenNumber) {
  const std::string html = render_html({}, {play_for_plots("", "job = [{group = [{}]}]")});
  EXPECT_THAT(html, HasSubstr("Still waiting at the end"));
  EXPECT_THAT(html, ::testing::Not(::testing::ContainsRegex("[^a-z](nan|inf)[^a-z]")));
}

}  // namespace
}  // namespace heddle::testing
