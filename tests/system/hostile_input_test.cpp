// Input that is far too deep or too large is refused, by programs that have little memory.

#include <sys/resource.h>

#include "os/sockets.h"
#include "system/system_test.h"

namespace heddle::testing {
namespace {

constexpr std::size_t kLongestRefusal = 5000;
constexpr std::size_t kMegabyte = 1'000'000;

std::string repeated(std::string_view piece, std::size_t times) {
  std::string whole;
  while (times-- > 0) whole += piece;
  return whole;
}

// A sanitizer maps terabytes, so its builds run without the cap.
bool can_cap_memory() {
  return run({"sh", "-c", "ulimit -d 98304 && exec $0 --version", built("heddle")}).status == 0;
}

std::int64_t data_bytes_of(pid_t pid) {
  const std::string status = must(read_file(compose("/proc/{}/status", pid)));
  const std::string_view line = std::string_view(status).substr(status.find("VmData:") + 7);
  return parse_number<std::int64_t>(trim(line.substr(0, line.find("kB")))).value() * kKiB;
}

void cap_growth(pid_t pid, std::int64_t bytes) {
  if (!can_cap_memory()) return;
  rlimit cap{};
  cap.rlim_cur = cap.rlim_max = static_cast<rlim_t>(data_bytes_of(pid) + bytes);
  ASSERT_EQ(::prlimit(pid, RLIMIT_DATA, &cap, nullptr), 0);
}

struct HostileFile {
  std::string content;
  std::string refusal;
};

void expect_refused(const Daemon& daemon, const Words& command, const HostileFile& file) {
  daemon.files.write("input", file.content);
  const Words cap =
      can_cap_memory() ? Words{"sh", "-c", R"(ulimit -d 98304 && exec "$@")", "sh"} : Words{};
  const Finished done = run(cap + daemon.command(command + Words{"input"}), daemon.as());
  EXPECT_EQ(done.status, 2) << file.refusal;
  EXPECT_THAT(done.err.substr(0, kLongestRefusal), HasSubstr(file.refusal));
  EXPECT_LT(done.err.size(), kLongestRefusal);
}

}  // namespace

TEST(HostileInput, TomlIsRefusedByEveryCommandThatReadsIt) {
  const Daemon daemon;
  const std::string dots = repeated("a.", 20'000);
  const std::string long_key(kMegabyte / 2, 'k');
  const std::vector<HostileFile> files{
      {"\n" + dots + "a = 1",
       "input:2: keys, tables and lists are nested deeper than the limit of 64"},
      {"[" + dots + "a]", "limit of 64 levels"},
      {"a = { b = 1.5, " + dots + "a = 1 }", "limit of 64 levels"},
      {"a = '''x''''\nb = \"\\\"#\"\n" + dots + "a = 1", "limit of 64 levels"},
      {"a = " + repeated("[", kMegabyte), "limit of 64 levels"},
      {"a = " + repeated("{ a.a.a.a = ", 20), "limit of 64 levels"},
      {"['" + long_key + "']\na = 1", "longer than the limit of 1024 bytes"},
      {std::string(1000, 'k') + " = [" + repeated("1,", 200'000) + "]", "values, with keys of 64"}};
  for (const Words& command : {Words{"config", "check"}, Words{"submit"}, Words{"sim"}}) {
    for (const HostileFile& file : files) expect_refused(daemon, command, file);
  }
  expect_refused(daemon, {"config", "check"},
                 {"a = [" + repeated("1,", 7 * kMegabyte) + "]", "limit of 1000000 values"});
  expect_refused(daemon, {"config", "check"},
                 {"[[queue]]\npath = '" + dots + "a'", "queue[0].path"});
}

TEST(HostileInput, XmlAndTracesAreRefused) {
  const Daemon daemon;
  expect_refused(daemon, {"config", "import"}, {repeated("<a>", kMegabyte), "more than 64 deep"});
  expect_refused(daemon, {"config", "import"},
                 {"<a " + repeated("b='' ", 3 * kMegabyte) + "/>", "more than 500000 attributes"});
  expect_refused(daemon, {"sim", "--trace"}, {repeated("|", 8 * kMegabyte), "limit of 1 MiB"});
  expect_refused(daemon, {"sim", "--trace"},
                 {repeated("1|", kMegabyte / 4), "limit of 512 fields"});
}

TEST(HostileInput, TheDaemonRefusesBodiesAndAConfigAndLivesOn) {
  const Daemon daemon;
  cap_growth(daemon.process().pid(), 96 * kMiB);
  const std::vector<HostileFile> bodies{
      {repeated("[", 8 * kMegabyte), "limit of 64 levels"},
      {repeated(R"({"a":)", kMegabyte), "limit of 64 levels"},
      {"[" + repeated("{},", 2 * kMegabyte) + "{}]", "limit of 250000 values"},
      {R"({")" + std::string(4 * kMegabyte, 'k') + R"(": 1})", "unknown key"},
      {R"({"name": ")" + std::string(4 * kMegabyte, 'k'), "this is not JSON"}};
  for (const HostileFile& body : bodies) {
    const Fd socket = must(connect_local(daemon.dir(), "heddle.sock"));
    must(write_all(socket.get(),
                   compose("POST /api/v1/jobs HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
                           "Content-Length: {}\r\n\r\n{}",
                           body.content.size(), body.content),
                   "socket"));
    const std::string answer = must(read_rest(socket, "socket"));
    EXPECT_THAT(answer.substr(0, kLongestRefusal), HasSubstr(body.refusal));
    EXPECT_LT(answer.size(), kLongestRefusal);
  }
  daemon.files.write("config.toml", repeated("a.", 20'000) + "a = 1");
  EXPECT_THAT(daemon.cli({"reload"}).err, HasSubstr("limit of 64 levels"));
  EXPECT_EQ(daemon.ok({"run", "--", "echo", "well"}), "well\n");
}

}  // namespace heddle::testing
