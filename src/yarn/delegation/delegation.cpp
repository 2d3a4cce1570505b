#include "yarn/delegation/delegation.h"

#include "yarn/records/credentials.h"

namespace heddle::yarn {

Delegation::Delegation(EventLoop& loop, const Cluster& cluster, DelegationTokens tokens,
                       RenewerProcess::Setup setup)
    : tokens_(std::move(tokens)),
      process_(loop, std::move(setup)),
      renewer_(loop, cluster.manager, tokens_, std::bind_front(&RenewerProcess::ask, &process_),
               cluster.site.kerberos->token_keep_time) {}

Result<std::unique_ptr<Delegation>> Delegation::open(EventLoop& loop, const Cluster& cluster,
                                                     const std::string& folder) {
  const Site& site = cluster.site;
  RenewerProcess::Setup setup{.folder = folder,
                              .hadoop_command = site.config.hadoop_command,
                              .principal = site.principal.text(),
                              .keytab = site.kerberos->keytab,
                              .services = site.kerberos->token_services};
  DelegationTokens tokens = TRY(DelegationTokens::open(cluster.manager.store(), *site.kerberos));
  std::unique_ptr<Delegation> delegation(
      new Delegation(loop, cluster, std::move(tokens), std::move(setup)));
  TRY(delegation->renewer_.restore());
  return delegation;
}

UserTokenKind Delegation::token_kind() const {
  const auto recognises = [](std::string_view identifier) {
    return parse_delegation_identifier(identifier).has_value();
  };
  const auto find = [this](std::string_view identifier) -> Result<UserToken> {
    const DelegationTokens::Record token = TRY(tokens_.find(identifier, wall_time()));
    return UserToken{.password = token.password, .name = token.user, .real_name = token.proxy};
  };
  return {.name = std::string(kDelegationKind), .recognises = recognises, .find = find};
}

Result<User> Delegation::holder_of(UserDirectory& users, const std::string& text) const {
  const auto token = tokens_.check(parse_token_text(text).value_or(pb::TokenProto()), wall_time());
  // At a 401, a client would go on to show its ticket, and be refused again.
  if (!token) return forbidden(token.error().cause, token.error().remedy);
  User user = TRY(users.find(token->user));
  user.proxy = token->proxy;
  return user;
}

}  // namespace heddle::yarn
