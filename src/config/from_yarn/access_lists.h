#pragma once

#include <cstdint>
#include <string_view>

#include "config/from_yarn/plan.h"

namespace heddle::importer {

// "users groups", as Hadoop splits it. Everybody comes out as the user "*".
Acl parse_acl(std::string_view text, const Setting& from, Report& report);
bool is_everybody(const Acl& acl);

enum class Checking : std::uint8_t { kOn, kOff, kUnknown };

// YARN grants a right that the queue or any ancestor grants; a submit_acl replaces its parent's.
void translate_acls(Plan& plan, Checking checking);

}  // namespace heddle::importer
