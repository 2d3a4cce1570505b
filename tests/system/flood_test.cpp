// Clients that are slow, or ask too much, on connections to the test's own daemon.

#include <netinet/in.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <atomic>
#include <thread>

#include "net/tls/channel.h"
#include "os/sockets.h"
#include "system/system_test.h"

namespace heddle::testing {
namespace {

constexpr std::string_view kHealthRequest =
    "GET /api/v1/health HTTP/1.1\r\nHost: localhost\r\n\r\n";

Fd connect_to_url(const std::string& url, in_addr_t from = INADDR_LOOPBACK) {
  const sockaddr_in own{.sin_family = AF_INET, .sin_addr = {htonl(from)}};
  const sockaddr_in other{
      .sin_family = AF_INET,
      .sin_port = htons(parse_number<std::uint16_t>(url.substr(url.rfind(':') + 1)).value()),
      .sin_addr = {htonl(INADDR_LOOPBACK)}};
  Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  EXPECT_EQ(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&own), sizeof own), 0);
  EXPECT_EQ(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&other), sizeof other), 0);
  return socket;
}

// As much as fits without waiting.
std::size_t offer(const Fd& socket, std::string_view bytes) {
  const ssize_t size =
      ::send(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  return static_cast<std::size_t>(std::max<ssize_t>(size, 0));
}

std::string take_arrived(const Fd& socket) {
  std::string bytes(65536, '\0');
  const ssize_t size = ::recv(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return bytes;
}

// Requests without end on one connection.
struct Pipeline {
  void push() {
    while (rest.size() < 65536) rest += kHealthRequest;
    rest.erase(0, offer(socket, rest));
  }

  Fd socket;
  std::string rest;
};

// Repeats a step on a thread of its own, for as long as it lives.
std::jthread keep_doing(std::function<void()> step) {
  return std::jthread([step = std::move(step)](const std::stop_token& stop) {
    while (!stop.stop_requested()) step();
  });
}

std::int64_t peak_memory_kib(pid_t pid) {
  const std::string status = must(read_file(compose("/proc/{}/status", pid)));
  return std::stoll(status.substr(status.find("VmHWM:") + 6));
}

bool allow_descriptors(rlim_t count) {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, count);
  return ::setrlimit(RLIMIT_NOFILE, &files) == 0;
}

TEST(Flood, JobsRunWhileClientsPipelineAndOthersNeverRead) {
  const Daemon daemon;
  const std::string url = daemon.json({"status"})["endpoints"]["http"];
  const std::int64_t before = peak_memory_kib(daemon.process().pid());
  std::vector<Pipeline> pipelines(64);
  for (std::size_t i = 0; i < pipelines.size(); ++i) {
    pipelines[i].socket =
        i % 2 == 0 ? connect_to_url(url) : must(connect_local(daemon.dir(), "heddle.sock"));
  }
  std::atomic<std::size_t> answered_bytes = 0;
  const std::jthread flood = keep_doing([&] {
    for (std::size_t i = 0; i < pipelines.size(); ++i) {
      pipelines[i].push();
      if (i < pipelines.size() / 2) answered_bytes += take_arrived(pipelines[i].socket).size();
    }
  });

  ASSERT_TRUE(eventually([&] { return answered_bytes > 1'000'000; }));
  EXPECT_EQ(daemon.ok({"run", "--count", "5", "--", "echo", "x"}), "x\nx\nx\nx\nx\n");
  EXPECT_LT(peak_memory_kib(daemon.process().pid()) - before, 32 * 1024);
}

TEST(Flood, RequestsThatComeAByteAtATimeOrAllAtOnceAreAnsweredInOrder) {
  const Daemon daemon;
  const Fd socket = must(connect_local(daemon.dir(), "heddle.sock"));
  const std::string slow =
      "POST /api/v1/jobs HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
      "9\r\n{\"group\":\r\n17\r\n[{\"command\":[\"true\"]}]}\r\n0\r\n\r\n";
  for (const char byte : slow) {
    offer(socket, {&byte, 1});
    daemon.ok({"jobs"});  // By now the daemon has read it.
  }
  offer(socket,
        "GET /api/v1/jobs/1?wait=true HTTP/1.1\r\n\r\n"
        "GET /api/v1/jobs/2 HTTP/1.1\r\nConnection: close\r\n\r\n");
  EXPECT_THAT(must(read_rest(socket, "socket")),
              ::testing::ContainsRegex("201 Created.*\"succeeded\".*404 Not Found"));
}

TEST(Flood, UnfinishedBodiesHoldBoundedMemory) {
  const Daemon daemon;
  const std::string url = daemon.json({"status"})["endpoints"]["http"];
  const std::int64_t before = peak_memory_kib(daemon.process().pid());
  const std::string request =
      "POST /api/v1/jobs HTTP/1.1\r\nContent-Length: 8000001\r\n\r\n" + std::string(8'000'000, ' ');
  std::vector<Fd> sockets(30);
  for (Fd& socket : sockets) {
    socket = connect_to_url(url);
    ::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL);
  }
  std::string answer;
  EXPECT_TRUE(eventually([&] {
    answer += take_arrived(sockets.back());
    return answer.find("too many large requests") != std::string::npos;
  }));
  daemon.ok({"run", "--", "true"});
  EXPECT_LT(peak_memory_kib(daemon.process().pid()) - before, 100 * 1024);
}

class HttpsFlood : public ::testing::Test {
 protected:
  // A client's first message of a handshake, which costs the server a signature.
  Fd greet(in_addr_t from) const {
    Fd socket = connect_to_url(url, from);
    offer(socket, greeting);
    return socket;
  }

  Finished run_remotely(const Words& arguments) const {
    return run(Words{built("heddle")} + arguments,
               {.env = {{"HEDDLE_MANAGER", url}, {"HEDDLE_TOKEN", token}}});
  }

  static constexpr in_addr_t kOtherHost = INADDR_LOOPBACK + 1;
  Daemon manager{{.config = "", .role = "manager"}};
  Daemon agent{{.flags = manager.join_flags("n1"), .role = "agent"}};
  std::string url = manager.json({"status"})["endpoints"]["https"];
  std::string token = manager.json({"token", "create"})["token"];
  std::string greeting =
      must(tls::Channel::connect(must(tls::client_context(manager.ok({"authority"})))))
          .take_output();
};

TEST_F(HttpsFlood, JobsRunDuringAFloodOfHandshakesAndRubbish) {
  std::atomic<int> rounds = 0;
  std::vector<Fd> sockets(200);
  const std::jthread flood = keep_doing([&] {
    for (Fd& socket : sockets) socket = greet(kOtherHost);
    offer(connect_to_url(url, kOtherHost), kHealthRequest);
    // The next round starts once the server has worked through this one.
    pollfd last{.fd = sockets.back().get(), .events = POLLIN};
    ::poll(&last, 1, 1000);
    ++rounds;
  });
  ASSERT_TRUE(eventually([&] { return rounds > 2; }));
  const Finished done = run_remotely({"run", "--", "echo", "x"});
  EXPECT_EQ(done.out, "x\n") << done.err;
}

TEST_F(HttpsFlood, SilentConnectionsAreBoundedForEachHostAndThenClosed) {
  if (!allow_descriptors(2048)) GTEST_SKIP() << "this test needs 2048 descriptors";
  const auto count_descriptors = [&] {
    return list_folder(compose("/proc/{}/fd", manager.process().pid())).size();
  };
  const auto is_closed = [](const Fd& socket) {
    pollfd watched{.fd = socket.get(), .events = POLLRDHUP};
    return ::poll(&watched, 1, 0) > 0;
  };
  const std::size_t before = count_descriptors();
  std::vector<Fd> sockets(1500);
  for (Fd& socket : sockets) socket = connect_to_url(url, kOtherHost);
  ASSERT_TRUE(eventually([&] { return is_closed(sockets.back()); }));
  EXPECT_LT(count_descriptors(), before + 1100);
  EXPECT_EQ(run_remotely({"run", "--", "true"}).status, 0);
  EXPECT_TRUE(eventually([&] { return std::ranges::all_of(sockets, is_closed); }));
}

}  // namespace
}  // namespace heddle::testing
