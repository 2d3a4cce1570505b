#include "agent_link/agent_end/membership.h"

#include "codec/record.h"
#include "net/tls/certificates.h"
#include "os/files.h"

namespace heddle::agent_link {

void describe_record(auto visit, record::Of<Membership> auto& membership) {
  VISIT_MEMBERS(membership, key, authority, certificate, managers);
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
