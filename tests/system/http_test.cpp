// The API as a script meets it, byte by byte.

#include <netinet/in.h>
#include <sys/socket.h>

#include "os/sockets.h"
#include "system/system_test.h"

namespace heddle::testing {

class Http : public ::testing::Test {
 protected:
  Fd over_socket() const { return must(connect_local(daemon.dir(), "heddle.sock")); }

  Fd over_tcp() const {
    const std::string url = daemon.json({"status"})["endpoints"]["http"];
    const sockaddr_in address{
        .sin_family = AF_INET,
        .sin_port = htons(parse_number<std::uint16_t>(url.substr(url.rfind(':') + 1)).value()),
        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    EXPECT_EQ(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    return socket;
  }

  static std::string send(const Fd& socket, const std::string& bytes) {
    must(write_all(socket.get(), bytes, "socket"));
    return must(read_rest(socket, "socket"));
  }

  static std::string call(const Fd& socket, const std::string& line, const std::string& body = "",
                          const std::string& headers = "Host: localhost\r\n") {
    return send(socket,
                compose("{} HTTP/1.1\r\n{}Connection: close\r\nContent-Length: {}\r\n\r\n{}", line,
                        headers, body.size(), body));
  }

  Daemon daemon;
};

TEST_F(Http, ScriptSubmitsAndReadsOverTheSocket) {
  EXPECT_THAT(call(over_socket(), "POST /api/v1/jobs",
                   R"({"group": [{"command": ["echo", "hi"], "memory": "16MiB"}]})"),
              AllOf(HasSubstr("201 Created"), HasSubstr(R"("id":"1")")));
  EXPECT_THAT(call(over_socket(), "GET /api/v1/jobs/1?wait=true"),
              HasSubstr(R"("state":"succeeded")"));
  EXPECT_THAT(call(over_socket(), "GET /api/v1/jobs/1/logs"), HasSubstr(R"("data":"hi\n")"));
  EXPECT_THAT(call(over_socket(), "PATCH /api/v1/jobs/1", R"({"cpu_shares": 2})"),
              HasSubstr("409 Conflict"));
}

TEST_F(Http, TcpNeedsTheTokenAndALoopbackHostAndOrigin) {
  const std::string token = must(read_file(daemon.dir() + "/token"));
  const std::string bearer = "Authorization: Bearer " + token.substr(0, token.size() - 1) + "\r\n";
  const auto status = [&](const std::string& headers) {
    return call(over_tcp(), "GET /api/v1/jobs", "", headers).substr(9, 3);
  };
  EXPECT_THAT(call(over_tcp(), "GET /api/v1/health"), HasSubstr("200 OK"));
  EXPECT_EQ(status("Host: localhost\r\n"), "401");
  EXPECT_EQ(status("Host: localhost\r\nAuthorization: Bearer wrong\r\n"), "401");
  EXPECT_EQ(status("Host: 127.0.0.1:1\r\n" + bearer), "200");
  EXPECT_EQ(status("Host: other.example\r\n" + bearer), "403");
  EXPECT_EQ(status("Host: localhost\r\nOrigin: http://other.example\r\n" + bearer), "403");
}

TEST_F(Http, BadRequestsGetAnAnswerAndHarmNobody) {
  const Fd stalled = over_socket();
  must(write_all(stalled.get(), "POST /api/v1/jobs HTTP/1.1\r\nContent-Length: 100\r\n\r\n{",
                 "socket"));

  EXPECT_THAT(send(over_socket(), "nonsense\r\n\r\n"), HasSubstr("400 Bad Request"));
  EXPECT_THAT(send(over_socket(), "POST /api/v1/jobs HTTP/1.1\r\nContent-Length: 9000000\r\n\r\n"),
              HasSubstr("413"));
  EXPECT_THAT(call(over_socket(), "POST /api/v1/jobs", "{broken"), HasSubstr("this is not JSON"));
  EXPECT_THAT(call(over_socket(), "POST /api/v1/jobs",
                   std::string(200'000, '[') + std::string(200'000, ']')),
              HasSubstr("400"));
  EXPECT_THAT(call(over_socket(), "POST /api/v1/jobs",
                   R"({"user": "root", "group": [{"command": ["id"]}]})"),
              HasSubstr("unknown key 'user'"));
  EXPECT_THAT(call(over_socket(), "GET /api/v1/jobs?limit=0"), HasSubstr("from 1 to 1000"));
  EXPECT_THAT(call(over_socket(), "DELETE /api/v1/jobs"), HasSubstr("404"));
  daemon.ok({"run", "--", "true"});
  EXPECT_THAT(call(over_socket(), "GET /api/v1/jobs/1/logs?cursor=9-5-0-0"),
              HasSubstr("not one of this job's"));
}

TEST_F(Http, ClientThatLeavesWhileWaitingIsLetGo) {
  const std::string id = daemon.submit(shell(until("never")));
  const auto count_sockets = [&] {
    return split(
               run({"sh", "-c", compose("ls -l /proc/{}/fd | grep socket", daemon.process().pid())})
                   .out,
               '\n')
        .size();
  };
  const std::size_t before = count_sockets();
  for (const char* const route : {"?wait=true", "/logs?follow=true"}) {
    const Fd socket = over_socket();
    must(write_all(socket.get(), compose("GET /api/v1/jobs/{}{} HTTP/1.1\r\n\r\n", id, route),
                   "socket"));
    daemon.ok({"status"});  // By now the daemon has read the request.
  }
  EXPECT_TRUE(eventually([&] { return count_sockets() <= before; }));
}

}  // namespace heddle::testing
