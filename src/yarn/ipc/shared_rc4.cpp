#include "yarn/ipc/shared_rc4.h"

#include <dlfcn.h>
#include <openssl/evp.h>
#include <openssl/provider.h>

#include <string_view>

namespace heddle::yarn {
namespace {

thread_local bool is_sharing_rc4 = false;

EVP_CIPHER* fetch_from_openssl(OSSL_LIB_CTX* library, const char* name, const char* properties) {
  static const auto kFetch =
      reinterpret_cast<decltype(EVP_CIPHER_fetch)*>(::dlsym(RTLD_NEXT, "EVP_CIPHER_fetch"));
  return kFetch(library, name, properties);
}

// It has a library context of its own, so that TLS gets none of the legacy ciphers.
EVP_CIPHER* refer_to_rc4() {
  static OSSL_LIB_CTX* const kLibrary = OSSL_LIB_CTX_new();
  static EVP_CIPHER* const kRc4 = OSSL_PROVIDER_load(kLibrary, "legacy") == nullptr
                                      ? nullptr
                                      : fetch_from_openssl(kLibrary, "RC4", nullptr);
  if (kRc4 != nullptr) EVP_CIPHER_up_ref(kRc4);
  return kRc4;
}

}  // namespace

SharedRc4::SharedRc4() { is_sharing_rc4 = true; }
SharedRc4::~SharedRc4() { is_sharing_rc4 = false; }

}  // namespace heddle::yarn

// The program's definition comes before OpenSSL's, for every library that is loaded.
extern "C" [[gnu::visibility("default")]] EVP_CIPHER* EVP_CIPHER_fetch(OSSL_LIB_CTX* ctx,
                                                                       const char* algorithm,
                                                                       const char* properties) {
  namespace yarn = heddle::yarn;
  return yarn::is_sharing_rc4 && std::string_view(algorithm) == "RC4"
             ? yarn::refer_to_rc4()
             : yarn::fetch_from_openssl(ctx, algorithm, properties);
}
