#pragma once

// A client that logs in by token, joined to the server's end of a connection with no socket.

#include "yarn/ipc/frames.h"
#include "yarn/ipc/ipc_connection.h"
#include "yarn/records/parse_message.h"

namespace heddle::testing {

class TokenClient {
 public:
  explicit TokenClient(yarn::IpcConnection& server) : server_(server) {}

  static std::string header(std::int32_t call_id) {
    yarn::pb::RpcRequestHeaderProto header;
    header.set_call_id(call_id);
    return header.SerializeAsString();
  }
  static std::string context(const std::string& protocol = "") {
    yarn::pb::IpcConnectionContextProto context;
    context.set_protocol(protocol);
    return yarn::make_frame({header(yarn::kContextCall), context.SerializeAsString()});
  }
  static std::string call(std::string_view request) {
    return yarn::make_frame({header(0), "", request});
  }

  // `meddle` may change the server's challenge on its way.
  Result<> log_in(const yarn::pb::TokenProto& token, RpcProtection level,
                  const std::function<void(std::string&)>& meddle = nullptr) {
    yarn::pb::RpcSaslProto message;
    message.set_state(yarn::pb::RpcSaslProto::NEGOTIATE);
    *message.add_offers() = TRY(exchange(message)).offers(0);
    if (meddle) meddle(*message.mutable_offers(0)->mutable_challenge());
    auto proof = TRY(yarn::TokenProof::begin(token, message.offers(0), {level}));
    message.set_state(yarn::pb::RpcSaslProto::INITIATE);
    message.set_token(proof.response());
    const std::string server_proof = TRY(exchange(message)).token();
    layer = TRY(proof.check_server(server_proof));
    if (layer) stream_.emplace(layer, header(yarn::kSaslCall));
    return {};
  }

  // Frames for the wire.
  std::string wrap(const std::string& bytes) {
    return stream_ ? stream_->wrap(bytes).value() : bytes;
  }

  // Sends frames as they are, and gives the bodies of the answers, or the first error among them.
  Result<std::vector<std::string>> send(std::string_view wire) {
    heard.clear();
    const auto next = [&](yarn::IpcConnection::Step step) {
      server_.protect(step);
      heard += step.output;
      is_open = !step.hang_up;
    };
    for (const std::string& frame : frames_in(wire)) {
      if (is_open) server_.on_frame(frame, next);
      while (is_open && server_.has_unwrapped_frame()) server_.on_unwrapped_frame(next);
    }
    std::vector<std::string> bodies;
    for (const std::string& frame : frames_in(heard)) {
      if (!stream_) {
        bodies.push_back(TRY(body_of(frame)));
        continue;
      }
      TRY(stream_->take_in(frame));
      while (stream_->has_frame()) bodies.push_back(TRY(body_of(stream_->take_frame())));
    }
    return bodies;
  }

  std::shared_ptr<yarn::SecurityLayer> layer;
  std::string heard;  // On the wire, during the last send().
  bool is_open = true;

 private:
  static std::vector<std::string> frames_in(std::string_view wire) {
    std::vector<std::string> frames;
    while (wire.size() >= yarn::kLengthBytes) {
      frames.emplace_back(wire.substr(yarn::kLengthBytes, yarn::length_in(wire)));
      wire.remove_prefix(yarn::kLengthBytes + frames.back().size());
    }
    return frames;
  }

  static Result<std::string> body_of(std::string_view frame) {
    const std::vector<std::string_view> messages = TRY(yarn::split_frame(frame));
    if (messages.size() == 2) return std::string(messages[1]);
    const auto header = TRY(yarn::parse_message<yarn::pb::RpcResponseHeaderProto>(messages[0]));
    return fail({.cause = header.message()});
  }

  Result<yarn::pb::RpcSaslProto> exchange(const yarn::pb::RpcSaslProto& message) {
    const std::vector<std::string> answers =
        TRY(send(yarn::make_frame({header(yarn::kSaslCall), message.SerializeAsString()})));
    return yarn::parse_message<yarn::pb::RpcSaslProto>(answers.at(0));
  }

  yarn::IpcConnection& server_;
  std::optional<yarn::WrappedStream> stream_;
};

}  // namespace heddle::testing
