#include "agent_link/agent_end/membership.h"

#include <algorithm>

#include "base/text.h"
#include "codec/record.h"
#include "net/tls/certificates.h"
#include "os/files.h"

namespace heddle::agent_link {

void describe_record(auto visit, record::Of<Membership> auto& membership) {
  VISIT_MEMBERS(membership, key, authority, certificate, managers, former_authorities,
                retired_authorities);
}

bool Membership::knows(const std::string& one) const {
  return one == authority || std::ranges::count(former_authorities, one) > 0 ||
         std::ranges::count(retired_authorities, one) > 0;
}

std::string Membership::trusted() const { return authority + join(former_authorities, ""); }

bool Membership::trust(const std::vector<std::string>& authorities) {
  if (authorities.empty() || join(authorities, "") == trusted()) return false;
  former_authorities.push_back(authority);
  for (const std::string& one : former_authorities) {
    if (std::ranges::count(authorities, one) == 0) retired_authorities.push_back(one);
  }
  authority = authorities.front();
  former_authorities.assign(authorities.begin() + 1, authorities.end());
  return true;
}

Result<Membership> load_membership(const std::string& path) {
  if (!exists(path)) {
    // Saved before the manager hears of it, so that a crash cannot leave the name with a lost key.
    Membership fresh{.key = TRY(tls::make_key())};
    TRY(save_membership(path, fresh));
    return fresh;
  }
  Result<Membership> kept = record::read<Membership>(TRY(read_file(path)));
  if (!kept) {
    kept.error().place = printable(path);
    kept.error().remedy = "remove the file, and join again with --token";
  }
  return kept;
}

Result<> save_membership(const std::string& path, const Membership& membership) {
  return replace_file(path, record::write(membership) + "\n");
}

}  // namespace heddle::agent_link
