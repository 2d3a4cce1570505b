#include "config/from_yarn/capacity/leaf.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "config/from_yarn/files/values.h"

namespace heddle::importer {
namespace {

// YARN takes a negative limit for none.
std::optional<Read<std::int64_t>> read_job_limit(const Given& given, Report& report) {
  return read_count(unless_negative(given, report), report);
}

std::int64_t part_of_jobs(std::int64_t jobs, double part) {
  return static_cast<std::int64_t>(std::floor((static_cast<double>(jobs) * part) + 1e-6));
}

}  // namespace

LeafLimits::LeafLimits(Plan& plan) : plan_(plan) {
  const CapacityKeys all(plan.properties, {""});
  Report& report = plan.report;
  factor_ = read_decimal(all.take("user-limit-factor"), report).value_or(factor_);
  least_percent_ =
      read_decimal(all.take("minimum-user-limit-percent"), report).value_or(least_percent_);
  master_share_ = read_master_percent(all).value_or(master_share_);
  cluster_jobs_ = read_job_limit(all.take("maximum-applications"), report).value_or(cluster_jobs_);
  leaf_jobs_ = read_job_limit(all.take("global-queue-max-application"), report);
  plan.root.keys.set("max_jobs", std::optional(cluster_jobs_));
}

void LeafLimits::apply(Queue& leaf, const CapacityKeys& keys, std::optional<double> guarantee,
                       bool is_flexible) {
  Report& report = plan_.report;
  set_order(leaf, keys);
  leaf.master_share =
      read_master_percent(keys).value_or(is_flexible ? Read<double>{1} : master_share_);

  Read<double> factor = read_decimal(keys.take("user-limit-factor"), report)
                            .value_or(is_flexible ? Read<double>{-1} : factor_);
  const bool has_factor = factor.value != -1;
  if (has_factor) {
    factor = held_within(factor, kLeastFactor, kMostFactor, report);
    leaf.keys.set("user_limit_factor", std::optional(factor));
  }

  const Read<double> percent =
      read_decimal(keys.take("minimum-user-limit-percent"), report).value_or(least_percent_);
  const double least = std::clamp(percent.value / 100, 0.0, 1.0);
  if (least < 1) leaf.keys.set("min_user_share", toml_percentage(least), percent.from);
  set_job_limits(leaf, keys, guarantee, has_factor ? least * factor.value : 1);
}

std::optional<Read<double>> LeafLimits::read_master_percent(const CapacityKeys& keys) {
  auto share = read_decimal(keys.take("maximum-am-resource-percent"), plan_.report);
  if (!share) return std::nullopt;
  plan_.report.differs(
      share->from, share->value > 1
                       ? "it is a fraction, despite its name, so this is no limit"
                       : "it is a part of the queue's maximum, however busy the cluster is, and "
                         "one user's masters may have all of it");
  share->value = std::clamp(share->value, 0.0, 1.0);
  return share;
}

void LeafLimits::set_order(Queue& leaf, const CapacityKeys& keys) {
  const Given given = keys.take("ordering-policy");
  const std::string name = given ? to_lower(last_name(trim(given->value))) : "fifo";
  if (name == "fair" || name == "fairorderingpolicy") {
    leaf.keys.set("policy", toml("fair"), *given);
    plan_.report.differs(*given,
                         "a higher priority goes first here even once a job runs; set "
                         "max_priority = 0 in the queue to have none");
    const auto by_size =
        read_boolean(keys.take("ordering-policy.fair.enable-size-based-weight"), plan_.report);
    if (value_or(by_size, false)) leaf.keys.set("demand_weight", toml("log"), by_size->from);
    return;
  }
  if (name == "fifo" || name == "fifoorderingpolicy") return;
  if (name.starts_with("fifo") || given->value.find('.') != std::string::npos) {
    plan_.report.dropped(*given, "heddle has no such policy, so the queue is plain fifo");
  } else {
    plan_.report.refuse(*given, quote(given->value) + " is no policy for a leaf",
                        "write fifo or fair");
  }
}

void LeafLimits::set_job_limits(Queue& leaf, const CapacityKeys& keys,
                                std::optional<double> guarantee, double part_for_user) {
  auto jobs = either(read_job_limit(keys.take("maximum-applications"), plan_.report), leaf_jobs_);
  if (!jobs && guarantee) {
    const std::int64_t derived = part_of_jobs(cluster_jobs_.value, *guarantee);
    if (derived > 0) jobs = {derived, cluster_jobs_.from};
  }
  if (!jobs) {
    if (cluster_jobs_.from.file.empty()) return;
    plan_.report.differs(cluster_jobs_.from,
                         "a leaf whose part of the cluster is zero, or is not "
                         "fixed, has no limit of its own; give it max_jobs");
    return;
  }
  leaf.keys.set("max_jobs", jobs);
  if (part_for_user >= 1) return;
  jobs->value = std::max<std::int64_t>(part_of_jobs(jobs->value, part_for_user), 1);
  leaf.keys.set("user_max_jobs", jobs);
}

}  // namespace heddle::importer
