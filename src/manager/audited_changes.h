#pragma once

// What the audit log says of changes to jobs, nodes and budgets. It never has a job's command or
// environment, since either may hold a secret.

#include <optional>
#include <string>

#include "core/lifecycle/cluster_view.h"
#include "core/model/accounting.h"

namespace heddle::audited {

constexpr const char* kReload = "config.reload";
constexpr std::string_view kCancel = "job.cancel";

// These two are empty if there is no such node, or unfinished job.
AuditValues settings_of_job(const ClusterView& view, JobId id);
AuditValues state_of_node(const ClusterView& view, const std::string& name);
// Without the values that stayed as they were.
AuditedChange difference(std::string action, std::string target, AuditValues before,
                         AuditValues after);

AuditedChange submission(const ClusterView& view, JobId id);
AuditedChange cancellation(const JobRecord& before, Urgency urgency);
AuditedChange new_rate(const AccountTerms& before, std::optional<Money> rate);
// Once it has been added.
AuditedChange credit(const Market& market, AccountId id, Money amount);

// A failed commit undoes every change but a reload, since the config is not in the store.
bool outlasts_failed_commit(const AuditEntry& entry);
bool is_cancellation(const AuditEntry& entry);

}  // namespace heddle::audited
