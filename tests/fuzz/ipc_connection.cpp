// Frames, their headers and the SASL exchange. The input is frames that each follow a length byte.

#include "yarn/ipc/ipc_connection.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace heddle;
  const yarn::Site site{.key = "key"};
  const yarn::RpcHandler handler = [](const yarn::RpcCall& call, const yarn::RpcReply& reply) {
    ensure(std::holds_alternative<User>(call.caller), "no token can be guessed");
    return yarn::reply_no_such_method(call, reply);
  };
  yarn::IpcConnection ipc(site, handler, {.uid = 1});
  bool open = true;
  for (std::string_view rest(data, size); open && !rest.empty();) {
    const std::string_view frame = rest.substr(1, static_cast<unsigned char>(rest[0]));
    rest.remove_prefix(1 + frame.size());
    ipc.on_frame(frame, [&](const yarn::IpcConnection::Step& step) { open = !step.hang_up; });
  }
  return 0;
}
