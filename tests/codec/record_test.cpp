#include "codec/model_records.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(Record, ReadsBackAnyBytesAndNumbers) {
  Environment env;
  for (const char* const text :
       {"", "\"", "\\", "\\\"", "a\\\\", "}]{[,:", "\n\t\x01", "caf\u00e9 \U0001F9F5"}) {
    env[text] = text;
  }
  env["latin"] = "caf\xe9";
  EXPECT_EQ(must(record::read<Environment>(record::write(env))), env);

  for (const auto& [name, text] : env) {
    const Attempt attempt{.id = {.job = JobId{~0ULL}},
                          .index = -5,
                          .gpus = {1, 2},
                          .launched = false,
                          .preempt_cost = 1e-300 / 3,
                          .outcome = {.note = text},
                          .message = text};
    const std::string written = record::write(attempt);
    EXPECT_EQ(record::write(must(record::read<Attempt>(written))), written);
  }
}

TEST(Record, PassesOverUnknownMembersAndRefusesWhatIsCutShortOrOfTheWrongForm) {
  const std::string written =
      R"( {"later": [{"a": "]}\""}, null], "outcome": { "exit_code" : 3, "signal": null }, "gpus": [ ], "node": "n"} )";
  const Attempt attempt = must(record::read<Attempt>(written));
  EXPECT_EQ(attempt.outcome.exit_code, 3);
  EXPECT_FALSE(attempt.outcome.signal);
  EXPECT_EQ(attempt.node, "n");
  for (std::size_t size = 0; size + 1 < written.size(); ++size) {
    EXPECT_FALSE(record::read<Attempt>(written.substr(0, size))) << size;
  }
  for (const char* const wrong :
       {"[]", "{} {}", R"({"index": "1"})", R"({"index": 1x})", R"({"node": 1})",
        R"({"state": "odd"})", R"({"reason": nul})", R"({"launched": 1})", R"({"gpus": [1,]})",
        "{\"node\": \"\xff\"}"}) {
    EXPECT_THAT(refusal(record::read<Attempt>(wrong)), HasSubstr("a record is damaged")) << wrong;
  }
}

TEST(Record, AttemptLeavesOutWhatIsUsual) {
  EXPECT_EQ(record::write(Attempt{.id = {.job = JobId{1}, .serial = 2}, .node = "n"}),
            R"({"job":1,"serial":2,"index":0,"node":"n","started_ms":0,"state":"running",)"
            R"("outcome":{}})");
}

}  // namespace heddle::testing
