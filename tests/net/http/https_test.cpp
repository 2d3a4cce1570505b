// The HTTPS server and the CLI's client, over real connections, with stand-ins for managers.

#include <atomic>
#include <future>
#include <nlohmann/json.hpp>
#include <thread>

#include "auth/wire/token_text.h"
#include "client/client.h"
#include "client/dial.h"
#include "net/http/server/server.h"
#include "os/round_robin.h"
#include "os/sockets.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

// A server on a thread of its own. It answers health checks itself.
class StandIn {
 public:
  StandIn(const tls::Identity& authority, const HttpHandler& handler) {
    Fd listener = must(listen_loopback(0));
    address = compose("127.0.0.1:{}", port_of(listener));
    server_ = must(serve_https(loop_, std::move(listener),
                               must(tls::make_manager_identity(authority, {}, wall_time())),
                               [this, handler](const HttpRequest& request, const Respond& respond) {
                                 return serve(handler, request, respond);
                               }));
    thread_ = std::thread([this] { loop_.run(); });
  }
  ~StandIn() { freeze(); }

  // Its sockets stay open, as those of a stopped process do.
  void freeze() {
    loop_.stop();
    if (thread_.joinable()) thread_.join();
  }
  void die() {
    freeze();
    server_.reset();
  }

  std::string address;
  std::atomic<int> requests = 0;
  std::atomic<int> handled = 0;
  std::atomic<int> leaderless_for = 0;  // So many more requests.

 private:
  Subscription serve(const HttpHandler& handler, const HttpRequest& request,
                     const Respond& respond) {
    ++requests;
    if (leaderless_for > 0) {
      --leaderless_for;
      respond(error_response({.code = ErrorCode::kUnavailable, .cause = "there is no leader"}));
    } else if (request.path == "/api/v1/health") {
      respond(json_response({{"healthy", true}}));
    } else {
      ++handled;
      return handler(request, respond);
    }
    return nullptr;
  }

  EventLoop loop_;
  Subscription server_;
  std::thread thread_;
};

Subscription echo_request(const HttpRequest& request, const Respond& respond) {
  respond(json_response({{"body", request.body},
                         {"authorization", request.authorization},
                         {"from", request.peer_host},
                         {"tls", request.over_tls}}));
  return nullptr;
}

Subscription never_answer(const HttpRequest& /*request*/, const Respond& /*respond*/) {
  return std::make_shared<int>();
}

class Https : public ::testing::Test {
 protected:
  Result<Client> connect(const std::string& addresses) const {
    return Client::connect(must(make_login(addresses, token)));
  }

  std::unique_ptr<HttpConnection> open(const StandIn& server, const std::string& shown) const {
    return must(dial(must(make_login(server.address, token)).managers, trust, shown, 60s));
  }

  static HttpResponse post(HttpConnection& connection, const std::string& body) {
    must(connection.send("POST", "/", body));
    return must(connection.receive(60s)).value();
  }

  tls::Identity authority = must(tls::make_authority(wall_time()));
  tls::Context trust = must(tls::client_context(authority.certificate));
  std::string token =
      must(tls::write_token({.id = "id", .secret = "s", .authority = authority.certificate}));
};

TEST_F(Https, CarriesLargeBodiesBothWays) {
  const StandIn manager(authority, echo_request);
  Client client = must(connect(manager.address));
  const Json sent = std::string(std::size_t{3} << 20U, 'x');
  const Json answer = must(client.send("POST", "/jobs", sent));
  EXPECT_TRUE(answer["body"] == write_json(sent));
  EXPECT_EQ(answer["authorization"], "Bearer " + token);
  EXPECT_EQ(answer["from"], "127.0.0.1");
  EXPECT_EQ(answer["tls"], true);
  EXPECT_THAT(refusal(client.send("POST", "/jobs", std::string(kMaxRequestBytes, 'x'))),
              HasSubstr("larger than the limit"));
}

TEST_F(Https, ClientGetsPastDeadFrozenAndForeignManagers) {
  StandIn dead(authority, echo_request);
  StandIn frozen(authority, echo_request);
  const StandIn foreign(must(tls::make_authority(wall_time())), echo_request);
  const StandIn live(authority, echo_request);
  dead.die();
  frozen.freeze();

  EXPECT_THAT(refusal(connect(dead.address + "," + foreign.address)),
              ::testing::AllOf(HasSubstr(dead.address + ": Connection refused"),
                               HasSubstr(foreign.address + ": its certificate is not")));
  Client client = must(
      connect(compose("{},{},{},{}", dead.address, frozen.address, foreign.address, live.address)));
  must(client.send("POST", "/jobs", {}));
  EXPECT_EQ(live.handled, 1);
  EXPECT_EQ(foreign.requests, 0);
}

TEST_F(Https, ClientWaitsForALeaderAndLeavesAManagerThatFindsNone) {
  StandIn cut_off(authority, echo_request);
  StandIn electing(authority, echo_request);
  cut_off.leaderless_for = 1'000'000;
  electing.leaderless_for = 3;
  must(must(connect(cut_off.address + "," + electing.address)).send("POST", "/jobs", {}));
  EXPECT_EQ(electing.handled, 1);
}

TEST_F(Https, ChangeOfUnknownOutcomeIsNotSentAgain) {
  const StandIn unsure(authority, [](const HttpRequest& /*request*/, const Respond& respond) {
    respond(error_response({.code = ErrorCode::kUnavailable, .cause = "the leader was lost"}));
    return nullptr;
  });
  Client first = must(connect(unsure.address));
  EXPECT_THAT(refusal(first.send("POST", "/jobs", {})), HasSubstr("the leader was lost"));
  EXPECT_EQ(unsure.handled, 1);

  StandIn one(authority, never_answer);
  StandIn other(authority, never_answer);
  Client second = must(connect(one.address + "," + other.address));
  auto outcome = std::async(std::launch::async, [&] { return second.send("POST", "/jobs", {}); });
  ASSERT_TRUE(eventually([&] { return one.handled + other.handled > 0; }));
  (one.handled > 0 ? one : other).die();
  EXPECT_THAT(refusal(outcome.get()), HasSubstr("whether the change was made"));
  EXPECT_EQ(one.handled + other.handled, 1);
}

TEST_F(Https, LongWaitMovesOnFromAManagerThatFreezes) {
  StandIn leader(authority, never_answer);
  const StandIn next(authority, echo_request);
  Client client = must(connect(leader.address + "," + next.address));
  auto answer = std::async(std::launch::async, [&] { return client.await("/jobs/1?wait=true"); });
  ASSERT_TRUE(eventually([&] { return leader.handled + next.handled > 0; }));
  leader.freeze();
  EXPECT_EQ(refusal(answer.get()), "accepted");
  EXPECT_EQ(next.handled, 1);
}

TEST_F(Https, LargeBodiesNeedATokenAndAreBoundedForEachHost) {
  const StandIn manager(authority, never_answer);
  const std::string largest(kMaxRequestBytes, 'x');
  EXPECT_EQ(post(*open(manager, ""), largest).status, 401U);
  EXPECT_EQ(manager.requests, 0);

  std::vector<std::unique_ptr<HttpConnection>> held;
  for (int count = 1; count <= 8; ++count) {
    held.push_back(open(manager, token));
    must(held.back()->send("POST", "/", largest));
    ASSERT_TRUE(
        eventually([&] { return !must(held.back()->receive(20ms)) && manager.handled == count; }));
  }
  EXPECT_THAT(post(*open(manager, token), largest).body, HasSubstr("too many large requests"));
  EXPECT_EQ(refusal(must(connect(manager.address)).get("/health")), "accepted");
}

TEST(Logins, TakeAddressesInSeveralForms) {
  const auto authority = must(tls::make_authority(wall_time()));
  tls::Token token{.authority = authority.certificate};
  const std::string text = must(tls::write_token(token));
  EXPECT_EQ(must(make_login("a,b.example:1,https://c:2/,[::1],[::1]:3", text + "\n")).addresses(),
            "a:8090,b.example:1,c:2,[::1]:8090,[::1]:3");
  for (const char* const bad : {"http://a:1", "a:0", "a:70000", "a b", ":1", "::1", "a\r\nX: y"}) {
    EXPECT_THAT(refusal(make_login(bad, text)), HasSubstr("is not a manager's address")) << bad;
  }
  token.kind = tls::TokenKind::kJoin;
  EXPECT_THAT(refusal(make_login("a", must(tls::write_token(token)))), HasSubstr("a join token"));
}

// Time passes only when the test says so.
struct SteppedTimers final : Timers {
  [[nodiscard]] Time now() const override { return Time(elapsed); }
  [[nodiscard]] Duration uptime() const override { return elapsed; }
  Subscription after(Duration /*delay*/, std::function<void()> call) override {
    due = std::move(call);
    return std::make_shared<int>();
  }

  Duration elapsed{};
  std::function<void()> due;
};

TEST(RoundRobin, ServeEachClientInTurnAndYieldAfterASlice) {
  SteppedTimers timers;
  RoundRobin round_robin(timers);
  std::string served;
  for (const char client : std::string("aaaaab")) {
    round_robin.add({client}, [&, client] {
      served += client;
      timers.elapsed += 4ms;
    });
  }
  std::exchange(timers.due, nullptr)();
  EXPECT_EQ(served, "aba");
  std::exchange(timers.due, nullptr)();
  EXPECT_EQ(served, "abaaaa");
  EXPECT_FALSE(timers.due);
}

}  // namespace
}  // namespace heddle::testing
