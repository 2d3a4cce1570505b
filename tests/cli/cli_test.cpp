#include "cli/args/command_line.h"
#include "cli/job_document.h"
#include "codec/display.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(CommandLine, EverythingAfterTheDashesIsTheJobs) {
  const Options options = must(parse_command_line({"run", "--dir=d", "--count", "2", "--", "a",
                                                   "--count", "--", "[b,c]"}))
                              .options;
  EXPECT_EQ(options.dir, "d");
  EXPECT_THAT(options.job_flags, ElementsAre(Pair("count", "2")));
  EXPECT_THAT(options.command, ElementsAre("a", "--count", "--", "[b,c]"));
}

TEST(CommandLine, MistakesSuggestWhatWasMeant) {
  const auto refused = [](const std::vector<std::string>& words) {
    return refusal(parse_command_line(words));
  };
  EXPECT_EQ(refused({"sumbit"}), "unknown command 'sumbit'; did you mean submit?");
  EXPECT_EQ(refused({"run", "--cpu-share", "9", "--", "a"}),
            "unknown flag '--cpu-share'; did you mean --cpu-shares?");
  EXPECT_THAT(refused({"run", "echo", "hi"}), HasSubstr("put -- before the command"));
  EXPECT_THAT(refused({"submit"}), HasSubstr("nothing to run"));
  EXPECT_THAT(refused({"show"}), HasSubstr("JOB is required"));
  EXPECT_THAT(refused({"show", "1", "2"}), HasSubstr("unexpected argument '2'"));
  EXPECT_THAT(refused({}), HasSubstr("heddle --help"));
}

TEST(CommandLine, SuggestionsAreNeverFarFetched) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"ls"}, "did you mean jobs?"},
      {{"kill", "7"}, "did you mean cancel?"},
      {{"queue"}, "did you mean queues?"},
      {{"version"}, "did you mean --version?"},
      {{"xy"}, "`heddle help` lists the commands"},
      {{"help", "sumbit"}, "did you mean submit?"},
      {{"--json", "jobs"}, "put it after the command"},
      {{"run", "--mem=1G"}, "did you mean --memory?"},
      {{"run", "-memory", "1G"}, "did you mean --memory?"},
      {{"run", "--time", "1h"}, "did you mean --time-limit?"},
      {{"run", "--time_limit", "1h"}, "did you mean --time-limit?"},
      {{"run", "--gpus", "1"}, "did you mean --resources gpu=N?"},
      {{"run", "--shares", "1"}, "did you mean --cpu-shares?"},
      {{"run", "--io"}, "did you mean --io-read-limit or --io-write-limit?"},
      {{"run", "--mail"}, "'--mail'; see `heddle run --help`"},
      {{"wait", "1", "--follow"}, "it is a flag of logs; see `heddle wait --help`"}};
  for (const auto& [words, ending] : cases) {
    EXPECT_THAT(refusal(parse_command_line(words)), ::testing::EndsWith(ending));
  }
}

TEST(JobDocument, ResourcesAddUpOverRepeatedFlags) {
  const Options options = must(parse_command_line({"submit", "--resources", "gpu=1, tpu=2",
                                                   "--resources", "fpga=3", "--", "true"}))
                              .options;
  EXPECT_THAT(must(JobDocument::build(options)).spec().groups[0].resources,
              ElementsAre(Pair("fpga", 3), Pair("gpu", 1), Pair("tpu", 2)));
}

TEST(JobDocument, NamesAddUpOverRepeatedFlagsAndASwitchTakesNoArgument) {
  const Scratch scratch;
  const std::string file = scratch.write("job.toml", "[[group]]\ncommand = ['true']");
  const auto build = [](const std::vector<std::string>& words) {
    return must(JobDocument::build(must(parse_command_line(words)).options)).spec();
  };
  const JobSpec spec = build({"submit", "--labels", "a, b", "--labels", "7", "--gang", file});
  EXPECT_TRUE(spec.gang);
  EXPECT_THAT(spec.groups.at(0).labels, ElementsAre("a", "b", "7"));
  EXPECT_FALSE(build({"submit", "--gang=false", file}).gang);
}

TEST(JobDocument, FlagsOverrideTheFileAndTakeTheBlameForTheirOwnValues) {
  const Scratch scratch;
  const std::string file = scratch.write(
      "etl.toml", "retries = 1\nenv = { A = 'file', PATH = '/x' }\n[[group]]\ncommand = ['true']");
  const auto build = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"submit", file});
    return JobDocument::build(must(parse_command_line(flags)).options);
  };
  const JobSpec spec = must(build({"--retries", "2", "--count", "3", "-e", "A=flag"})).spec();
  EXPECT_EQ(spec.name, "etl");
  EXPECT_EQ(spec.retries, 2);
  EXPECT_EQ(spec.groups.at(0).count, 3);
  EXPECT_EQ(spec.env.at("A"), "flag");
  EXPECT_EQ(spec.env.at("PATH"), "/x");
  EXPECT_THAT(refusal(build({"--retries", "many"})),
              StartsWith("--retries: expected a whole number"));
}

TEST(Table, AlignsByWidthOnScreen) {
  Table table{"ID>", "NAME", "STATE"};
  table.add({"9", "日本", "a"});
  table.add({"100", "é\t", "b"});
  EXPECT_EQ(table.render(),
            " ID  NAME   STATE\n"
            "  9  日本   a\n"
            "100  é\\x09  b\n");
}

}  // namespace heddle::testing
