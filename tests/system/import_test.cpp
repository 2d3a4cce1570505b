#include "system/system_test.h"

namespace heddle::testing {
namespace {

std::string allocations_with(std::string_view weight) {
  return compose(R"(<allocations>
  <queue name="etl"><weight>{}</weight><minShare>1</minShare></queue>
</allocations>)",
                 weight);
}

}  // namespace

TEST(ConfigImport, PrintsAConfigThatChecksAndReportsOnStandardError) {
  const Scratch files;
  const auto heddle = [&](const Words& arguments) {
    return run(Words{built("heddle"), "config"} + arguments, {.folder = files.path()});
  };
  files.write("fair.xml", allocations_with("3"));
  const Finished imported = heddle({"import", "fair.xml"});
  EXPECT_EQ(imported.status, 0);
  EXPECT_THAT(imported.err, HasSubstr("fair.xml:2: minShare of root.etl: dropped: "));
  files.write("heddle.toml", imported.out);
  EXPECT_THAT(heddle({"check", "heddle.toml"}).out, HasSubstr("etl"));
  EXPECT_THAT(heddle({"check", "fair.xml"}).err, HasSubstr("warning: fair.xml:2: minShare"));
  EXPECT_EQ(Json::parse(heddle({"import", "--json", "fair.xml"}).out)["config"], imported.out);

  files.write("fair.xml", allocations_with("heavy"));
  const Finished refused = heddle({"import", "fair.xml"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_EQ(refused.out, "");
  EXPECT_THAT(refused.err, HasSubstr("fair.xml:2: weight of root.etl: 'heavy' is not a number"));
}

TEST(ConfigImport, SimulatorTakesTheQueuesOfASite) {
  const Scratch files;
  files.write("fair-scheduler.xml", allocations_with("3"));
  files.write("site.xml", R"(<configuration>
    <property name="yarn.resourcemanager.hostname" value="rm"/>
    <property name="yarn.resourcemanager.scheduler.class" value="FairScheduler"/></configuration>)");
  files.write("work.toml", R"(node = [{ name = "n", cores = 4, memory = "8GiB" }]
    queue = [{ path = "etl" }]
    job = [{ queue = "etl", group = [{ duration = "1m" }] }])");
  const Finished played =
      run({built("heddle"), "sim", "work.toml", "--config", "site.xml"}, {.folder = files.path()});
  EXPECT_EQ(played.status, 0) << played.err;
  EXPECT_THAT(played.err, HasSubstr("minShare of root.etl: dropped"));
}

TEST(ConfigImport, DaemonRunsFromAnAllocationFileAndReloadsIt) {
  const Daemon daemon({.config = allocations_with("3")});
  const auto weight = [&] { return daemon.json({"queues"}).at(1).at("weight"); };
  EXPECT_THAT(daemon.process().err(), HasSubstr("minShare of root.etl: dropped"));
  EXPECT_EQ(daemon.ok({"run", "--queue", "root.etl", "--", "echo", "hi"}), "hi\n");
  EXPECT_EQ(weight(), 3);

  daemon.files.write("config.toml", allocations_with("5"));
  EXPECT_THAT(daemon.cli({"reload"}).err, HasSubstr("minShare"));
  EXPECT_EQ(weight(), 5);
  daemon.files.write("config.toml", "<allocations>\n<queue>");
  EXPECT_THAT(daemon.cli({"reload"}).err, HasSubstr("config.toml:2: broken XML"));
  EXPECT_EQ(weight(), 5);
}

}  // namespace heddle::testing
