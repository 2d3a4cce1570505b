#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace heddle {

enum class KerberosEnd : std::uint8_t { kAcceptor, kInitiator };

// The cause and the remedy for what MIT's libraries said. It goes by their words, since SPNEGO
// renumbers their codes.
Error kerberos_fault(KerberosEnd end, std::string_view message);

}  // namespace heddle
