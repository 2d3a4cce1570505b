#include "core/model/accounting.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace heddle {

AuditEntry make_audit_entry(Time now, const User& by, AuditedChange change) {
  return {.at = now,
          .user = by.name,
          .uid = by.uid,
          .proxy = by.proxy,
          .way = by.way,
          .change = std::move(change)};
}

Result<> check_audited_action(std::string_view action) {
  const std::vector<std::string_view> known{
      "job.submit",       "job.cancel",      "job.set",      "job.signal",    "job.fail_attempt",
      "node.drain",       "node.resume",     "node.remove",  "config.reload", "budget.rate",
      "budget.add",       "token.create",    "token.revoke", "session.start", "session.end",
      "authority.rotate", "authority.retire"};
  const auto is_meant = [&](std::string_view name) {
    return action == name || action == name.substr(0, name.find('.'));
  };
  if (action.empty() || std::ranges::any_of(known, is_meant)) return {};
  return fail({.place = "action",
               .cause = "there is no action " + quote(action),
               .remedy = compose("write one of {}, or a part before the dot", join(known, ", "))});
}

UsageSum& UsageSum::operator+=(const UsageSum& other) {
  core_s += other.core_s;
  cpu_s += other.cpu_s;
  mib_s += other.mib_s;
  for (const auto& [name, amount] : other.named_s) named_s[name] += amount;
  return *this;
}

void add_usage_span(const UsageSpan& span, DayRange days, UsageSums& sums) {
  const Job& job = *span.job;
  const GroupSpec& group = job.spec.groups.at(span.group);
  const Time to = std::max(span.from, span.to);
  const double whole_s = to_seconds(to - span.from);
  const std::int64_t last = std::min(day_of(std::max(span.from, to - Duration(1))), days.end - 1);
  for (std::int64_t day = std::max(day_of(span.from), days.first); day <= last; ++day) {
    const double part_s =
        to_seconds(std::min(to, start_of_day(day + 1)) - std::max(span.from, start_of_day(day)));
    UsageSum& sum = sums[{.day = day, .user = job.owner.name, .queue = job.spec.queue}];
    sum.core_s += to_cores(group.millicores_or_default()) * part_s;
    sum.cpu_s += to_seconds(span.cpu_time) * (whole_s > 0 ? part_s / whole_s : 1);
    sum.mib_s += static_cast<double>(group.memory_mib) * part_s;
    for (const auto& [name, amount] : group.resources) {
      sum.named_s[name] += static_cast<double>(amount) * part_s;
    }
  }
}

}  // namespace heddle
