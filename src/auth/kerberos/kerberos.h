#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "auth/kerberos/gss.h"
#include "auth/principals/name_rules.h"
#include "auth/principals/principal.h"
#include "base/error.h"
#include "config/daemon_config.h"

namespace heddle {

// A manager's [kerberos], ready for use. Copies are cheap, and any thread may use one.
struct Kerberos {
  Principal principal;  // With its host and its realm.
  GssAcceptor rpc;
  GssAcceptor http;
  NameRules rules;

  // It reads files and asks DNS, but no KDC. The config must have [kerberos].
  // Refuses a keytab that lacks the principal. Without a state folder, the replay cache is MIT's.
  static Result<Kerberos> for_manager(const DaemonConfig& config, const std::string& state_folder);
};

}  // namespace heddle
