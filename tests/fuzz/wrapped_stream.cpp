// What follows a login with integrity or privacy. The input is pieces that each follow a byte: its
// low 7 bits are the length, and the high one says whether the piece is wrapped, or sent as a
// frame.

#include "../yarn/ipc/token_client.h"
#include "yarn/ipc/tokens.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace heddle;
  const RpcProtection level = size % 16 == 0 ? RpcProtection::kPrivacy : RpcProtection::kIntegrity;
  const yarn::Site site{.key = "key", .kerberos = KerberosSettings{.protection = {level}}};
  bool has_sent_bare_frame = false;
  const yarn::RpcHandler handler = [&](const yarn::RpcCall& call, const yarn::RpcReply& reply) {
    ensure(!has_sent_bare_frame, "nothing is heard after a frame that was not wrapped");
    ensure(std::holds_alternative<yarn::pb::ApplicationAttemptIdProto>(call.caller),
           "a master stays one");
    return yarn::reply_no_such_method(call, reply);
  };
  yarn::IpcConnection server(site, handler, {.uid = 1});
  testing::TokenClient client(server);
  ensure(client.log_in(yarn::master_token(site, {}), level).has_value(), "the token holds");
  for (std::string_view rest(data, size); client.is_open && !rest.empty();) {
    const auto mark = static_cast<unsigned char>(rest[0]);
    const std::string piece(rest.substr(1, mark % 128U));
    rest.remove_prefix(1 + piece.size());
    has_sent_bare_frame = mark >= 128;
    const std::string length{'\0', '\0', '\0', static_cast<char>(piece.size())};
    std::ignore = client.send(has_sent_bare_frame ? length + piece : client.wrap(piece));
    ensure(!has_sent_bare_frame || !client.is_open, "a bare frame ends the connection");
  }
  return 0;
}
