#include "yarn/localize/hdfs_tokens.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "os/host_names.h"
#include "yarn/node/resource_facts.h"
#include "yarn/records/credentials.h"
#include "yarn/records/hdfs_schemes.h"

namespace heddle::yarn {

std::string hdfs_token_for(const pb::CredentialsProto& credentials, const pb::URLProto& url) {
  const HdfsScheme* const scheme = find_hdfs_scheme(scheme_of(url));
  if (scheme == nullptr) return "";
  std::vector<const pb::TokenProto*> tokens;
  for (const pb::CredentialsKVProto& entry : credentials.tokens()) {
    if (entry.token().kind() == scheme->token_kind) tokens.push_back(&entry.token());
  }
  const auto of_service = [&](const std::string& service) -> std::string {
    const auto found = std::ranges::find(tokens, service, &pb::TokenProto::service);
    return found == tokens.end() ? "" : token_text(**found);
  };
  const int port = url.port() > 0 ? url.port() : scheme->usual_port;
  std::string token = of_service(compose("ha-{}:{}", scheme->name, url.host()));
  if (token.empty()) token = of_service(compose("{}:{}", to_lower(url.host()), port));
  if (!token.empty() || tokens.empty()) return token;
  // By default Hadoop names a service by its IP address.
  for (const std::string& address : addresses_of(url.host())) {
    if (token.empty()) token = of_service(compose("{}:{}", address, port));
  }
  return token;
}

}  // namespace heddle::yarn
