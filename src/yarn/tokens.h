#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/error.h"
#include "yarn/proto/records.pb.h"
#include "yarn/site.h"

namespace heddle::yarn {

// A token's password is an HMAC of its identifier, so tokens need no storage and survive a restart.
// Master and node tokens both begin with the attempt, and either one stands for that attempt.
Result<> check_signing_library();
std::string password_for(const Site& site, std::string_view identifier);

pb::Token master_token(const Site& site, const pb::AttemptId& attempt);
pb::Token node_token(const Site& site, const pb::AttemptId& attempt, const std::string& user);
// Signed with another key: its holder may start that container, and log in nowhere.
pb::Token container_token(const Site& site, const pb::ContainerIdentity& identity);
std::optional<pb::ContainerIdentity> verify_container_token(const Site& site,
                                                            const pb::Token& token);

std::optional<std::string> from_base64(std::string_view text);
std::string to_base64(std::string_view bytes);

}  // namespace heddle::yarn
