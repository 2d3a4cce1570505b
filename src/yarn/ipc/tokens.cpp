#include "yarn/ipc/tokens.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <boost/endian/conversion.hpp>
#include <mutex>

#include "net/tls/openssl.h"
#include "os/identity.h"
#include "yarn/records/ids.h"

namespace heddle::yarn {
namespace {

constexpr const char* kContainerToken = "ContainerToken";

using tls::as_octets;
using tls::as_room;

// HMAC-SHA1, as Hadoop's own nodes would check it. Finding the algorithm takes longer than using
// it.
EVP_MAC_CTX* make_signer() {
  std::string digest = "SHA1";
  const std::array<OSSL_PARAM, 2> settings{
      OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0)};
  EVP_MAC* const algorithm = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
  ensure(algorithm != nullptr, "OpenSSL has HMAC");
  EVP_MAC_CTX* const signer = EVP_MAC_CTX_new(algorithm);
  ensure(signer != nullptr && EVP_MAC_CTX_set_params(signer, settings.data()) == 1,
         "OpenSSL has SHA-1");
  return signer;
}

std::string sign(const std::string& key, std::string_view identifier) {
  static std::mutex lock;
  static EVP_MAC_CTX* const signer = make_signer();
  const std::scoped_lock locked(lock);
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  std::size_t length = 0;
  ensure(EVP_MAC_init(signer, as_octets(key), key.size(), nullptr) == 1 &&
             EVP_MAC_update(signer, as_octets(identifier), identifier.size()) == 1 &&
             EVP_MAC_final(signer, as_room(digest), &length, digest.size()) == 1,
         "OpenSSL can make an HMAC");
  return digest;
}

std::string container_key(const Site& site) { return site.key + " container"; }

void write_token(const std::string& key, const google::protobuf::MessageLite& identity,
                 const char* kind, const std::string& service, pb::TokenProto& token) {
  identity.SerializeToString(token.mutable_identifier());
  token.set_password(sign(key, token.identifier()));
  token.set_kind(kind);
  token.set_service(service);
}

pb::TokenProto make_token(const std::string& key, const google::protobuf::MessageLite& identity,
                          const char* kind, const std::string& service) {
  pb::TokenProto token;
  write_token(key, identity, kind, service, token);
  return token;
}

}  // namespace

std::string password_for(const Site& site, std::string_view identifier) {
  return sign(site.key, identifier);
}

pb::TokenProto master_token(const Site& site, const pb::ApplicationAttemptIdProto& attempt) {
  pb::AMRMTokenIdentifierProto identity;
  *identity.mutable_attempt() = attempt;
  identity.set_key_id(1);
  return make_token(site.key, identity, kMasterTokenKind, "");
}

pb::TokenProto node_token(const Site& site, const pb::ApplicationAttemptIdProto& attempt,
                          const pb::NodeIdProto& node, const std::string& user) {
  return node_token(NodeKeys{.for_logins = site.key, .id = 1}, attempt, node, user);
}

pb::TokenProto node_token(const NodeKeys& keys, const pb::ApplicationAttemptIdProto& attempt,
                          const pb::NodeIdProto& node, const std::string& user) {
  pb::NMTokenIdentifierProto identity;
  *identity.mutable_attempt() = attempt;
  *identity.mutable_node() = node;
  identity.set_user(user);
  identity.set_key_id(keys.id);
  return make_token(keys.for_logins, identity, kNodeTokenKind, to_text(node));
}

std::string client_key(const Site& site, const pb::ApplicationAttemptIdProto& attempt) {
  return sign(site.key + " clients", to_text(attempt));
}

pb::TokenProto client_token(const Site& site, const pb::ApplicationAttemptIdProto& attempt,
                            const std::string& client) {
  pb::ClientToAMTokenIdentifierProto identity;
  *identity.mutable_attempt() = attempt;
  identity.set_client(client);
  return make_token(client_key(site, attempt), identity, "YARN_CLIENT_TOKEN", "");
}

void ContainerTokens::identify(const pb::ContainerProto& container, Time granted) {
  identity_.Clear();
  *identity_.mutable_container() = container.id();
  identity_.set_node_address(to_text(container.node()));
  identity_.set_user(job_.owner.name);
  *identity_.mutable_size() = container.size();
  *identity_.mutable_priority() = container.priority();
  identity_.set_expiry_ms((granted + job_.spec.master->start_limit).time_since_epoch().count());
}

void ContainerTokens::give(const Site& site, Time granted, pb::ContainerProto& container) {
  identify(container, granted);
  identity_.set_key_id(1);
  write_token(container_key(site), identity_, kContainerToken, identity_.node_address(),
              *container.mutable_token());
}

void ContainerTokens::give(const NodeSeal& seal, Role role, Time granted,
                           pb::ContainerProto& container) {
  identify(container, granted);
  identity_.set_key_id(seal.keys.id);
  identity_.set_manager_id(seal.registration);
  identity_.set_created_ms(granted.time_since_epoch().count());
  if (!submission_) submission_ = submission_of(job_);
  if (submission_->has_log_aggregation()) {
    identity_.set_log_aggregation(submission_->log_aggregation());
  }
  identity_.set_role(role);
  identity_.set_execution(pb::ExecutionTypeRequestProto::default_instance().type());
  identity_.set_version(container.version());
  identity_.set_request_id(container.request_id());
  write_token(seal.keys.for_containers, identity_, kContainerToken, identity_.node_address(),
              *container.mutable_token());
}

// The record's key names the machine, so one that held the name before knows nothing of these.
NodeKeys keys_of(const Site& site, const NodeRecord& node_manager) {
  const std::string seed =
      sign(site.key + " node managers", compose("{} {}", node_manager.spec.name, node_manager.key));
  return {.for_containers = sign(seed, "containers"),
          .for_logins = sign(seed, "logins"),
          .id = boost::endian::load_big_s32(as_octets(sign(seed, "id")))};
}

std::optional<pb::ContainerTokenIdentifierProto> verify_container_token(
    const Site& site, const pb::TokenProto& token) {
  pb::ContainerTokenIdentifierProto identity;
  if (!same_secret(token.password(), sign(container_key(site), token.identifier())) ||
      !identity.ParseFromString(token.identifier())) {
    return std::nullopt;
  }
  return identity;
}

std::string page_key_for(const Site& site, const std::string& node) {
  return to_hex(sign(site.key + " pages", node));
}

std::string page_pass(const std::string& page_key, const PageTarget& target) {
  std::string pass(sizeof target.port + sizeof target.uid, '\0');
  boost::endian::store_big_u16(as_room(pass), target.port);
  boost::endian::store_big_u32(as_room(pass) + sizeof target.port, target.uid);
  return pass + sign(page_key, pass);
}

std::optional<PageTarget> verify_page_pass(const std::string& page_key, std::string_view pass) {
  if (page_key.empty() || pass.size() != kPagePassBytes) return std::nullopt;
  const PageTarget target{
      .port = boost::endian::load_big_u16(as_octets(pass)),
      .uid = boost::endian::load_big_u32(as_octets(pass) + sizeof(std::uint16_t))};
  return same_secret(pass, page_pass(page_key, target)) ? std::optional(target) : std::nullopt;
}

}  // namespace heddle::yarn
