#include "net/grpc/rpc.h"

#include <grpcpp/channel.h>

#include <csignal>
#include <future>
#include <list>

#include "base/units.h"
#include "os/files.h"
#include "store/etcd/proto/services.grpc.pb.h"
#include "support/authority.h"
#include "support/run_until.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

class RpcTest : public ::testing::Test {
 protected:
  struct End : rpc::IncomingCall {
    std::vector<std::string> heard;
    std::optional<Result<>> ended;

    void listen() {
      stream->listen(
          {.on_message = [this](std::string_view message) { heard.emplace_back(message); },
           .on_end = [this](const Result<>& end) { ended = end; }});
    }
  };

  RpcTest() {
    authority.issue("server");
    server = must(serve("127.0.0.1:0"));
    address = compose("127.0.0.1:{}", server->port());
  }

  Result<std::unique_ptr<rpc::Server>> serve(const std::string& where) {
    return rpc::Server::open(
        loop, where,
        {.authority = authority.files.read("ca.crt"),
         .key = authority.files.read("server.key"),
         .certificate = authority.files.read("server.crt")},
        [this](rpc::IncomingCall call) { accepted.push_back({std::move(call)}); });
  }

  [[nodiscard]] rpc::Tls trusting() const {
    return {.authority = authority.files.read("ca.crt"), .server_name = "server"};
  }

  // The channel is dropped at once.
  End& dial(const rpc::Tls& tls) {
    End& end = dialled.emplace_back();
    end.stream = rpc::Channel(address, tls).stream(loop, "/t.T/Talk");
    end.listen();
    return end;
  }

  // etcd's are the only generated stubs.
  static Result<etcd::pb::Found> ask(const rpc::Channel& channel, Duration timeout) {
    etcd::pb::Found found;
    TRY(channel.call(timeout, [&](grpc::ClientContext* context) {
      return etcdserverpb::KV::Stub(channel.for_stubs()).Range(context, {}, &found);
    }));
    return found;
  }

  End& answer() {
    ++answered;
    ensure(run_until(loop, [&] { return accepted.size() >= answered; }), "a call comes");
    return accepted.back();
  }

  Result<> end_of(const End& end) {
    ensure(run_until(loop, [&] { return end.ended.has_value(); }), "the call ends");
    return *end.ended;
  }

  OpensslAuthority authority;
  EventLoop loop;
  std::unique_ptr<rpc::Server> server;
  std::string address;
  std::list<End> accepted;
  std::list<End> dialled;
  std::size_t answered = 0;
};

TEST_F(RpcTest, CarriesMessagesInOrderAndThenAWholeError) {
  End& client = dial(trusting());
  const std::vector<std::string> said = {"one", "", std::string(9 * kMiB, 'x'), "four"};
  for (const std::string& message : said) client.stream->send(message);
  End& served = answer();
  served.listen();
  ASSERT_TRUE(run_until(loop, [&] { return served.heard.size() == said.size(); }));
  EXPECT_TRUE(served.heard == said);
  EXPECT_EQ(served.method, "/t.T/Talk");
  EXPECT_EQ(served.peer_host, "127.0.0.1");
  EXPECT_EQ(served.peer_certificate, "");

  for (const std::string& message : said) served.stream->send(message);
  served.stream->finish(fail({ErrorCode::kConflict, "n1", "it is tak\u00e9n", "rename it"}));
  served.stream.reset();
  EXPECT_EQ(refusal(end_of(client)), "n1: it is tak\u00e9n; rename it");
  EXPECT_EQ(client.ended->error().code, ErrorCode::kConflict);
  EXPECT_TRUE(client.heard == said);
}

TEST_F(RpcTest, AnswersABlockingCallFromAnotherThreadDespiteAProxySetting) {
  ::setenv("https_proxy", "http://127.0.0.1:0", 1);
  const rpc::Channel channel(address, trusting());
  auto reply = std::async([&] { return ask(channel, 1min); });
  End& served = answer();
  ::unsetenv("https_proxy");
  served.listen();
  ASSERT_TRUE(run_until(loop, [&] { return !served.heard.empty(); }));
  etcd::pb::Found pong;
  pong.add_pairs()->set_value("pong");
  served.stream->send(pong.SerializeAsString());
  served.stream->finish({});
  EXPECT_EQ(must(reply.get()).pairs(0).value(), "pong");
  EXPECT_TRUE(end_of(served));
  EXPECT_THAT(refusal(ask(channel, 50ms)), HasSubstr("not answer in time"));
}

TEST_F(RpcTest, TakesAnAnswerThatAStubCannotReadForNone) {
  auto reply = std::async([&] { return ask(rpc::Channel(address, trusting()), 1min); });
  const End& served = answer();
  served.stream->send("\xff");
  served.stream->finish({});
  const Error error = reply.get().error();
  EXPECT_EQ(error.code, ErrorCode::kUnavailable);
  EXPECT_EQ(error.cause, rpc::kNoAnswer);
}

TEST_F(RpcTest, ShowsTheServerAClientsCertificateWhoeverSignedIt) {
  const OpensslAuthority other;
  other.issue("node");
  rpc::Tls tls = trusting();
  tls.key = other.files.read("node.key");
  tls.certificate = other.files.read("node.crt");
  dial(tls);
  EXPECT_EQ(answer().peer_certificate, tls.certificate);
}

TEST_F(RpcTest, RefusesAServerOfAnotherAuthorityOrName) {
  rpc::Tls foreign = trusting();
  foreign.authority = OpensslAuthority().files.read("ca.crt");
  rpc::Tls misnamed = trusting();
  misnamed.server_name = "other";
  for (const rpc::Tls& tls : {foreign, misnamed}) {
    const Error error = end_of(dial(tls)).error();
    EXPECT_EQ(error.code, ErrorCode::kUnauthenticated) << describe(error);
  }
  EXPECT_THAT(accepted, IsEmpty());
}

TEST_F(RpcTest, TrustsNobodyWithoutAnAuthority) {
  // gRPC takes this for the system's authorities.
  ::setenv("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", (authority.files / "ca.crt").c_str(), 1);
  EXPECT_FALSE(end_of(dial({.server_name = "server"})));
  ::unsetenv("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH");
  EXPECT_THAT(accepted, IsEmpty());
}

TEST_F(RpcTest, DroppingEitherEndEndsTheOther) {
  End& client = dial(trusting());
  End& served = answer();
  served.listen();
  client.stream->listen({.on_message = [&](std::string_view) { client.stream.reset(); }});
  served.stream->send("drop");
  served.stream->send("never heard");
  EXPECT_EQ(end_of(served).error().code, ErrorCode::kUnavailable);

  const End& second = dial(trusting());
  answer().stream.reset();
  EXPECT_EQ(end_of(second).error().code, ErrorCode::kUnavailable);
}

TEST_F(RpcTest, EndsACallWhosePeerDoesNotRead) {
  End& client = dial(trusting());
  answer();
  for (int count = 0; count < 100; ++count) client.stream->send(std::string(kMiB, 'x'));
  EXPECT_THAT(refusal(end_of(client)), HasSubstr("unread"));
}

TEST_F(RpcTest, HoldsItsPortAloneAndGivesItBack) {
  EXPECT_EQ(serve(address).error().code, ErrorCode::kConflict);
  const End& first = dial(trusting());
  answer();
  accepted.back().stream.reset();
  server.reset();
  EXPECT_EQ(end_of(first).error().code, ErrorCode::kUnavailable);
  EXPECT_THAT(refusal(end_of(dial(trusting()))), HasSubstr("Connection refused"));

  server = must(serve(address));
  const End& second = dial(trusting());
  answer().stream->finish({});
  EXPECT_TRUE(end_of(second));
}

TEST_F(RpcTest, ClosesWithACallThatTheLoopHasNotSeen) {
  const rpc::Channel channel(address, trusting());
  auto reply = std::async([&] { return ask(channel, 1min); });
  ASSERT_EQ(reply.wait_for(300ms), std::future_status::timeout);
  server.reset();
  EXPECT_EQ(reply.get().error().code, ErrorCode::kUnavailable);
}

TEST_F(RpcTest, ItsThreadsTakeNoSignal) {
  dial(trusting());
  answer();
  for (const std::string& thread : list_folder("/proc/self/task")) {
    const std::string status = read_file("/proc/self/task/" + thread + "/status").value_or("");
    if (status.empty() || thread == std::to_string(::getpid())) continue;
    const std::uint64_t blocked =
        std::stoull(status.substr(status.find("SigBlk:") + 7), nullptr, 16);
    EXPECT_NE(blocked & (1U << (SIGTERM - 1)), 0) << status.substr(0, status.find('\n'));
  }
}

}  // namespace heddle::testing
