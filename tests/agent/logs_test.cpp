#include <filesystem>

#include "agent/logs/log_folder.h"
#include "agent/logs/log_ledger.h"
#include "agent/logs/task_log.h"
#include "base/units.h"
#include "os/files.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

AttemptId logged_attempt(std::uint64_t job, std::uint64_t serial) { return {JobId{job}, serial}; }

}  // namespace

TEST(TaskLog, WriterStopsBeforeItWouldDropWhatItsReaderNeeds) {
  const Scratch scratch;
  const std::string path = scratch / "1.stdout";
  std::string stream;
  for (int line = 0; line < 10'000; ++line) stream += compose("{}\n", line);
  LogWriter writer(path, 4096);
  std::string read;
  for (std::string_view left = stream; read.size() < stream.size();) {
    left = writer.append_for_reader(left, std::ssize(read));
    const LogPiece piece = read_log(path, std::ssize(read), 1000);
    ASSERT_EQ(piece.offset, std::ssize(read));
    ASSERT_FALSE(piece.bytes.empty());
    read += piece.bytes;
  }
  EXPECT_EQ(read, stream);
}

TEST(TaskLog, OutputAfterALossIsNeverJoinedToWhatCameBefore) {
  const Scratch scratch;
  const std::string path = log_path(scratch / "1", Stream::kStdout);
  LogWriter writer(path, 4096);
  writer.append("one\n");
  shorten_logs(scratch / "1");
  EXPECT_TRUE(log_lacks_end(path));
  writer.append("two\n");
  EXPECT_FALSE(log_lacks_end(path));
  EXPECT_EQ(read_log(path, 0, 100).offset, 4);
  EXPECT_EQ(read_log(path, 0, 100).bytes, "two\n");
}

TEST(TaskLog, IsServedOnlyToTheJobThatWroteIt) {
  using std::chrono::hours;
  const Scratch scratch;
  const JobMark mark{.uid = 1000, .submitted = Time(hours(1))};
  const std::string path = scratch / "1.stdout";
  LogWriter(path, 4096, mark).append("secret");
  EXPECT_EQ(read_log(path, 0, 100, LogClaim{.mark = mark}).bytes, "secret");
  EXPECT_EQ(read_log(path, 0, 100, LogClaim{.mark = {1001, mark.submitted}}).bytes, "");
  EXPECT_EQ(read_log(path, 0, 100, LogClaim{.mark = {1000, Time(hours(2))}}).bytes, "");

  const std::string unmarked = scratch.write("2.stdout", "heddle-log-1 000000000000000000\nold");
  std::filesystem::last_write_time(unmarked, std::filesystem::last_write_time(unmarked) - hours(2));
  EXPECT_EQ(read_log(unmarked, 0, 100, LogClaim{.age = hours(3)}).bytes, "old");
  EXPECT_EQ(read_log(unmarked, 0, 100, LogClaim{.age = hours(1)}).bytes, "");
}

TEST(LogFolder, LeavesFurtherTailsForTheNextCallOnceItHasScannedMuch) {
  const Scratch scratch;
  EventLoop loop;
  const LogFolder logs(loop, scratch / "logs", std::nullopt, [](JobId) { return false; }, nullptr);
  std::filesystem::create_directories(scratch / "logs/1");
  LogAsk ask{.budget = 64 * kMiB, .tail_lines = 1};
  for (const std::uint64_t serial : {1U, 2U}) {
    LogWriter(log_path(logs.stem(logged_attempt(1, serial)), Stream::kStdout), 64 * kMiB)
        .append("first\n" + std::string(9 * kMiB, 'x'));
    ask.wants.push_back({.attempt = logged_attempt(1, serial), .stdout_offset = kAtTail});
  }
  const std::vector<LogRead> reads = logs.read(ask);
  ASSERT_EQ(reads.size(), 2);
  EXPECT_THAT(reads[0].tails, ElementsAre(6));
  EXPECT_TRUE(reads[1].tails.empty() && !reads[1].at_end);
  ask.wants.erase(ask.wants.begin());
  EXPECT_THAT(logs.read(ask).at(0).tails, ElementsAre(6));
}

TEST(LogLedger, TakesFromTheHeaviestUserAndLastWhatAClientWaitsFor) {
  LogLedger ledger;
  ledger.add_ended(logged_attempt(1, 1), /*uid=*/7, 5);
  ledger.add_ended(logged_attempt(2, 1), /*uid=*/8, 10);
  ledger.spare(JobId{2}, Duration(1));
  ledger.add_ended(logged_attempt(3, 4), /*uid=*/8, 10);
  ledger.add_ended(logged_attempt(3, 5), /*uid=*/8, 10);
  ledger.add_running(logged_attempt(4, 1), /*uid=*/8, /*is_attached=*/true);
  ledger.add_running(logged_attempt(5, 1), /*uid=*/8, /*is_attached=*/false);
  ledger.set_running_bytes(logged_attempt(4, 1), 20);
  ledger.set_running_bytes(logged_attempt(5, 1), 10);
  EXPECT_EQ(ledger.total_bytes(), 65);

  std::vector<std::string> gone;
  while (const auto next = ledger.next_to_go(Duration::zero())) {
    gone.push_back(to_string(next->attempt));
    if (next->is_among_ended) {
      ledger.remove_ended(next->attempt, 10);
    } else {
      ledger.set_running_bytes(next->attempt, 0);
    }
  }
  EXPECT_THAT(gone, ElementsAre("3.4", "3.5", "5.1", "2.1", "4.1", "1.1"));
}

}  // namespace heddle::testing
