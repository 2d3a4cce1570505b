#include "manager/audited_changes.h"

#include "base/dates.h"

namespace heddle::audited {
namespace {

constexpr std::size_t kLongestNameKept = 256;

AuditValues settings_in(const JobRecord& record) {
  AuditValues values{{"queue", record.job->spec.queue},
                     {"priority", std::to_string(record.status.priority)},
                     {"cpu_shares", std::to_string(record.status.cpu_shares)}};
  if (record.status.expiry) values["expires_at"] = format_utc(*record.status.expiry);
  return values;
}

AuditValues rate_values(std::optional<Money> rate) {
  return {{"rate", rate ? format_money(*rate) : "default"}};
}

}  // namespace

AuditValues settings_of_job(const ClusterView& view, JobId id) {
  const std::optional<JobRecord> record = view.unfinished_job(id);
  return record ? settings_in(*record) : AuditValues();
}

AuditValues state_of_node(const ClusterView& view, const std::string& name) {
  const NodeLife* const node = view.find_node(name);
  if (node == nullptr) return {};
  const NodeRecord& record = node->record;
  AuditValues values{{"draining", record.is_draining ? "true" : "false"}};
  if (record.drain_deadline) values["deadline"] = format_utc(*record.drain_deadline);
  if (node->aside_until) values["set_aside_until"] = format_utc(*node->aside_until);
  return values;
}

AuditedChange difference(std::string action, std::string target, AuditValues before,
                         AuditValues after) {
  std::erase_if(before, [&](const auto& value) {
    const auto now = after.find(value.first);
    if (now == after.end() || now->second != value.second) return false;
    after.erase(now);
    return true;
  });
  return {.action = std::move(action),
          .target = std::move(target),
          .before = std::move(before),
          .after = std::move(after)};
}

AuditedChange submission(const ClusterView& view, JobId id) {
  AuditedChange change{.action = "job.submit", .target = to_string(id)};
  if (const std::optional<JobRecord> record = view.unfinished_job(id)) {
    const JobSpec& spec = record->job->spec;
    change.after = settings_in(*record);
    change.after["name"] = spec.name.substr(0, kLongestNameKept);
    change.after["tasks"] = std::to_string(record->status.total().count);
    if (spec.master) change.after["application_id"] = spec.master->external_id;
  }
  return change;
}

AuditedChange cancellation(const JobRecord& before, Urgency urgency) {
  AuditedChange change{.action = std::string(kCancel),
                       .target = to_string(before.job->id),
                       .after = {{"cancelling", std::string(name_of(urgency))}}};
  if (before.status.cancelling) change.before["cancelling"] = name_of(*before.status.cancelling);
  return change;
}

AuditedChange new_rate(const AccountTerms& before, std::optional<Money> rate) {
  return {.action = "budget.rate",
          .target = before.queue,
          .before = rate_values(before.rate),
          .after = rate_values(rate)};
}

AuditedChange credit(const Market& market, AccountId id, Money amount) {
  const Money balance = market.record().balances[raw(id)];
  return {.action = "budget.add",
          .target = market.terms_of(id).queue,
          .before = {{"balance", format_money(balance - amount)}},
          .after = {{"balance", format_money(balance)}}};
}

bool outlasts_failed_commit(const AuditEntry& entry) { return entry.change.action == kReload; }

bool is_cancellation(const AuditEntry& entry) { return entry.change.action == kCancel; }

}  // namespace heddle::audited
