#include "net/tls/openssl.h"

#include <openssl/pem.h>

#include "base/text.h"

namespace heddle::tls {
namespace {

// Without it, OpenSSL would ask at the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

template <class T, class Read>
Result<Owned<T>> parse_pem(const std::string& pem, std::string_view what, Read* read,
                           void (*release)(T*)) {
  const Owned<BIO> source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_vfree);
  Owned<T> parsed(read(source.get(), nullptr, no_password, nullptr), release);
  if (parsed) return parsed;
  return fail({.cause = compose("this is not a {} in PEM form: {}", what, take_failure())});
}

template <class Write>
Result<std::string> write_pem(const Write& write) {
  const Owned<BIO> sink(BIO_new(BIO_s_mem()), BIO_vfree);
  TRY(require(sink && write(sink.get()) == 1, "write PEM"));
  return drain(sink.get());
}

}  // namespace

std::string take_failure() {
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason == nullptr ? "no reason given" : reason;
}

Result<> require(bool succeeded, std::string_view action) {
  if (succeeded) return {};
  return fail({.code = ErrorCode::kSystem,
               .place = "OpenSSL",
               .cause = compose("cannot {}: {}", action, take_failure())});
}

Result<Owned<EVP_PKEY>> parse_key(const std::string& pem) {
  return parse_pem(pem, "private key", PEM_read_bio_PrivateKey, EVP_PKEY_free);
}

Result<Owned<EVP_PKEY>> parse_public_key(const std::string& pem) {
  return parse_pem(pem, "public key", PEM_read_bio_PUBKEY, EVP_PKEY_free);
}

Result<Owned<X509>> parse_certificate(const std::string& pem) {
  return parse_pem(pem, "certificate", PEM_read_bio_X509, X509_free);
}

Result<std::string> key_text(const EVP_PKEY* key) {
  return write_pem([&](BIO* sink) {
    return PEM_write_bio_PrivateKey(sink, key, nullptr, nullptr, 0, nullptr, nullptr);
  });
}

Result<std::string> public_key_text(const EVP_PKEY* key) {
  return write_pem([&](BIO* sink) { return PEM_write_bio_PUBKEY(sink, key); });
}

Result<std::string> certificate_text(const X509* certificate) {
  return write_pem([&](BIO* sink) { return PEM_write_bio_X509(sink, certificate); });
}

std::string drain(BIO* memory) {
  std::string bytes(BIO_ctrl_pending(memory), '\0');
  if (!bytes.empty()) BIO_read(memory, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

}  // namespace heddle::tls
