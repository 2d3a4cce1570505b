#include "net/http/router.h"
#include "net/http/query.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(Router, BracesStandForStepsAndNamedOnesForNumbersAlone) {
  const auto match = [](const char* pattern, const char* path) {
    const auto arguments = match_path(pattern, split(path, '/'));
    return arguments ? join(*arguments, ",") : "no match";
  };
  EXPECT_EQ(match("/jobs/{id}/attempts/{serial}", "/jobs/7//attempts/2/"), "7,2");
  EXPECT_EQ(match("/jobs/{id}", "/jobs/brief"), "no match");
  EXPECT_EQ(match("/jobs/{id}", "/jobs/7/why"), "no match");
  EXPECT_EQ(match("/jobs/{id}", "/jobs"), "no match");
  EXPECT_EQ(match("nodes/{}", "nodes/n1:8041"), "n1:8041");
  EXPECT_EQ(match("scheduler/...", "scheduler"), "");
  EXPECT_EQ(match("scheduler/...", "scheduler/logs/1"), "");
}

TEST(SplitTarget, KeepsRepeatsAndEncodings) {
  const SplitTarget pieces = split_target("/a%20b?x=1=2&&y&x=%3F?");
  EXPECT_EQ(pieces.path, "/a%20b");
  EXPECT_THAT(pieces.parameters, ElementsAre(Pair("x", "1=2"), Pair("y", ""), Pair("x", "%3F?")));
}

}  // namespace heddle::testing
