#include "auth/kerberos/keytab.h"

#include <krb5.h>

#include <algorithm>
#include <memory>
#include <type_traits>

#include "auth/kerberos/faults.h"
#include "base/text.h"
#include "os/files.h"

namespace heddle {
namespace {

class KrbLibrary {
 public:
  static Result<KrbLibrary> open() {
    krb5_context context = nullptr;
    const krb5_error_code code = ::krb5_init_context(&context);
    KrbLibrary library(context);
    if (code == 0) return library;
    return unavailable(compose("krb5.conf cannot be used ({})", library.words(code)),
                       "mend it, or name another with KRB5_CONFIG");
  }

  [[nodiscard]] krb5_context get() const { return context_.get(); }

  [[nodiscard]] std::string words(krb5_error_code code) const {
    const char* const message = ::krb5_get_error_message(get(), code);
    std::string text = message;
    ::krb5_free_error_message(get(), message);
    return text;
  }

  Result<> check(krb5_error_code code) const {
    if (code == 0) return {};
    return fail(kerberos_fault(KerberosEnd::kInitiator, words(code)));
  }

  // Frees `thing` with `release` at the end of the scope.
  template <class Thing>
  [[nodiscard]] auto own(Thing* thing, auto release) const {
    const auto free = [context = get(), release](Thing* owned) { release(context, owned); };
    return std::unique_ptr<Thing, decltype(free)>(thing, free);
  }

 private:
  explicit KrbLibrary(krb5_context context) : context_(context, ::krb5_free_context) {}

  std::unique_ptr<std::remove_pointer_t<krb5_context>, void (*)(krb5_context)> context_;
};

}  // namespace

Result<> check_keytab_opens(const std::string& path) {
  const Result<Fd> file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (file) return {};
  return fail({.code = ErrorCode::kUnavailable,
               .place = printable(path),
               .cause = compose("the keytab is unreadable ({})", file.error().cause),
               .remedy = "export it with kadmin's ktadd, and give it to the daemon's user with "
                         "mode 0400"});
}

Result<KeyVersions> list_keytab(const std::string& path) {
  TRY(check_keytab_opens(path));
  const KrbLibrary library = TRY(KrbLibrary::open());
  krb5_keytab keytab = nullptr;
  TRY(library.check(::krb5_kt_resolve(library.get(), ("FILE:" + path).c_str(), &keytab)));
  const auto keytab_owner = library.own(keytab, ::krb5_kt_close);
  krb5_kt_cursor cursor = nullptr;
  if (const krb5_error_code code = ::krb5_kt_start_seq_get(library.get(), keytab, &cursor)) {
    return fail({.code = ErrorCode::kUnavailable,
                 .place = printable(path),
                 .cause = compose("this is not a keytab ({})", library.words(code)),
                 .remedy = "export one with kadmin's ktadd"});
  }
  KeyVersions versions;
  krb5_keytab_entry entry{};
  while (::krb5_kt_next_entry(library.get(), keytab, &entry, &cursor) == 0) {
    const auto entry_owner = library.own(&entry, ::krb5_free_keytab_entry_contents);
    char* name = nullptr;
    if (::krb5_unparse_name(library.get(), entry.principal, &name) != 0) continue;
    const auto name_owner = library.own(name, ::krb5_free_unparsed_name);
    versions[name] = std::max(versions[name], entry.vno);
  }
  ::krb5_kt_end_seq_get(library.get(), keytab, &cursor);
  return versions;
}

Result<std::string> configured_realm() {
  const KrbLibrary library = TRY(KrbLibrary::open());
  char* realm = nullptr;
  if (::krb5_get_default_realm(library.get(), &realm) != 0) return "";
  return std::string(library.own(realm, ::krb5_free_default_realm).get());
}

Result<KdcAnswer> ask_kdc(const std::string& keytab_path, const std::string& principal) {
  const KrbLibrary library = TRY(KrbLibrary::open());
  krb5_keytab keytab = nullptr;
  TRY(library.check(::krb5_kt_resolve(library.get(), ("FILE:" + keytab_path).c_str(), &keytab)));
  const auto keytab_owner = library.own(keytab, ::krb5_kt_close);
  krb5_principal name = nullptr;
  TRY(library.check(::krb5_parse_name(library.get(), principal.c_str(), &name)));
  const auto name_owner = library.own(name, ::krb5_free_principal);

  // A ticket to the principal itself shows which of its keys the KDC uses.
  krb5_creds creds{};
  TRY(library.check(::krb5_get_init_creds_keytab(library.get(), &creds, name, keytab, 0,
                                                 principal.c_str(), nullptr)));
  const auto creds_owner = library.own(&creds, ::krb5_free_cred_contents);
  krb5_ticket* ticket = nullptr;
  TRY(library.check(::krb5_decode_ticket(&creds.ticket, &ticket)));
  const auto ticket_owner = library.own(ticket, ::krb5_free_ticket);
  const std::chrono::seconds issued(static_cast<std::uint32_t>(creds.times.authtime));
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return KdcAnswer{.clock_ahead = issued - std::chrono::floor<std::chrono::seconds>(now),
                   .key_version = ticket->enc_part.kvno};
}

}  // namespace heddle
