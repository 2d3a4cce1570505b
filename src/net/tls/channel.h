#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "net/tls/certificates.h"

// NOLINTBEGIN(readability-identifier-naming)
struct bio_st;
struct ssl_ctx_st;
struct ssl_st;
// NOLINTEND(readability-identifier-naming)

namespace heddle::tls {

using Context = std::shared_ptr<ssl_ctx_st>;

Result<Context> server_context(const Identity& identity);
// For the connections that a server accepts from now on.
Result<> change_identity(const Context& server, const Identity& identity);
// Trusts the managers of this authority, and nobody else.
Result<Context> client_context(const std::string& authority);
// Takes any certificate, so what goes through must be safe with a stranger.
Result<Context> trustless_context();

// One end of a TLS 1.3 connection. It only turns bytes into bytes, so it never waits.
class Channel {
 public:
  static Result<Channel> accept(const Context& server);
  static Result<Channel> connect(const Context& client);

  // Takes what came over the wire, and adds to `plain` what that completes. The error is
  // kUnauthenticated if the other end is not to be trusted.
  Result<> receive(std::string_view wire, std::string& plain);
  [[nodiscard]] bool is_established() const;
  // Only once it is established.
  Result<> send(std::string_view plain);
  // Tells the other end that no more follows.
  void finish();
  // What is to go over the wire. Any call above may add to it.
  std::string take_output();

 private:
  static Result<Channel> make(const Context& context);

  std::shared_ptr<ssl_st> session_;
  bio_st* input_ = nullptr;  // The session owns these two.
  bio_st* output_ = nullptr;
  std::string sealed_;
};

}  // namespace heddle::tls
