#include "yarn/ipc/rpc.h"

#include "base/text.h"

namespace heddle::yarn {

Thrown yarn_exception(std::string_view name, std::string message) {
  return {.java_class = "org.apache.hadoop.yarn.exceptions." + std::string(name),
          .message = std::move(message)};
}

// Never java.io.IOException, which clients retry as if the server were down.
Thrown to_thrown(const Error& error) {
  std::string message = describe(error);
  switch (error.code) {
    case ErrorCode::kNotFound: return yarn_exception("ApplicationNotFoundException", message);
    case ErrorCode::kForbidden:
      return {"org.apache.hadoop.security.AccessControlException", message};
    case ErrorCode::kUnauthenticated:
      return {"org.apache.hadoop.security.token.SecretManager$InvalidToken", message};
    case ErrorCode::kUnavailable: return {std::string(kRetriable), message};
    default: return yarn_exception("YarnException", message);
  }
}

Result<> reply_no_such_method(const RpcCall& call, const RpcReply& reply) {
  reply(Thrown{.java_class = std::string(kNoSuchMethod),
               .message = compose("heddle does not support the method {} of {}", quote(call.method),
                                  quote(call.protocol))});
  return {};
}

}  // namespace heddle::yarn
