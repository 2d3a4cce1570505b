#include "net/tls/channel.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

#include "net/tls/openssl.h"

namespace heddle::tls {
namespace {

Result<Context> make_context(const SSL_METHOD* method) {
  Context context(SSL_CTX_new(method), SSL_CTX_free);
  TRY(require(context && SSL_CTX_set_min_proto_version(context.get(), TLS1_3_VERSION) == 1,
              "set up TLS"));
  // A client chooses the key exchange, so only cheap ones are on offer.
  std::string groups = "X25519:P-256";
  TRY(require(SSL_CTX_ctrl(context.get(), SSL_CTRL_SET_GROUPS_LIST, 0, groups.data()) == 1,
              "set up TLS"));
  // An idle connection then holds no buffers.
  SSL_CTX_ctrl(context.get(), SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS, nullptr);
  return context;
}

Error failure_of(const SSL* session) {
  const std::string reason = take_failure();
  const auto verdict = SSL_get_verify_result(session);
  if (verdict == X509_V_OK) {
    return {.code = ErrorCode::kUnavailable, .cause = "TLS failed: " + reason};
  }
  return {.code = ErrorCode::kUnauthenticated, .cause = X509_verify_cert_error_string(verdict)};
}

}  // namespace

Result<Context> server_context(const Identity& identity) {
  Context context = TRY(make_context(TLS_server_method()));
  TRY(require(SSL_CTX_set_num_tickets(context.get(), 0) == 1, "set up TLS"));
  TRY(change_identity(context, identity));
  return context;
}

Result<> change_identity(const Context& server, const Identity& identity) {
  constexpr std::string_view kAction = "serve with this certificate and key";
  constexpr std::string_view kPemStart = "-----BEGIN ";
  const std::string& chain = identity.certificate;
  const auto key = TRY(parse_key(identity.key));
  const auto own = TRY(parse_certificate(chain));
  TRY(require(SSL_CTX_use_cert_and_key(server.get(), own.get(), key.get(), nullptr, 1) == 1,
              kAction));
  for (std::size_t at = chain.find(kPemStart, 1); at != std::string::npos;
       at = chain.find(kPemStart, at + 1)) {
    const auto next = TRY(parse_certificate(chain.substr(at)));
    TRY(require(SSL_CTX_ctrl(server.get(), SSL_CTRL_CHAIN_CERT, 1, next.get()) == 1, kAction));
  }
  return {};
}

Result<Context> client_context(const std::string& authority) {
  const auto certificate = TRY(parse_certificate(authority));
  Context context = TRY(make_context(TLS_client_method()));
  X509_VERIFY_PARAM* const checks = SSL_CTX_get0_param(context.get());
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  TRY(require(
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), certificate.get()) == 1 &&
          X509_VERIFY_PARAM_set1_host(checks, kManagerName.data(), kManagerName.size()) == 1,
      "trust the cluster's authority"));
  return context;
}

Result<Context> trustless_context() { return make_context(TLS_client_method()); }

Result<Channel> Channel::make(const Context& context) {
  Channel channel;
  channel.session_.reset(SSL_new(context.get()), SSL_free);
  TRY(require(channel.session_ != nullptr, "start a connection"));
  channel.input_ = BIO_new(BIO_s_mem());
  channel.output_ = BIO_new(BIO_s_mem());
  SSL_set_bio(channel.session_.get(), channel.input_, channel.output_);
  TRY(require(channel.input_ != nullptr && channel.output_ != nullptr, "start a connection"));
  return channel;
}

Result<Channel> Channel::accept(const Context& server) {
  Channel channel = TRY(make(server));
  SSL_set_accept_state(channel.session_.get());
  return channel;
}

Result<Channel> Channel::connect(const Context& client) {
  Channel channel = TRY(make(client));
  SSL_set_connect_state(channel.session_.get());
  std::string nothing;
  TRY(channel.receive("", nothing));  // Makes the greeting.
  return channel;
}

Result<> Channel::receive(std::string_view wire, std::string& plain) {
  ERR_clear_error();
  const int size = static_cast<int>(wire.size());
  TRY(require(size == 0 || BIO_write(input_, wire.data(), size) == size, "take input"));
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record{};
  while (true) {
    const int length = SSL_read(session_.get(), record.data(), int{record.size()});
    if (length > 0) {
      plain.append(record.data(), static_cast<std::size_t>(length));
      continue;
    }
    const int reason = SSL_get_error(session_.get(), length);
    if (reason == SSL_ERROR_WANT_READ) return {};
    if (reason != SSL_ERROR_ZERO_RETURN) return fail(failure_of(session_.get()));
    // The other end has finished. Whatever it sends after that must not pile up.
    drain(input_);
    return {};
  }
}

bool Channel::is_established() const { return SSL_is_init_finished(session_.get()) == 1; }

Result<> Channel::send(std::string_view plain) {
  // A record at a time, since a memory BIO never shrinks.
  while (!plain.empty()) {
    const std::string_view record = plain.substr(0, SSL3_RT_MAX_PLAIN_LENGTH);
    if (SSL_write(session_.get(), record.data(), static_cast<int>(record.size())) <= 0) {
      return fail(failure_of(session_.get()));
    }
    sealed_ += drain(output_);
    plain.remove_prefix(record.size());
  }
  return {};
}

void Channel::finish() {
  SSL_shutdown(session_.get());
  ERR_clear_error();
}

std::string Channel::take_output() { return std::exchange(sealed_, {}) + drain(output_); }

}  // namespace heddle::tls
