// What `jobs`, `show`, `wait` and `run` say of how a job goes.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "system/system_test.h"

namespace heddle::testing {
namespace {

class PseudoTerminal {
 public:
  PseudoTerminal() : master_(::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
    if (!master_ || ::unlockpt(master_.get()) != 0) return;
    path_ = ::ptsname(master_.get());
    slave_ = must(open_file(path_, O_RDWR | O_NOCTTY));
  }

  // Empty if the machine has none.
  [[nodiscard]] const std::string& path() const { return path_; }

  // What a script sends there. It has the path in $TTY.
  std::string output_of(const Daemon& daemon, const std::string& script) const {
    daemon.script(
        compose("export TERM=xterm TTY={}; unset NO_COLOR; {}; printf END >$TTY", path_, script));
    std::string text;
    EXPECT_TRUE(eventually([&] {
      std::array<char, 4096> block{};
      const ssize_t size = ::read(master_.get(), block.data(), block.size());
      if (size > 0) text.append(block.data(), static_cast<std::size_t>(size));
      return text.ends_with("END");
    }));
    return text.substr(0, text.rfind("END"));
  }

 private:
  Fd master_;
  Fd slave_;
  std::string path_;
};

TEST(Seeing, FailuresStandOutAndAreGroupedByCause) {
  const Daemon daemon;
  const std::string id = daemon.submit(
      Words{"--count", "12"} + shell("case $HEDDLE_INDEX in 1|3|5|7) exit 3;; 4) exit 9;; esac"));
  const Finished waited = daemon.cli({"wait", id});
  EXPECT_EQ(waited.status, 1);
  for (const std::string& text : {waited.err, daemon.ok({"show", id})}) {
    EXPECT_THAT(
        text, AllOf(::testing::ContainsRegex("4  main.1, main.3, main.5, \\.\\.\\. [^\n]*status 3"),
                    ::testing::ContainsRegex("1  main.4 [^\n]*status 9")));
  }
  EXPECT_THAT(daemon.ok({"jobs", "--all"}), AllOf(HasSubstr("FAILED"), HasSubstr("7/12       5")));
  EXPECT_EQ(daemon.show(id)["failures"][0]["exit_status"], 3);
}

TEST(Seeing, ShowSuggestsASize) {
  const Daemon daemon;
  REQUIRE_ENFORCED(daemon, "memory limits");
  daemon.ok({"run", "--memory", "8GiB", "--time-limit", "1d", "--", "true"});
  EXPECT_THAT(daemon.ok({"show", "1"}),
              AllOf(HasSubstr(" of 8 GiB"), HasSubstr("Suggested: --memory 64MiB --time-limit ")));
}

TEST(Seeing, AJobEndedByItsLifetimeSaysSo) {
  const Daemon daemon({.config = R"(
      queue = [{ path = "default", max_lifetime = "1h" }, { path = "brief", max_lifetime = "300ms" }]
      local.memory = "4GiB")"});
  const std::string reason = "its lifetime of 300ms, the max_lifetime of queue 'brief'";
  EXPECT_THAT(daemon.cli({"run", "--queue", "brief", "--", "sleep", "1000"}).err,
              HasSubstr(reason));
  EXPECT_THAT(daemon.ok({"show", "1"}), HasSubstr(reason));
  EXPECT_EQ(daemon.ok({"cancel", daemon.submit({"--", "sleep", "1000"})}), "job 2 was cancelled\n");
}

TEST(Seeing, StatesHaveColourOnlyWhereItIsWanted) {
  const PseudoTerminal terminal;
  if (terminal.path().empty()) GTEST_SKIP() << "there is no terminal here";
  const Daemon daemon;
  daemon.cli(Words{"run", "--name", "failed"} + shell("exit 1"));
  for (const std::string command : {"heddle jobs --all >$TTY", "heddle show 1 >$TTY"}) {
    EXPECT_THAT(terminal.output_of(daemon, command), HasSubstr("\x1b[1;31mfailed\x1b[0m"));
    EXPECT_THAT(terminal.output_of(daemon, "export NO_COLOR=1; " + command),
                Not(HasSubstr("\x1b")));
  }
}

TEST(Seeing, ProgressIsErasedBeforeAnythingElseIsWritten) {
  const PseudoTerminal terminal;
  if (terminal.path().empty()) GTEST_SKIP() << "there is no terminal here";
  const Daemon daemon;
  EXPECT_THAT(terminal.output_of(daemon, "heddle wait $(heddle submit -- sleep 3) 2>$TTY"),
              AllOf(HasSubstr("\rjob 1: running"), ::testing::EndsWith("\r\x1b[K")));
  EXPECT_THAT(
      terminal.output_of(daemon, "heddle run --count 2 -- sh -c 'sleep 4; echo hi' >$TTY 2>&1"),
      AllOf(HasSubstr("0 of 2 done, 2 running"), HasSubstr("\r\x1b[Kmain.")));
  EXPECT_EQ(
      terminal.output_of(daemon, "heddle run -- sh -c 'printf a; sleep 2; printf b' >$TTY 2>&1"),
      "ab");
  EXPECT_EQ(terminal.output_of(daemon, "heddle run -- sh -c 'sleep 2; echo a' 2>$TTY | cat >$TTY"),
            "a\r\n");
}

}  // namespace
}  // namespace heddle::testing
