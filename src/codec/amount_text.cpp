#include "codec/amount_text.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/money.h"
#include "base/text.h"
#include "base/units.h"
#include "codec/display.h"
#include "core/model/resources.h"

namespace heddle {
namespace {

std::string one_amount_text(const std::string& key, const Json& amount) {
  const bool is_memory = key == "memory_mib";
  if (amount.is_string()) return compose("{} of {}", cell(amount), is_memory ? kMemory : key);
  return is_memory ? format_mib(std::llround(amount.get<double>())) : format_amount(key, amount);
}

}  // namespace

std::string quota_text(const Json& quota, const std::vector<std::string>& leading) {
  if (quota.is_string()) return cell(quota);
  std::vector<std::string> parts;
  Json named = quota;
  for (const std::string& key : leading) {
    if (named.erase(key) > 0) parts.push_back(one_amount_text(key, quota.at(key)));
  }
  for (const auto& [key, amount] : named.get_ref<const Json::object_t&>()) {
    parts.push_back(one_amount_text(key, amount));
  }
  return parts.empty() ? "-" : join(parts, ", ");
}

std::string amounts_text(const Json& amounts) {
  Json present = amounts;
  std::erase_if(present.get_ref<Json::object_t&>(),
                [](const auto& entry) { return entry.second == 0; });
  return quota_text(present);
}

std::string credits_text(const Json& credits) {
  const Result<Money> exact = parse_money(write_json(credits));
  return exact ? format_money(*exact) : write_json(credits);
}

}  // namespace heddle
