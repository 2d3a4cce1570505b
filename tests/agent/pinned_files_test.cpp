// The files of each release's agent. See tests/releases/README.md.

#include <nlohmann/json.hpp>

#include "agent/logs/task_log.h"
#include "agent/supervisor/agent_files.h"
#include "os/files.h"
#include "support/releases.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

Json progress_and_order_in(const std::string& path) {
  const std::string content = must(read_file(path));
  const std::size_t end = content.find('\n');
  return {{"progress", must(parse_json(content.substr(0, end)))},
          {"order", must(parse_json(content.substr(end)))}};
}

}  // namespace

class PinnedAgentFiles : public ::testing::TestWithParam<const char*> {
 protected:
  std::string folder = pinned(GetParam(), "agent/state/agent");
  Scratch scratch;
};

// That release's supervisors may still be running when a later agent reads their files.
TEST_P(PinnedAgentFiles, EveryMemberOfAnAttemptFileIsRead) {
  std::vector<bool> have_outcomes;
  for (const std::string& name : list_folder(folder)) {
    if (!parse_number<int>(name.substr(0, name.find('.')))) continue;
    const std::string path = compose("{}/{}", folder, name);
    const AttemptFile file = must(AttemptFile::open(path));
    must(AttemptFile::create(scratch / name, must(file.read_order())))
        .write_progress(file.read_progress());
    EXPECT_THAT(changes_between(progress_and_order_in(path), progress_and_order_in(scratch / name)),
                IsEmpty())
        << name;
    have_outcomes.push_back(file.read_progress().outcome.has_value());
  }
  EXPECT_THAT(have_outcomes, ::testing::IsSupersetOf({false, true}));
}

TEST_P(PinnedAgentFiles, EveryMemberOfTheAgentsStateIsRead) {
  must(save_agent_state(scratch.path(), must(load_agent_state(folder)).value()));
  EXPECT_THAT(changes_between(read_json(folder + "/agent.json"), read_json(scratch / "agent.json")),
              IsEmpty());
}

TEST_P(PinnedAgentFiles, CappedLogIsTheEndOfItsStream) {
  std::string stream;  // What `seq 3000` wrote.
  for (int line = 1; line <= 3000; ++line) stream += compose("{}\n", line);
  const std::string path = pinned(GetParam(), "agent/state/logs/7/1.stdout");
  const LogPiece older = read_log(path, 0, std::ssize(stream));
  const LogPiece newer = read_log(path, older.offset + std::ssize(older.bytes), std::ssize(stream));
  EXPECT_GT(older.offset, 0);
  EXPECT_FALSE(newer.bytes.empty());
  EXPECT_EQ(older.bytes + newer.bytes, stream.substr(static_cast<std::size_t>(older.offset)));
}

INSTANTIATE_TEST_SUITE_P(Each, PinnedAgentFiles, ::testing::ValuesIn(kPinnedReleases));

}  // namespace heddle::testing
