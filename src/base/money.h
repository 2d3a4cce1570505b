#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle {

// Millionths of a credit.
using Money = std::int64_t;
// Holds the sum of any number of amounts.
using MoneySum = __int128;

constexpr Money kOneCredit = 1'000'000;
// No balance, rate or amount is larger, so the sum of two is still Money.
constexpr Money kMostMoney = 1'000'000'000'000 * kOneCredit;

// "45", "0.25" or "1e3", to the nearest millionth. An error does not repeat the text, which may be
// from a file that the error's reader must not see. Its cause starts with the verb.
Result<Money> parse_money(std::string_view written);
// Exact, with no zeros at the end.
std::string format_money(MoneySum amount);

constexpr double to_credits(MoneySum amount) {
  return static_cast<double>(static_cast<long double>(amount) / kOneCredit);
}

}  // namespace heddle
