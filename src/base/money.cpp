#include "base/money.h"

#include <cmath>

#include "base/text.h"

namespace heddle {

Result<Money> parse_money(std::string_view written) {
  if (written.starts_with('+')) written.remove_prefix(1);
  // A double has too few digits for the millionths of a large amount.
  const std::optional<long double> credits = parse_number<long double>(written);
  if (!credits && written.find(',') != std::string_view::npos &&
      written.find_first_not_of("0123456789,.eE+-") == std::string_view::npos) {
    return invalid("has a decimal comma, or a comma between thousands",
                   "write a decimal point and no separators, as in 1234.5");
  }
  if (!credits || std::isnan(*credits)) {
    return invalid("is not a number", "write one such as 45 or 0.5");
  }
  const long double millionths = *credits * kOneCredit;
  if (millionths >= 0 && millionths <= kMostMoney) return std::llround(millionths);
  const char* const excess = std::isinf(*credits) ? "is infinite" : "is too large";
  return invalid(millionths < 0 ? "is negative" : excess,
                 "write a number from 0 to " + format_money(kMostMoney));
}

std::string format_money(MoneySum amount) {
  const MoneySum size = amount < 0 ? -amount : amount;
  std::string text = compose("{}{}.{:06}", amount < 0 ? "-" : "", size / kOneCredit,
                             static_cast<Money>(size % kOneCredit));
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace heddle
