#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/job.h"
#include "yarn/proto/calls.pb.h"
#include "yarn/records/site.h"

namespace heddle::yarn {

constexpr const char* kMasterTokenKind = "YARN_AM_RM_TOKEN";
constexpr const char* kNodeTokenKind = "NMToken";

// A token's password is an HMAC of its identifier, so tokens need no storage and survive a restart.
// Master and node tokens both begin with the attempt, and either one stands for that attempt.
std::string password_for(const Site& site, std::string_view identifier);

pb::TokenProto master_token(const Site& site, const pb::ApplicationAttemptIdProto& attempt);
pb::TokenProto node_token(const Site& site, const pb::ApplicationAttemptIdProto& attempt,
                          const pb::NodeIdProto& node, const std::string& user);
std::optional<pb::ContainerTokenIdentifierProto> verify_container_token(
    const Site& site, const pb::TokenProto& token);

// With Kerberos, a master takes only clients who show such a token, and checks it with this key.
std::string client_key(const Site& site, const pb::ApplicationAttemptIdProto& attempt);
pb::TokenProto client_token(const Site& site, const pb::ApplicationAttemptIdProto& attempt,
                            const std::string& client);

// A NodeManager checks tokens itself, so it is given keys. They are its own: they sign nothing that
// the manager or any other node would take.
struct NodeKeys {
  std::string for_containers;
  std::string for_logins;
  std::int32_t id = 0;  // It takes new keys only if this differs.
};
NodeKeys keys_of(const Site& site, const NodeRecord& node_manager);
pb::TokenProto node_token(const NodeKeys& keys, const pb::ApplicationAttemptIdProto& attempt,
                          const pb::NodeIdProto& node, const std::string& user);

// What a NodeManager checks before it starts a container.
struct NodeSeal {
  NodeKeys keys;
  // Its "RM identifier". Each registration has another, which voids the tokens from before it.
  std::int64_t registration = 0;
};

// Gives one job's containers their tokens. The holder of one may start that container, and log in
// nowhere. Each container must have all its other fields.
class ContainerTokens {
 public:
  enum Role : std::uint8_t { kMaster = 1, kWorker = 2 };

  explicit ContainerTokens(const Job& job) : job_(job) {}

  // For an agent, and for a NodeManager.
  void give(const Site& site, Time granted, pb::ContainerProto& container);
  void give(const NodeSeal& seal, Role role, Time granted, pb::ContainerProto& container);

 private:
  void identify(const pb::ContainerProto& container, Time granted);

  const Job& job_;
  std::optional<pb::ApplicationSubmissionContextProto> submission_;
  pb::ContainerTokenIdentifierProto identity_;  // Kept for its memory.
};

// The proxy reaches a master's pages through the port of its node's agent. It sends this greeting
// and a pass, and gets one of these two bytes before its HTTP request is passed on.
constexpr std::string_view kPageGreeting = "webpage";
// With this one, the proxy only asks whether it may go to the port itself, at the address by which
// it has reached the agent. After kPageOpen, that address follows, and the agent hangs up.
constexpr std::string_view kPortGreeting = "webport";
constexpr std::size_t kPagePassBytes = 26;
constexpr char kPageOpen = '+';
constexpr char kPageRefused = '-';

// A port of the node, and who must be the one to listen there.
struct PageTarget {
  std::uint16_t port = 0;
  std::uint32_t uid = 0;
};

// What the leader gives a node's agent, to know its proxy by. Each node has its own, so an agent
// can make no pass for another.
std::string page_key_for(const Site& site, const std::string& node);
std::string page_pass(const std::string& page_key, const PageTarget& target);
std::optional<PageTarget> verify_page_pass(const std::string& page_key, std::string_view pass);

}  // namespace heddle::yarn
