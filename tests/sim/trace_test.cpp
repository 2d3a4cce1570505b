#include "sim/traces/trace.h"

#include "sim/simulation.h"
#include "sim/traces/replay.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

using sim::Dropped;

Result<sim::Trace> trace_of(std::string_view text, std::optional<std::int64_t> cores = {}) {
  const Scratch folder;
  return sim::read_trace(folder.write("log", text), cores);
}

std::string swf_line(int id, int submit, int run, int cores, int estimate) {
  return compose("{} {} 0 {} {} 1.5 -1 -1 {} -1 1 7 1 1 2 -1 -1 -1\n", id, submit, run, cores,
                 estimate);
}

// Each as "id at+run/limit xcores".
std::vector<std::string> jobs_in(const sim::Trace& trace) {
  std::vector<std::string> lines;
  lines.reserve(trace.jobs.size());
  for (const sim::TraceJob& job : trace.jobs) {
    lines.push_back(compose("{} {}+{}/{} x{}", job.id, to_seconds(job.submitted.time_since_epoch()),
                            to_seconds(job.run), to_seconds(job.limit), job.cores));
  }
  return lines;
}

TEST(Trace, SwfRowsAreKeptCutOrDroppedByRule) {
  const sim::Trace trace = must(
      trace_of("\xEF\xBB\xBF; MaxProcs: 4\r\n\r\n" + swf_line(1, 50, 100, 2, 60) +
               swf_line(2, 10, 30, 4, -1) + swf_line(3, 60, -1, 1, 60) + swf_line(4, 60, 5, 5, 60) +
               swf_line(5, 60, 5, -1, 60) + "6 50 0 9 1 -1 -1 3 20 -1 1 7 1 1 2 -1 -1 -1"));
  EXPECT_THAT(jobs_in(trace), ElementsAre("2 10+30/30 x4", "1 50+60/60 x2", "6 50+9/20 x3"));
  EXPECT_THAT(trace.dropped, ElementsAre(Pair(Dropped::kNoRunTime, 1), Pair(Dropped::kNoCores, 1),
                                         Pair(Dropped::kWiderThanMachine, 1)));
}

TEST(Trace, SacctColumnsMayComeInAnyOrder) {
  const sim::Trace trace = must(
      trace_of("Timelimit|JobName|AllocCPUS|End|Start|Submit|JobID\n"
               "1-00:00:00|a|b|4|2024-03-01T00:10:00|2024-02-29T23:50:00|2024-02-29T23:00:10|8\n"
               "|batch|4|2024-03-01T00:10:00|2024-02-29T23:50:00|2024-02-29T23:50:00|8.batch\n"
               "UNLIMITED|c|2|2024-03-01T00:00:00|2024-02-29T23:00:00|2024-02-29T23:00:00|7_1\n"
               "30:00|d|9|Unknown|2024-02-29T23:00:00|2024-02-29T23:00:00|9\n"
               "30:00|e|9|2024-02-29T23:30:00|None|2024-02-29T23:00:00|10\n"));
  EXPECT_THAT(jobs_in(trace), ElementsAre("7_1 0+3600/3600 x2", "8 10+1200/86400 x4"));
  EXPECT_THAT(trace.dropped, ElementsAre(Pair(Dropped::kJobStep, 1), Pair(Dropped::kUnfinished, 1),
                                         Pair(Dropped::kNoRunTime, 1)));
  EXPECT_EQ(trace.cores, 6);
  EXPECT_TRUE(trace.cores_are_peak);
}

TEST(Trace, SacctFieldsMayHoldTheDelimiterWhateverThatIs) {
  const std::vector<std::vector<std::string>> rows{
      {"User", "JobID", "JobName", "NCPUS", "NNodes", "Constraints", "AllocTRES", "Submit",
       "Elapsed", "Comment"},
      {"ann", "1", "a", "64", "1", "intel|amd", "cpu=64,mem=1G", "2024-01-01T00:00:00", "01:00",
       ""},
      {"", "1.0", "step", "64", "1", "", "", "2024-01-01T00:00:00", "01:00", ""},
      {"bob", "2", "x|7;y,z", "8", "2", "[a|b|c]", "cpu=8", "2024-01-01T00:00:05", "02:00", "p|q"}};
  for (const char* const delimiter : {"|", ",", ";", "\t", "^|^", "@@", "<SEP>"}) {
    for (const bool is_last_too : {false, true}) {  // --parsable2 and --parsable.
      std::string text;
      for (const auto& row : rows) {
        text += join(row, delimiter) + (is_last_too ? delimiter : "") + "\n";
      }
      const sim::Trace trace = must(trace_of(text, 64));
      EXPECT_THAT(jobs_in(trace), ElementsAre("1 0+60/60 x64", "2 5+120/120 x8")) << text;
      EXPECT_EQ(trace.names.at(trace.jobs.at(1).user), "bob");
    }
  }
}

TEST(Trace, AnExportWithoutAHeaderMayHaveAnotherDelimiter) {
  const sim::Trace trace = must(
      trace_of("7_1,8,c,gpu,q,ml,g,1,ann,1,2024-01-01T00:00:00,,2024-01-01T00:00:00,"
               "2024-01-01T00:01:00,00:01:00,0:0,COMPLETED,2,16,16,1Gn,cpu=16,node=2,cpu=16,node=2,"
               "01:00:00,n[1,3],a job\n"));
  EXPECT_THAT(jobs_in(trace), ElementsAre("7_1 0+60/3600 x16"));
}

TEST(Trace, AJobGoesToTheLeafCalledLikeItsAccountOrPartition) {
  const auto row = [](std::string_view partition, std::string_view account) {
    return compose(
        "1|1|c|{}|q|{}|g|1|ann|1|2024-01-01T00:00:00||2024-01-01T00:00:00|"
        "2024-01-01T00:01:00|00:01:00|0:0|COMPLETED|1|1|1|1Gn|||01:00:00|n1|job\n",
        partition, account);
  };
  const sim::Trace trace = must(trace_of(row("gpu", "ml") + row("gpu", "x") + row("x", "x"), 8));
  const sim::Settings settings = must(sim::Settings::read(
      Json::parse(R"({"queue": [{"path": "gpu"}, {"path": "lab.ml"}, {"path": "default"}]})")));
  const sim::History history = sim::simulate(sim::replay_of(trace, settings.cluster()), settings);
  ASSERT_EQ(history.jobs.size(), 3);
  EXPECT_EQ(history.jobs[0].queue, "lab.ml");
  EXPECT_EQ(history.jobs[1].queue, "gpu");
  EXPECT_EQ(history.jobs[2].queue, "default");
}

TEST(Trace, ABadLineIsNamedByItsNumber) {
  const std::string swf = "; MaxProcs: 4\n\n" + swf_line(1, 0, 5, 1, 5);
  const std::string sacct = "JobID|Submit|Elapsed|NCPUS\n";
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {swf + "2 0 0 5", "log:4: line 4 has 4 fields, but a job in SWF has 18"},
      {swf + "2 0 0 nan 1 1 1 1 1 1 1 1 1 1 1 1 1 1", "line 4 has 'nan' as field 4"},
      {swf + "2 1e30 0 5 1 1 1 1 1 1 1 1 1 1 1 1 1 1", "field 2, which is too large"},
      {swf + std::string(2'000'000, '1'), "line 4 is longer than the limit"},
      {"; MaxProcs: many", "line 1 gives MaxProcs as 'many'"},
      {swf_line(1, 0, 5, 1, 5), "does not say how large the machine was; add --cores"},
      {"; MaxProcs: 4\n" + swf_line(1, 0, 0, 1, 5), "every row was dropped: 1 as no_run_time"},
      {"", "the trace holds no jobs"},
      {std::string("\xFF\xFE;\0", 4), "not plain or gzipped UTF-8 text"},
      {"\x1F\x8B\x08", "damaged or cut short"},
      {"JobID|JobName|State", "line 1 is a header without Submit and Elapsed and NCPUS"},
      {R"("JobID","Submit","Elapsed","NCPUS")", "line 1 is neither SWF"},
      {"JobID   Submit  Elapsed  NCPUS", "line 1 is neither SWF"},
      {sacct + "1|2024-02-01T00:00:00|01:00|1|2", "line 2 has 5 fields for 4 columns"},
      {"JobID|Submit|Elapsed|JobName|NCPUS|Comment\n1|2024-02-01T00:00:00|01:00|a|64|1|b",
       "line 2 has the delimiter inside a field, so its NCPUS may be '64' or '1'"},
      {sacct + std::string(600, '|') + "1", "line 2 has more than the limit of 512 fields"},
      {sacct + std::string(300, '1') + "|2024-02-01T00:00:00|01:00|1", "the limit of 256 bytes"},
      {"; MaxProcs: 4\r1 2 3", "line 1 has a carriage return in it"},
      {"1|2|3", "line 1 has 3 fields, but an export without a header must have 26"},
      {sacct + "1|2024-02-30T00:00:00|01:00|1", "line 2 has '2024-02-30T00:00:00' as its Submit"},
      {sacct + "1|2024-02-01T00:00:00|an hour|1", "line 2 has 'an hour' as its Elapsed"},
  };
  for (const auto& [text, message] : mistakes) {
    EXPECT_THAT(refusal(trace_of(text)), HasSubstr(message));
  }
}

}  // namespace
}  // namespace heddle::testing
