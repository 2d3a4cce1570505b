#include "auth/kerberos/kerberos.h"

#include <algorithm>

#include "auth/kerberos/keytab.h"
#include "base/text.h"
#include "os/host_names.h"

namespace heddle {
namespace {

// What _HOST may stand for. Clients put in the name by which they reach the manager.
std::vector<std::string> own_host_names(const ManagerConfig& manager) {
  std::vector<std::string> names;
  const std::string address = manager.address.value_or(manager.listen);
  if (!parse_subnet(address)) names.push_back(address);
  if (is_loopback(address)) names.emplace_back("localhost");
  names.push_back(full_host_name());
  return names;
}

Result<Principal> find_own_principal(const DaemonConfig& config, const std::string& realm) {
  const KerberosSettings& settings = *config.kerberos;
  Principal written = TRY(parse_principal(settings.principal));
  if (written.realm.empty()) written.realm = realm;
  const KeyVersions keys = TRY(list_keytab(settings.keytab));
  const std::vector<std::string> hosts = own_host_names(config.manager);
  for (const std::string& host : hosts) {
    if (keys.contains(written.on_host(host).text())) return written.on_host(host);
  }
  std::vector<std::string> held;
  for (const auto& [name, version] : keys) held.push_back(quote(name));
  return fail({.place = printable(settings.keytab),
               .cause = compose("the keytab has no key for {}, but {}",
                                quote(written.on_host(hosts.front()).text()),
                                held.empty() ? "is empty" : "for " + join(held, ", ")),
               .remedy = "mend principal under [kerberos], or export the key with kadmin's ktadd"});
}

// DEFAULT's realm, which is the principal's if krb5.conf names none.
Result<std::string> home_realm(const KerberosSettings& settings) {
  const std::string realm = TRY(configured_realm());
  return realm.empty() ? TRY(parse_principal(settings.principal)).realm : realm;
}

}  // namespace

Result<Kerberos> Kerberos::for_manager(const DaemonConfig& config,
                                       const std::string& state_folder) {
  const KerberosSettings& settings = *config.kerberos;
  const std::string realm = TRY(home_realm(settings));
  const Principal principal = TRY(find_own_principal(config, realm));
  const std::string replays = state_folder.empty() ? "" : state_folder + "/kerberos.replays";
  return Kerberos{
      .principal = principal,
      .rpc = {.keytab = settings.keytab, .principal = principal.text(), .replay_cache = replays},
      .http = {.keytab = settings.http_keytab, .replay_cache = replays},
      .rules = TRY(NameRules::parse(settings.auth_to_local, realm))};
}

}  // namespace heddle
