#include "yarn/ipc/rpc_client.h"

#include <algorithm>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include "base/units.h"
#include "os/identity.h"
#include "yarn/ipc/frames.h"
#include "yarn/ipc/ipc_connection.h"
#include "yarn/ipc/tcp.h"
#include "yarn/records/parse_message.h"

namespace heddle::yarn {
namespace {

constexpr Duration kCallPatience = std::chrono::minutes(1);
constexpr std::size_t kLongestAnswerFrame = 1 * kMiB;
constexpr std::string_view kSaslFollows{"\x00\xdf", 2};
constexpr std::int32_t kProtobufKind = 2;
constexpr std::size_t kClientIdBytes = 16;

Result<std::string> body_of_answer(std::string_view frame) {
  const std::vector<std::string_view> messages = TRY(split_frame(frame));
  const auto header = TRY(parse_message<pb::RpcResponseHeaderProto>(messages[0]));
  if (header.status() == pb::RpcResponseHeaderProto::SUCCESS && messages.size() == 2) {
    return std::string(messages[1]);
  }
  const std::string_view message = header.message();
  return fail({.cause = printable(
                   compose("{}: {}", header.exception(), message.substr(0, message.find('\n'))))});
}

class TokenCall : public std::enable_shared_from_this<TokenCall> {
 public:
  TokenCall(EventLoop& loop, OutgoingCall call, std::function<void(Result<std::string>)> done)
      : call_(std::move(call)),
        done_(std::move(done)),
        socket_(std::make_shared<Tcp::socket>(loop.context())),
        deadline_(loop.after(kCallPatience, [this] {
          give_up("it did not answer within " + format_duration(kCallPatience));
        })) {}

  void start() {
    connect_to(socket_, call_.to.host(), static_cast<std::uint16_t>(call_.to.port()), then([this] {
                 pb::RpcSaslProto opening;
                 opening.set_state(pb::RpcSaslProto::NEGOTIATE);
                 exchange(compose("{}{}{}", kHello, kSaslFollows, frame_of(kSaslCall, opening)),
                          &TokenCall::log_in);
               }));
  }

  void abandon() {
    done_ = nullptr;
    deadline_.reset();
    Problem ignored;
    std::ignore = socket_->close(ignored);
  }

 private:
  using Taker = Result<> (TokenCall::*)(const std::string& answer);

  Result<> log_in(const std::string& answer) {
    const auto offered = TRY(parse_message<pb::RpcSaslProto>(answer));
    const auto offer =
        std::ranges::find(offered.offers(), "DIGEST-MD5", &pb::RpcSaslProto::SaslAuth::mechanism);
    if (offer == offered.offers().end()) return fail({.cause = "it takes no tokens"});
    proof_ = TRY(TokenProof::begin(call_.token, *offer, call_.protection));
    pb::RpcSaslProto login;
    login.set_state(pb::RpcSaslProto::INITIATE);
    login.set_token(proof_->response());
    *login.add_offers() = *offer;
    login.mutable_offers(0)->clear_challenge();
    exchange(frame_of(kSaslCall, login), &TokenCall::send_request);
    return {};
  }

  Result<> send_request(const std::string& answer) {
    const auto layer =
        TRY(proof_->check_server(TRY(parse_message<pb::RpcSaslProto>(answer)).token()));
    if (layer) stream_.emplace(layer, header_of(kSaslCall));
    pb::IpcConnectionContextProto context;
    context.set_protocol(call_.protocol);
    pb::RequestHeaderProto method;
    method.set_method(call_.method);
    method.set_protocol(call_.protocol);
    method.set_version(1);
    const std::string frames =
        frame_of(kContextCall, context) +
        make_frame({header_of(0), method.SerializeAsString(), call_.request});
    exchange(stream_ ? TRY(stream_->wrap(frames)) : frames, &TokenCall::take_result);
    return {};
  }

  Result<> take_result(const std::string& answer) {
    finish(answer);
    return {};
  }

  [[nodiscard]] std::string header_of(std::int32_t id) const {
    pb::RpcRequestHeaderProto header;
    header.set_kind(kProtobufKind);
    header.set_operation(0);
    header.set_call_id(id);
    header.set_client_id(client_id_);
    return header.SerializeAsString();
  }

  [[nodiscard]] std::string frame_of(std::int32_t id,
                                     const google::protobuf::MessageLite& message) const {
    return make_frame({header_of(id), message.SerializeAsString()});
  }

  // Writes, and reads one frame.
  void exchange(std::string output, Taker taker) {
    buffer_ = std::move(output);
    boost::asio::async_write(*socket_, boost::asio::buffer(buffer_),
                             then([this, taker] { read_frame(taker); }));
  }

  void read_frame(Taker taker) {
    read(kLengthBytes, [this, taker] { read_answer(taker); });
  }

  void read_answer(Taker taker) {
    const std::size_t length = length_in(buffer_);
    if (length > kLongestAnswerFrame) {
      give_up("it does not speak Hadoop RPC");
      return;
    }
    read(length, [this, taker] {
      if (const Result<> taken = take_frame(taker); !taken) finish(fail(taken.error()));
    });
  }

  Result<> take_frame(Taker taker) {
    if (!stream_) return (this->*taker)(TRY(body_of_answer(buffer_)));
    TRY(stream_->take_in(buffer_));
    if (stream_->next_length() > kLongestAnswerFrame) {
      return fail({.cause = "its answer is too long"});
    }
    if (stream_->has_frame()) return (this->*taker)(TRY(body_of_answer(stream_->take_frame())));
    read_frame(taker);
    return {};
  }

  void read(std::size_t length, std::function<void()> next) {
    buffer_.assign(length, '\0');
    boost::asio::async_read(*socket_, boost::asio::buffer(buffer_), then(std::move(next)));
  }

  Completion then(std::function<void()> next) {
    return [self = shared_from_this(), next = std::move(next)](const Problem& problem,
                                                               std::size_t /*bytes*/) {
      if (!self->done_) return;
      if (problem) {
        self->give_up(problem.message());
      } else {
        next();
      }
    };
  }

  void give_up(std::string cause) {
    finish(fail({.code = ErrorCode::kUnavailable, .cause = std::move(cause)}));
  }

  void finish(Result<std::string> result) {
    const auto done = std::move(done_);
    abandon();
    done(std::move(result));
  }

  OutgoingCall call_;
  std::function<void(Result<std::string>)> done_;  // Null once it is over.
  std::shared_ptr<Tcp::socket> socket_;
  Subscription deadline_;
  std::string client_id_ = random_hex(kClientIdBytes / 2);
  std::optional<TokenProof> proof_;
  std::optional<WrappedStream> stream_;
  std::string buffer_;
};

}  // namespace

Subscription call_with_token(EventLoop& loop, OutgoingCall call,
                             std::function<void(Result<std::string>)> done) {
  const auto running = std::make_shared<TokenCall>(loop, std::move(call), std::move(done));
  running->start();
  return {running.get(), [running](void* /*same*/) { running->abandon(); }};
}

}  // namespace heddle::yarn
