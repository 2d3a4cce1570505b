#include "config/quota_reader.h"

#include <nlohmann/json.hpp>

#include "base/units.h"
#include "codec/fields.h"

namespace heddle {
namespace {

constexpr double kMostCoresInQuota = 1e9;

bool is_percentage(const Json& value) {
  return value.is_string() && value.get_ref<const std::string&>().ends_with('%');
}

Result<double> as_percentage(const Json& value) {
  const std::string_view written = value.get_ref<const std::string&>();
  const auto percent = parse_number<double>(written.substr(0, written.find_last_not_of(" %") + 1));
  if (percent && *percent >= 0 && *percent <= 100) return *percent / 100;
  return invalid(quote(written) + " is not a percentage from 0 to 100",
                 R"(write one such as "25%" or "12.5%")");
}

Result<double> read_amount(std::string_view resource, const Json& value) {
  if (resource == kCores) return as_number(0, kMostCoresInQuota)(value);
  if (resource != kMemory) return static_cast<double>(TRY(as_integer(0, kMostOfAResource)(value)));
  if (value == 0) return 0.0;
  return static_cast<double>(to_mib_rounded_up(TRY(as_size(0)(value))));
}

Result<> add_to_quota(Quota& quota, const std::string& resource, const Json& value) {
  if (resource != kCores && resource != kMemory) TRY(check_resource_name(resource));
  if (is_percentage(value)) {
    quota.fractions[resource] = TRY(as_percentage(value));
  } else {
    quota.amounts[resource] = TRY(read_amount(resource, value));
  }
  return {};
}

}  // namespace

Result<Quota> as_quota(const Json& value) {
  if (is_percentage(value)) return Quota{.fraction_of_each = TRY(as_percentage(value))};
  if (!value.is_object()) {
    return mismatch(value, "a table of resources or a percentage",
                    R"(write { cores = 8, memory = "64GiB" }, or "25%")");
  }
  Quota quota;
  for (const auto& [resource, amount] : value.get_ref<const Json::object_t&>()) {
    const Result<> added = add_to_quota(quota, resource, amount);
    if (!added) return fail(inside(resource, added.error()));
  }
  return quota;
}

Result<double> as_fraction(const Json& value) {
  return is_percentage(value) ? as_percentage(value) : as_number(0, 1)(value);
}

}  // namespace heddle
