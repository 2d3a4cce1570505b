// The standard input of `heddle run`.

#include <sys/stat.h>

#include "os/sockets.h"
#include "system/cluster/cluster_test.h"

namespace heddle::testing {
namespace {

void expect_input_to_arrive(const Daemon& manager) {
  const Finished done = manager.script(R"(
      printf 'a\nb\n' | heddle run -- wc -l
      head -c 1500000 /dev/urandom > data
      cat data | heddle run -- cat /dev/stdin > copy && cmp data copy && echo piped
      heddle run -- cmp data - < data && echo redirected
      { sleep 0.2; echo late; } | heddle run -- cat
      yes | heddle run -- head -n 1)");
  EXPECT_EQ(done.out, "2\npiped\nredirected\nlate\ny\n") << done.err;
}

}  // namespace

TEST(Input, ReachesTheTask) { expect_input_to_arrive(Daemon()); }

TEST(Input, ReachesATaskOnAnotherNode) {
  const Daemon manager = start_manager();
  const Daemon agent = start_agent(manager, "n1");
  expect_input_to_arrive(manager);
}

TEST(Input, ThatTheTaskDoesNotReadIsLeftForTheNextCommand) {
  const Daemon daemon;
  const Finished done = daemon.script(R"(
      seq 3 > list
      while read n; do heddle run -- echo file $n; done < list
      seq 3 | while read n; do heddle run -- echo pipe $n; done
      seq 3 | { heddle run -- sh -c 'read n; echo read $n'; cat; }
      { heddle run -- sh -c 'read n; echo read $n'; cat; } < list
      seq 2 | { heddle run --count 2 -- cat; cat; })");
  EXPECT_EQ(done.out,
            "file 1\nfile 2\nfile 3\npipe 1\npipe 2\npipe 3\nread 1\n2\n3\nread 1\n2\n3\n1\n2\n")
      << done.err;
}

TEST(Input, HoldsItsWriterBackUntilTheTaskReads) {
  const Daemon daemon;
  const Finished done = daemon.script(
      "{ head -c 3000000 /dev/zero; touch written; } | heddle run -- sh -c "
      "'head -c 100000 > /dev/null; sleep 0.5; test ! -e written && wc -c'");
  EXPECT_EQ(done.out, "2900000\n") << done.err;
}

TEST(Input, IsSentWholeToAnAttemptThatRunsAgain) {
  const Daemon daemon;
  daemon.files.write("task",
                     "if [ $HEDDLE_ATTEMPT = 1 ]; then head -c 400000 > /dev/null; kill -9 $PPID; "
                     "sleep 1000; fi; wc -l");
  const Finished done = daemon.script(R"(
      seq 100000 > data
      heddle run -- sh task < data
      cat data | heddle run -- sh task
      echo one | heddle run --retries 1 -- sh -c 'cat; test $HEDDLE_ATTEMPT = 2')");
  EXPECT_EQ(done.out, "100000\n100000\none\n") << done.err;
}

TEST(Input, TooLongToKeepCancelsAJobThatMustRunAgain) {
  const Daemon daemon;
  const Finished done = daemon.script(
      "tr '\\0' a < /dev/zero | heddle run --retries 1 -- sh -c "
      "'head -c 68000000 | wc -c >> counts; test $HEDDLE_ATTEMPT = 2'");
  EXPECT_EQ(done.status, 2);
  EXPECT_THAT(done.err, HasSubstr("redirect the input from a file"));
  EXPECT_EQ(daemon.files.read("counts"), "68000000\n");
  EXPECT_EQ(daemon.state("1"), "cancelled");
}

TEST(Input, ThatIsCutOffFailsOnlyATaskThatReadsIt) {
  const Daemon daemon;
  const std::string fifo = daemon.files / "fifo";
  ASSERT_EQ(::mkfifo(fifo.c_str(), 0600), 0);
  const Fd never_closed = must(open_file(fifo, O_RDWR));
  must(write_all(never_closed.get(), "part\n", ""));
  ChildOptions options = daemon.as();
  options.input = fifo;
  const auto run_and_kill = [&](const std::string& script, const std::string& printed) {
    const Child client(daemon.command(Words{"run", "--retries", "3"} + shell(script)), options);
    ASSERT_TRUE(eventually([&] { return client.out() == printed; }));
  };
  run_and_kill("echo up; " + until("go"), "up\n");
  run_and_kill("cat; touch finished", "part\n");
  const std::string idle = daemon.files / "idle";
  ASSERT_EQ(::mkfifo(idle.c_str(), 0600), 0);
  const Fd never_written = must(open_file(idle, O_RDWR));
  options.input = idle;
  run_and_kill("echo up; cat; touch finished", "up\n");

  const Json task = daemon.finish("2")["tasks"][0];
  EXPECT_THAT(task["message"], HasSubstr("the client that was sending that has gone"));
  EXPECT_THAT(task["earlier_attempts"], IsEmpty());
  EXPECT_EQ(daemon.finish("3")["state"], "failed");
  EXPECT_FALSE(exists(daemon.files / "finished"));
  daemon.files.write("go", "");
  EXPECT_EQ(daemon.finish("1")["state"], "succeeded");
}

TEST(Input, ThatIsCutOffSparesATaskThatHasHadItsAnswer) {
  const Daemon daemon;
  const std::string fifo = daemon.files / "fifo";
  ASSERT_EQ(::mkfifo(fifo.c_str(), 0600), 0);
  const Fd never_closed = must(open_file(fifo, O_RDWR));
  ChildOptions options = daemon.as();
  options.input = fifo;
  for (const std::string& next : {until("go"), std::string("read more")}) {
    must(write_all(never_closed.get(), "yes\n", ""));
    const Child client(daemon.command(Words{"run"} + shell("read word; echo $word; " + next)),
                       options);
    ASSERT_TRUE(eventually([&] { return client.out() == "yes\n"; }));
  }
  // The first job's client went first, so that has been noticed by now too.
  EXPECT_EQ(daemon.finish("2")["state"], "failed");
  daemon.files.write("go", "");
  EXPECT_EQ(daemon.finish("1")["state"], "succeeded");
}

TEST(Input, DoesNotSeemToEndWhenTheSupervisorIsKilled) {
  Daemon daemon;
  const std::string fifo = daemon.files / "fifo";
  ASSERT_EQ(::mkfifo(fifo.c_str(), 0600), 0);
  const Fd never_closed = must(open_file(fifo, O_RDWR));
  ChildOptions options = daemon.as();
  options.input = fifo;
  daemon.files.write("reader", "echo $1 $$; read line; : > saw-end");
  const Child client(daemon.command(Words{"run"} + shell("sh reader $PPID; true")), options);
  ASSERT_TRUE(eventually([&] { return client.out().ends_with('\n'); }));
  const std::string line(trim(client.out()));
  const auto pids = split(line, ' ');
  ASSERT_EQ(pids.size(), 2);
  daemon.stop(SIGKILL);  // It would kill the reader too, a moment later.
  ::kill(to_pid(pids[0]), SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_alive(to_pid(pids[1])); }));
  EXPECT_FALSE(exists(daemon.files / "saw-end"));
}

TEST(Input, GoesOnAcrossARestartOfTheDaemon) {
  Daemon daemon;
  const std::string heddle = join(daemon.command({}), " ");
  Child client(
      {"sh", "-c", "{ echo one; " + until("go") + "; echo two; } | " + heddle + " run -- cat"},
      daemon.as());
  ASSERT_TRUE(eventually([&] { return client.out() == "one\n"; }));
  daemon.stop(SIGKILL);
  daemon.files.write("go", "");
  daemon.start();
  const Finished done = client.wait();
  EXPECT_EQ(done.status, 0) << done.err;
  EXPECT_EQ(done.out, "one\ntwo\n");
}

TEST(Input, IsTakenFromTheJobsOwnerAlone) {
  REQUIRE_ROOT();
  const Daemon daemon;
  ChildOptions options = daemon.as(ann());
  options.input = "/dev/zero";
  const Child client(daemon.command(Words{"run"} + shell("echo up; exec sleep 1000")), options);
  ASSERT_TRUE(eventually([&] { return client.out() == "up\n"; }));
  for (const char* const line : {"POST /api/v1/jobs/1/input", "GET /api/v1/jobs/1/attachment",
                                 "GET /api/v1/jobs/1/logs?attached=true"}) {
    const Fd socket = must(connect_local(daemon.dir(), "heddle.sock"));
    must(write_all(socket.get(),
                   compose("{} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", line),
                   ""));
    EXPECT_THAT(must(read_rest(socket, "")), HasSubstr("only its owner")) << "not even root";
  }
}

// `script` gives the shell a terminal, and types its own input there.
TEST(Input, OfATerminalIsReadOnlyInTheForeground) {
  if (run({"script", "--version"}).status != 0) GTEST_SKIP() << "this test needs script(1)";
  const Daemon daemon;
  daemon.files.write("session", "set -m\n" + join(daemon.command({}), " ") +
                                    " run -- cat > behind &\nwait $!; echo $? > status\n" +
                                    join(daemon.command({}), " ") + " run -- head -n 1 > front\n");
  daemon.script("{ echo typed; " + until("over") +
                "; } | script -qec 'bash session; touch over' /dev/null");
  EXPECT_EQ(daemon.files.read("status"), "0\n");
  EXPECT_EQ(daemon.files.read("behind"), "");
  EXPECT_EQ(daemon.files.read("front"), "typed\n");
}

}  // namespace heddle::testing
