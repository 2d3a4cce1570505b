// How `heddle` and `heddled` find each other.

#include <csignal>
#include <filesystem>

#include "os/process_table.h"
#include "system/system_test.h"

namespace heddle::testing {
namespace {

TEST(Programs, EachSaysThatTheOtherIsMissing) {
  for (const auto& [there, missing] : {std::pair("heddle", "heddled"), {"heddled", "heddle"}}) {
    const Scratch folder;
    std::filesystem::copy_file(built(there), folder / there);

    const Finished up = run({folder / there, "up", "--any-port", "--dir", folder / "state"});

    EXPECT_EQ(up.status, 2);
    EXPECT_THAT(up.err, AllOf(HasSubstr(folder / missing + ":"), HasSubstr("in one folder")));
    EXPECT_FALSE(exists(folder / "state"));
  }
}

TEST(Programs, ALinkToHeddleLeadsToHeddled) {
  const Scratch folder;
  std::filesystem::create_symlink(built("heddle"), folder / "heddle");

  EXPECT_THAT(run({folder / "heddle", "store", "shred"}).err, HasSubstr("write move or backup"));
}

TEST(Programs, DaemonKeepsItsOwnVersionOfHeddleThroughAnUpgrade) {
  const Daemon daemon;
  const std::string installed = daemon.files / "heddle";
  std::filesystem::remove(installed);
  daemon.files.write("heddle", "#!/bin/sh\nexit 1\n", 0755);
  ::kill(ProcessTable().descendants_of(daemon.process().pid()).at(0), SIGKILL);  // The launcher.

  const Finished job = run({built("heddle"), "--dir", daemon.dir(), "run", "--", "echo", "ran"});

  EXPECT_EQ(job.out, "ran\n");
}

// The kernel closes much of /proc to the children of such a process, as with file capabilities.
TEST(Programs, DaemonWhoseFileCannotBeReadRunsTasks) {
  REQUIRE_ROOT();
  Daemon daemon({.user = ann()});
  daemon.stop(SIGTERM);
  std::filesystem::permissions(daemon.files / "heddled", static_cast<std::filesystem::perms>(0711));
  daemon.start();

  EXPECT_EQ(daemon.ok({"run", "--", "echo", "ran"}), "ran\n");
}

}  // namespace
}  // namespace heddle::testing
