#include "yarn/ipc/ticket_login.h"

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "net/tls/openssl.h"
#include "yarn/ipc/frames.h"

namespace heddle::yarn {
namespace {

// An offer or a choice is a byte with a bit for each level, and three with a buffer's size.
constexpr std::size_t kLevelMessageBytes = 4;

unsigned bit_of(RpcProtection level) { return 1U << static_cast<unsigned>(level); }

class TicketLayer final : public SecurityLayer {
 public:
  TicketLayer(GssContext context, bool encrypts)
      : context_(std::move(context)), encrypts_(encrypts) {}

  Result<std::string> wrap(std::string_view plain) override {
    return context_.wrap(plain, encrypts_);
  }
  Result<std::string> unwrap(std::string_view wrapped) override {
    return context_.unwrap(wrapped, encrypts_);
  }

 private:
  GssContext context_;
  bool encrypts_;
};

}  // namespace

Result<std::string> TicketLogin::step(std::string_view response) {
  if (stage_ == Stage::kAccepting) {
    std::string token = TRY(context_.step(response));
    if (!context_.is_established()) return token;
    stage_ = Stage::kAccepted;
    return token.empty() ? offer_levels() : token;
  }
  if (stage_ == Stage::kAccepted && response.empty()) return offer_levels();
  if (stage_ != Stage::kOffered) return out_of_order();
  TRY(take_choice(TRY(context_.unwrap(response, /*must_be_encrypted=*/false))));
  return std::string();
}

Result<std::string> TicketLogin::offer_levels() {
  unsigned bits = 0;
  for (const RpcProtection level : levels_) bits |= bit_of(level);
  std::string offer(kLevelMessageBytes, '\0');
  offer[0] = static_cast<char>(bits);
  boost::endian::store_big_u24(tls::as_room(offer) + 1, kSaslBufferBytes);
  stage_ = Stage::kOffered;
  return context_.wrap(offer, /*encrypts=*/false);
}

Result<> TicketLogin::take_choice(std::string_view choice) {
  if (choice.size() < kLevelMessageBytes) return out_of_order();
  const unsigned bit = static_cast<unsigned char>(choice[0]);
  const auto level = std::ranges::find(levels_, bit, bit_of);
  if (level == levels_.end()) return fail(no_common_protection(levels_));
  if (*level != RpcProtection::kAuthentication &&
      boost::endian::load_big_u24(tls::as_octets(choice) + 1) < kSaslBufferBytes) {
    return small_sasl_buffer();
  }
  const std::string_view acts_for = choice.substr(kLevelMessageBytes);
  if (!acts_for.empty() && acts_for != principal()) {
    return forbidden("a SASL login may not name another user", "use Hadoop's proxy users");
  }
  level_ = *level;
  stage_ = Stage::kDone;
  return {};
}

std::shared_ptr<SecurityLayer> TicketLogin::layer() const {
  if (level_ == RpcProtection::kAuthentication) return nullptr;
  return std::make_shared<TicketLayer>(context_, level_ == RpcProtection::kPrivacy);
}

}  // namespace heddle::yarn
