#include "auth/authority.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "codec/record.h"

namespace heddle {

void describe_record(auto visit, record::Of<FormerAuthority> auto& former) {
  VISIT_MEMBERS(former, certificate, bridge, retires);
}

namespace {

// Each adds a certificate to every handshake.
constexpr std::size_t kMostFormerAuthorities = 4;

}  // namespace

std::vector<std::string> Authority::certificates() const {
  std::vector<std::string> all{certificate};
  for (const FormerAuthority& one : former) all.push_back(one.certificate);
  return all;
}

bool Authority::may_vouch_for(const std::string& host) const {
  return std::ranges::all_of(certificates(),
                             [&](const std::string& one) { return tls::may_vouch_for(one, host); });
}

Result<tls::Identity> Authority::make_manager_identity(std::vector<std::string> hosts,
                                                       Time now) const {
  std::erase_if(hosts, [&](const std::string& host) { return !may_vouch_for(host); });
  tls::Identity identity = TRY(tls::make_manager_identity(*this, hosts, now));
  for (const auto& one : std::views::reverse(former)) identity.certificate += one.bridge;
  return identity;
}

Result<Authority::Verified> Authority::verify(const std::string& shown, Time now) const {
  const Result<tls::Certificate> present = tls::verify(certificate, shown, now);
  if (present) return Verified{.facts = *present};
  for (const FormerAuthority& one : former) {
    const Result<tls::Certificate> facts = tls::verify(one.certificate, shown, now);
    if (!facts) continue;
    if (facts->role == tls::Role::kNode) return Verified{.facts = *facts, .is_from_former = true};
    // A manager may speak for any user, so a stolen key must lose that power at once.
    return unavailable("this manager has yet to hear of the cluster's new authority", "try again");
  }
  return fail(present.error());
}

Result<Authority> Authority::rotated(const tls::AuthorityTerms& terms, Duration overlap,
                                     Time now) const {
  if (former.size() >= kMostFormerAuthorities) {
    return conflict(
        compose("{} former authorities are still trusted, which is the limit", former.size()),
        "run `heddle authority retire` first");
  }
  Authority next{TRY(tls::make_authority(now, terms)), former};
  const Time expires = TRY(tls::read_certificate(certificate)).expires;
  const Time retires = now + std::min(overlap, expires - now);
  for (FormerAuthority& one : next.former) one.retires = std::min(one.retires, retires);
  next.former.push_back({.certificate = certificate,
                         .bridge = TRY(tls::cross_sign(*this, next.certificate)),
                         .retires = retires});
  return next;
}

Result<Time> Authority::due_for_rotation() const {
  const tls::Certificate facts = TRY(tls::read_certificate(certificate));
  return facts.expires - ((facts.expires - facts.issued) / 5);
}

std::string write_former_authorities(const std::vector<FormerAuthority>& former) {
  return former.empty() ? "" : record::write(former);
}

Result<std::vector<FormerAuthority>> read_former_authorities(std::string_view text) {
  if (text.empty()) return std::vector<FormerAuthority>();
  return record::read<std::vector<FormerAuthority>>(text);
}

}  // namespace heddle
