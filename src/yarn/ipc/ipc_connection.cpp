#include "yarn/ipc/ipc_connection.h"

#include "yarn/ipc/callers.h"
#include "yarn/ipc/frames.h"
#include "yarn/records/parse_message.h"

namespace heddle::yarn {
namespace {

pb::RpcResponseHeaderProto answer_header(const pb::RpcRequestHeaderProto& call,
                                         pb::RpcResponseHeaderProto::RpcStatusProto status) {
  pb::RpcResponseHeaderProto header;
  header.set_call_id(static_cast<std::uint32_t>(call.call_id()));
  header.set_status(status);
  header.set_version(static_cast<std::uint32_t>(kHello.back()));
  header.set_client_id(call.client_id());
  header.set_retry_count(call.retry_count());
  return header;
}

std::string error_frame(const pb::RpcRequestHeaderProto& call,
                        pb::RpcResponseHeaderProto::RpcStatusProto status,
                        pb::RpcResponseHeaderProto::RpcErrorCodeProto detail,
                        const Thrown& thrown) {
  pb::RpcResponseHeaderProto header = answer_header(call, status);
  header.set_detail(detail);
  header.set_exception(thrown.java_class);
  header.set_message(thrown.message);
  return make_frame({header.SerializeAsString()});
}

std::string answer_frame(const pb::RpcRequestHeaderProto& call, const RpcResult& result) {
  if (const auto* const thrown = std::get_if<Thrown>(&result)) {
    return error_frame(call, pb::RpcResponseHeaderProto::ERROR,
                       thrown->java_class == kNoSuchMethod
                           ? pb::RpcResponseHeaderProto::ERROR_NO_SUCH_METHOD
                           : pb::RpcResponseHeaderProto::ERROR_APPLICATION,
                       *thrown);
  }
  return make_frame({answer_header(call, pb::RpcResponseHeaderProto::SUCCESS).SerializeAsString(),
                     std::get<std::string>(result)});
}

IpcConnection::Step fatal(const pb::RpcRequestHeaderProto& call, const Error& error) {
  const bool malformed = error.code == ErrorCode::kInvalid || error.code == ErrorCode::kTooLarge;
  return {.output = error_frame(call, pb::RpcResponseHeaderProto::FATAL,
                                malformed ? pb::RpcResponseHeaderProto::FATAL_INVALID_RPC_HEADER
                                          : pb::RpcResponseHeaderProto::FATAL_UNAUTHORIZED,
                                to_thrown(error)),
          .hang_up = true};
}

Error long_frame(std::size_t length, std::size_t longest) {
  return {.code = ErrorCode::kTooLarge,
          .cause = compose("a frame has {} bytes, and the limit is {}", length, longest),
          .remedy = "ship large data as files"};
}

void run_at_once(const BlockingPool::Call& call) { call()(); }

Error standing_by() {
  return {.cause = "this manager does not lead",
          .remedy = "run `heddle yarn-conf` again if it listed only this one"};
}

}  // namespace

std::string fatal_frame(const Thrown& thrown) {
  return error_frame({}, pb::RpcResponseHeaderProto::FATAL,
                     pb::RpcResponseHeaderProto::ERROR_APPLICATION, thrown);
}

IpcConnection::IpcConnection(const Site& site, const RpcHandler& handler, Peer peer,
                             Offload offload, UserTokenKinds token_kinds)
    : site_(site),
      handler_(handler),
      peer_(std::move(peer)),
      offload_(offload ? std::move(offload) : run_at_once),
      sasl_(site, std::move(token_kinds), offload_) {}

IpcConnection::Step IpcConnection::put_off(const Error& why) const {
  return {.output = fatal_frame({.java_class = std::string(is_relayed_ ? kRetriable : kStandby),
                                 .message = describe(why)}),
          .hang_up = true};
}

IpcConnection::Step IpcConnection::refuse_as_busy() const {
  return put_off({.cause = "your other connections have too many large calls under way",
                  .remedy = "let those finish"});
}

IpcConnection::Step IpcConnection::on_greeting(std::string_view greeting) {
  is_relayed_ = greeting == kRelayedGreeting;
  if (is_relayed_ || greeting.starts_with(kHello)) {
    return site_.stands_by ? put_off(standing_by()) : Step{};
  }
  return fatal(header_, {.cause = "this port speaks Hadoop RPC version 9",
                         .remedy = "`heddle status` has the HTTP address"});
}

std::size_t IpcConnection::longest_plain_frame() const {
  return knows_caller() ? kLongestFrame : 64 * kKiB;
}

// The context and the first call may be wrapped together.
std::size_t IpcConnection::longest_frame() const {
  return stream_ ? kLongestWrappedFrame : longest_plain_frame();
}

IpcConnection::Step IpcConnection::refuse_long_frame(std::size_t length) const {
  return fatal(header_, long_frame(length, longest_frame()));
}

void IpcConnection::protect(Step& step) {
  if (!stream_ || step.is_of_login) return;
  Result<std::string> wrapped = stream_->wrap(step.output);
  step.hang_up = step.hang_up || !wrapped;
  step.output = std::move(wrapped).value_or("");
}

void IpcConnection::on_frame(std::string_view frame, const Next& next) {
  const auto take = [&]() -> Result<> {
    if (!stream_) return take_frame(frame, next);
    TRY(stream_->take_in(frame));
    return take_unwrapped(next);
  };
  if (const Result<> taken = take(); !taken) next(fatal(header_, taken.error()));
}

void IpcConnection::on_unwrapped_frame(const Next& next) {
  if (const Result<> taken = take_unwrapped(next); !taken) next(fatal(header_, taken.error()));
}

Result<> IpcConnection::take_unwrapped(const Next& next) {
  const std::size_t length = stream_->next_length().value_or(0);
  if (length > longest_plain_frame()) return fail(long_frame(length, longest_plain_frame()));
  if (stream_->has_frame()) return take_frame(stream_->take_frame(), next);
  next({});
  return {};
}

Result<> IpcConnection::take_frame(std::string_view frame, const Next& next) {
  const std::vector<std::string_view> messages = TRY(split_frame(frame));
  header_ = TRY(parse_message<pb::RpcRequestHeaderProto>(messages[0]));
  const std::int32_t id = header_.call_id();
  if (id == kPingCall) {
    next({});
  } else if (id == kSaslCall && !caller_ && !sasl_.proof() && messages.size() == 2) {
    on_sasl(TRY(parse_message<pb::RpcSaslProto>(messages[1])), next);
  } else if (id == kContextCall && !caller_ && messages.size() == 2) {
    return on_context(TRY(parse_message<pb::IpcConnectionContextProto>(messages[1])), next);
  } else if (id >= 0 && caller_ && messages.size() == 3) {
    return on_call(messages[1], messages[2], next);
  } else {
    return out_of_order();
  }
  return {};
}

void IpcConnection::on_sasl(const pb::RpcSaslProto& message, const Next& next) {
  sasl_.take(message, [this, next](const Result<SaslServer::Answer>& answer) {
    if (!answer) {
      next(fatal(header_, answer.error()));
      return;
    }
    if (sasl_.proof() && sasl_.proof()->layer) {
      stream_.emplace(
          sasl_.proof()->layer,
          answer_header(header_, pb::RpcResponseHeaderProto::SUCCESS).SerializeAsString());
    }
    next({.output = *answer ? answer_frame(header_, (*answer)->SerializeAsString()) : "",
          .is_of_login = true});
  });
}

Result<> IpcConnection::on_context(const pb::IpcConnectionContextProto& context, const Next& next) {
  const std::optional<SaslServer::Proof>& proof = sasl_.proof();
  if (proof) login_ = proof->login;
  if (proof && proof->attempt) {
    caller_ = *proof->attempt;
    next({});
    return {};
  }
  if (site_.kerberos) only_protocol_ = context.protocol();
  if (is_relayed_) {
    return forbidden("an agent's port serves only masters, who show a token",
                     "call a manager; `heddle yarn-conf` writes their addresses");
  }
  offload_([this, next,
            stranger = Stranger{.config = site_.config,
                                .kerberos = site_.kerberos,
                                .logins = site_.logins,
                                .peer = peer_,
                                .login = login_,
                                .context = context}]() -> BlockingPool::Report {
    return [this, next, known = identify_caller(stranger)] {
      if (known) {
        caller_ = known->caller;
        login_ = known->login;
      }
      next(known ? Step{} : fatal(header_, known.error()));
    };
  });
  return {};
}

Result<> IpcConnection::on_call(std::string_view method_header, std::string_view request,
                                const Next& next) {
  TRY(sasl_.check_token_holds());
  const auto method = TRY(parse_message<pb::RequestHeaderProto>(method_header));
  if (only_protocol_ && method.protocol() != *only_protocol_) {
    return forbidden("the connection was opened for another protocol", "open one for each");
  }
  const RpcReply reply = [header = header_, next](const RpcResult& result) {
    next({.output = answer_frame(header, result)});
  };
  const Result<> handled = handler_({.caller = *caller_,
                                     .login = login_,
                                     .protocol = method.protocol(),
                                     .method = method.method(),
                                     .request = request},
                                    reply);
  if (!handled) reply(to_thrown(handled.error()));
  return {};
}

}  // namespace heddle::yarn
