#pragma once

// For sources that call OpenSSL themselves.

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle::tls {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// The reason for the latest failure. It empties OpenSSL's queue, which others in this thread read.
std::string take_failure();
Result<> require(bool succeeded, std::string_view action);

Result<Owned<EVP_PKEY>> parse_key(const std::string& pem);
Result<Owned<EVP_PKEY>> parse_public_key(const std::string& pem);
Result<Owned<X509>> parse_certificate(const std::string& pem);
Result<std::string> key_text(const EVP_PKEY* key);
Result<std::string> public_key_text(const EVP_PKEY* key);
Result<std::string> certificate_text(const X509* certificate);

// Takes all that a memory BIO holds.
std::string drain(BIO* memory);

inline const unsigned char* as_octets(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
inline unsigned char* as_room(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

}  // namespace heddle::tls
