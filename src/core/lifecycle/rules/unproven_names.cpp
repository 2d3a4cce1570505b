#include "core/lifecycle/rules/unproven_names.h"

#include "base/text.h"

namespace heddle {
namespace {

// As login.defs has them. Above come systemd's dynamic users and nobody, then directories' users.
constexpr std::uint32_t kFirstOrdinaryUid = 1000;
constexpr std::uint32_t kLastOrdinaryUid = 60'000;
constexpr std::uint32_t kLastReservedUid = 65'535;

}  // namespace

Result<> check_may_be_claimed(const User& user) {
  if ((user.uid >= kFirstOrdinaryUid && user.uid <= kLastOrdinaryUid) ||
      user.uid > kLastReservedUid) {
    return {};
  }
  return fail({.code = ErrorCode::kForbidden,
               .cause = compose("{} is a system account (uid {}), which no other machine may claim",
                                quote(user.name), user.uid),
               .remedy = "work as an ordinary user, or on the leading manager's machine"});
}

}  // namespace heddle
