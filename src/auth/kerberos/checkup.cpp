#include "auth/kerberos/checkup.h"

#include <sys/stat.h>

#include "auth/kerberos/kerberos.h"
#include "auth/kerberos/keytab.h"
#include "base/text.h"
#include "os/blocking_pool.h"
#include "os/files.h"

namespace heddle {
namespace {

constexpr Duration kKdcPatience = std::chrono::seconds(5);
// Kerberos allows five minutes between any two machines.
constexpr Duration kWorryingSkew = std::chrono::minutes(2);

KerberosFinding finding_of(std::string name, const Result<std::string>& outcome) {
  return {.name = std::move(name),
          .is_good = outcome.has_value(),
          .detail = outcome ? *outcome : describe(outcome.error())};
}

Result<std::string> check_keytab_file(const std::string& path) {
  TRY(list_keytab(path));
  struct stat facts{};
  if (::stat(path.c_str(), &facts) != 0) return fail(system_error(path, "look at the keytab"));
  // Sites share the keytab of HTTP/ among Hadoop's services by a group.
  if ((facts.st_mode & (S_IRWXO | S_IWGRP)) != 0) {
    return invalid(compose("{} has the mode {:04o}, so others could pass for any user here",
                           printable(path), facts.st_mode & 07777U),
                   "run chmod 0400 on it, and export a new key");
  }
  return compose("{} is readable, and private to uid {}{}", printable(path), facts.st_uid,
                 (facts.st_mode & S_IRGRP) == 0 ? "" : compose(" and gid {}", facts.st_gid));
}

Result<std::vector<std::string>> http_principals(const std::string& keytab) {
  std::vector<std::string> names;
  for (const auto& [name, version] : TRY(list_keytab(keytab))) {
    if (name.starts_with("HTTP/")) names.push_back(name);
  }
  if (!names.empty()) return names;
  return invalid(
      printable(keytab) + " has no HTTP/ principal, so no ticket works over HTTP",
      "add HTTP/HOST for each name of this manager, or set http_keytab under [kerberos]");
}

Result<KdcAnswer> ask_kdc_briefly(const std::string& keytab, const std::string& principal) {
  Result<KdcAnswer> answer =
      unavailable(compose("no KDC has answered in {} s", to_seconds(kKdcPatience)),
                  "check that it runs, and its address in krb5.conf");
  EventLoop loop;
  BlockingPool pool(loop);
  pool.start("kdc", [&answer, keytab, principal]() -> BlockingPool::Report {
    return [&answer, got = ask_kdc(keytab, principal)] { answer = got; };
  });
  pool.wait(kKdcPatience);
  return answer;
}

Result<std::string> check_key_version(const std::string& keytab, const std::string& principal,
                                      const Result<KdcAnswer>& answer) {
  if (!answer) return fail(answer.error());
  const std::uint32_t held = TRY(list_keytab(keytab))[principal];
  if (held == answer->key_version) return compose("{} has version {}", printable(principal), held);
  return invalid(compose("the keytab has version {} of the key of {}, but the KDC uses {}", held,
                         quote(principal), answer->key_version),
                 "export the present key with kadmin's ktadd");
}

Result<std::string> check_clock(Duration ahead) {
  std::string how =
      compose("the KDC's clock is {} s {} this one", to_seconds(std::chrono::abs(ahead)),
              ahead < Duration::zero() ? "behind" : "ahead of");
  if (std::chrono::abs(ahead) < kWorryingSkew) return how;
  return invalid(how, "set both by NTP");
}

Result<std::string> check_own_name(const Kerberos& kerberos) {
  // It renews tokens under that name.
  const std::string user = TRY(kerberos.rules.user_of(kerberos.principal.text()));
  return compose("{} is the user {}", printable(kerberos.principal.text()), printable(user));
}

}  // namespace

std::vector<KerberosFinding> check_kerberos(const DaemonConfig& config) {
  const KerberosSettings& settings = *config.kerberos;
  std::vector<KerberosFinding> findings{finding_of("keytab", check_keytab_file(settings.keytab))};
  if (settings.http_keytab != settings.keytab) {
    findings.push_back(finding_of("http_keytab", check_keytab_file(settings.http_keytab)));
  }
  const Result<Kerberos> kerberos = Kerberos::for_manager(config, "");
  if (!kerberos) {
    findings.push_back(finding_of("principal", fail(kerberos.error())));
    return findings;
  }
  const std::string principal = kerberos->principal.text();
  findings.push_back(finding_of("principal", printable(principal) + " is in the keytab"));
  findings.push_back(finding_of("auth_to_local", check_own_name(*kerberos)));
  const auto for_http = http_principals(settings.http_keytab);
  if (!for_http) findings.push_back(finding_of("http key", fail(for_http.error())));

  const Result<KdcAnswer> answer = ask_kdc_briefly(settings.keytab, principal);
  if (!answer && answer.error().code == ErrorCode::kUnavailable) {
    findings.push_back(finding_of("kdc", fail(answer.error())));
    return findings;
  }
  findings.push_back(finding_of("kdc", "it answers"));
  if (answer) findings.push_back(finding_of("clock", check_clock(answer->clock_ahead)));
  findings.push_back(finding_of("key", check_key_version(settings.keytab, principal, answer)));
  for (const std::string& name : for_http.value_or(std::vector<std::string>())) {
    findings.push_back(
        finding_of("http key", check_key_version(settings.http_keytab, name,
                                                 ask_kdc_briefly(settings.http_keytab, name))));
  }
  return findings;
}

}  // namespace heddle
