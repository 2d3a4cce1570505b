#pragma once

// How callers prove who they are with Kerberos. The names and the defaults are Hadoop's.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"
#include "base/time.h"
#include "base/user.h"

namespace heddle {

// What SASL does for the bytes after a login, as hadoop.rpc.protection names it.
enum class RpcProtection : std::uint8_t { kAuthentication, kIntegrity, kPrivacy };
NAMES_OF(RpcProtection, "authentication", "integrity", "privacy");

// The protocols that hadoop-policy.xml has an ACL for.
enum class RpcService : std::uint8_t { kClient, kAdmin, kMaster, kContainer, kTracker };
NAMES_OF(RpcService, "client", "admin", "master", "container", "tracker");

struct ServiceAcl {
  Acl allowed{.users = {"*"}};
  Acl blocked;

  bool operator==(const ServiceAcl&) const = default;
};

// In a principal, _HOST stands for the canonical name of the machine that has it.
struct KerberosSettings {
  std::string principal;  // The manager's, for RPC and as the renewer of tokens.
  std::string keytab;
  std::string http_keytab;  // With the HTTP/ principals of SPNEGO. Default: `keytab`.
  std::optional<std::string> node_manager_principal;  // Without it, no NodeManager may join.
  std::vector<RpcProtection> protection{RpcProtection::kAuthentication};  // The preferred first.
  std::vector<std::string> auth_to_local{"DEFAULT"};                      // A rule each.
  std::map<RpcService, ServiceAcl> service_acls;
  Duration token_renew_interval = std::chrono::days(1);  // Of the manager's delegation tokens.
  Duration token_max_lifetime = std::chrono::days(7);
  // Servers at which applications' tokens may be renewed, besides those in Hadoop's settings.
  std::vector<std::string> token_services;
  Duration token_keep_time = std::chrono::minutes(10);  // After an application's end, for its logs.

  bool operator==(const KerberosSettings&) const = default;
};

}  // namespace heddle
