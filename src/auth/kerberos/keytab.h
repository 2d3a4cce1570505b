#pragma once

// What a keytab holds, and what the KDC makes of it. All of these block.

#include <cstdint>
#include <map>
#include <string>

#include "base/error.h"
#include "base/time.h"

namespace heddle {

// The newest version of each principal's key.
using KeyVersions = std::map<std::string, std::uint32_t>;

Result<> check_keytab_opens(const std::string& path);
Result<KeyVersions> list_keytab(const std::string& path);

// krb5.conf's default_realm, or nothing.
Result<std::string> configured_realm();

struct KdcAnswer {
  Duration clock_ahead{};         // By how much the KDC's clock is ahead of this machine's.
  std::uint32_t key_version = 0;  // Of the key with which it makes the principal's tickets.
};

// Logs in from the keytab. A KDC that is silent holds this up for about half a minute.
Result<KdcAnswer> ask_kdc(const std::string& keytab, const std::string& principal);

}  // namespace heddle
