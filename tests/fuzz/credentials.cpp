#include "yarn/records/credentials.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace heddle;
  if (const auto credentials = yarn::parse_credentials({data, size})) {
    const std::string file = yarn::write_credentials(*credentials);
    ensure(yarn::write_credentials(yarn::parse_credentials(file).value()) == file, "it reads back");
  }
  return 0;
}
