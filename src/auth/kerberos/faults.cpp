#include "auth/kerberos/faults.h"

#include <array>
#include <optional>

#include "base/text.h"

namespace heddle {
namespace {

struct KnownFault {
  std::string_view words;  // In lower case.
  std::string_view cause;
  std::string_view remedy;
  std::optional<KerberosEnd> end;
  ErrorCode code = ErrorCode::kUnauthenticated;
};

constexpr std::string_view kSetClocks =
    "set the clocks of the client, the server and the KDC by NTP";
constexpr std::string_view kOtherKey = "the ticket was not made with a key of the server's keytab";
constexpr std::string_view kRenewKey =
    "run kinit again; if that does not help, have an administrator export the present key, and run "
    "`heddle doctor`";
constexpr std::string_view kStaleKey = "the KDC has another key than the keytab";
constexpr std::string_view kExportKey = "export the present key with kadmin's ktadd";
constexpr std::string_view kOtherServer = "the ticket is for another principal than this server's";
constexpr std::string_view kNameServer =
    "reach the server by the host name in its principal, and check yarn.resourcemanager.principal";

// The first that fits.
constexpr auto kKnownFaults = std::to_array<KnownFault>({
    {"clock skew", "the clocks differ by more than Kerberos allows", kSetClocks},
    {"not yet valid", "the ticket is not valid yet, so the clocks differ", kSetClocks},
    {"ticket expired", "the Kerberos ticket has expired", "run kinit"},
    {"credential has expired", "the Kerberos ticket has expired", "run kinit"},
    {"is a replay", "this login was sent before", "log in again"},
    {"rcache",
     "the server cannot use its replay cache",
     "have an administrator check the state folder's disk",
     {},
     ErrorCode::kUnavailable},
    {"replay cache",
     "the server cannot use its replay cache",
     "have an administrator check the state folder's disk",
     {},
     ErrorCode::kUnavailable},
    {"not found in keytab (ticket", kOtherServer, kNameServer},
    {"kvno", kOtherKey, kRenewKey, KerberosEnd::kAcceptor},
    {"cannot decrypt ticket", kOtherKey, kRenewKey},
    {"request ticket server", kOtherServer, kNameServer},
    {"wrong principal", kOtherServer, kNameServer},
    {"no key table entry", "the server's keytab lacks its principal",
     "have an administrator run `heddle doctor`", KerberosEnd::kAcceptor, ErrorCode::kUnavailable},
    {"cannot contact any kdc",
     "no KDC answers",
     "check that it runs, and its address in krb5.conf",
     {},
     ErrorCode::kUnavailable},
    {"cannot find kdc",
     "no KDC is known for the realm",
     "name one in krb5.conf",
     {},
     ErrorCode::kUnavailable},
    {"not found in kerberos database", "the KDC does not know the principal",
     "use the host name that is in the server's principal, or have an administrator add it"},
    {"preauthentication failed", kStaleKey, kExportKey},
    {"password incorrect", kStaleKey, kExportKey},
    {"decrypt integrity check", kStaleKey, kExportKey},
    {"no suitable keys", "the keytab has no key for the principal",
     "export one with kadmin's ktadd"},
    {"no kerberos credentials", "there is no Kerberos ticket", "run kinit"},
    {"no credentials cache", "there is no Kerberos ticket", "run kinit"},
    {"matching credential not found", "there is no Kerberos ticket", "run kinit"},
});

}  // namespace

Error kerberos_fault(KerberosEnd end, std::string_view message) {
  const std::string lower = to_lower(message);
  const std::string said = printable(message.substr(0, 400));
  for (const KnownFault& fault : kKnownFaults) {
    if (fault.end.value_or(end) != end || lower.find(fault.words) == std::string::npos) continue;
    return {.code = fault.code,
            .cause = compose("{} ({})", fault.cause, said),
            .remedy = std::string(fault.remedy)};
  }
  return {.code = ErrorCode::kUnauthenticated,
          .cause = compose("the Kerberos login failed ({})", said),
          .remedy = "run kinit and try again, with KRB5_TRACE=/dev/stderr to see the steps"};
}

}  // namespace heddle
