// One of heddle's own processes is stopped with SIGSTOP.

#include "system/system_test.h"

namespace heddle::testing {

TEST(Stopped, EveryCommandSaysThatTheDaemonIsAndThoseThatWaitCarryOn) {
  const Daemon daemon;
  const std::string job = daemon.submit(shell(until("go")));
  daemon.process().signal(SIGSTOP);
  Child waiter(daemon.command({"wait", job}), daemon.as());
  Child status(daemon.command({"status"}), daemon.as());
  Child doctor(daemon.command({"doctor"}), daemon.as());
  Child cancel(daemon.command({"cancel", job}), daemon.as());
  for (Child* const command : {&status, &doctor, &cancel}) {
    const Finished done = command->wait();
    EXPECT_EQ(done.status, 2);
    EXPECT_THAT(done.err, HasSubstr(compose("is stopped, and does not answer; let it go on with "
                                            "`kill -CONT {}`",
                                            daemon.process().pid())));
  }
  EXPECT_THAT(waiter.err(), HasSubstr("does not answer; waiting for it"));

  daemon.process().signal(SIGCONT);
  daemon.files.write("go", "");
  EXPECT_EQ(waiter.wait().status, 0);
}

}  // namespace heddle::testing
