#pragma once

#include <cstdint>
#include <optional>

#include "config/from_yarn/capacity/keys.h"
#include "config/from_yarn/plan.h"

namespace heddle::importer {

// The limits of a leaf that follow from keys of its own and from defaults for all.
class LeafLimits {
 public:
  explicit LeafLimits(Plan& plan);

  // `guarantee` is the leaf's part of the cluster, where the config tells. `is_flexible` is for the
  // children of auto-queue-creation-v2, which have other defaults.
  void apply(Queue& leaf, const CapacityKeys& keys, std::optional<double> guarantee,
             bool is_flexible);

 private:
  std::optional<Read<double>> read_master_percent(const CapacityKeys& keys);
  void set_order(Queue& leaf, const CapacityKeys& keys);
  void set_job_limits(Queue& leaf, const CapacityKeys& keys, std::optional<double> guarantee,
                      double part_for_user);

  Plan& plan_;
  Read<double> factor_{1};
  Read<double> least_percent_{100};
  Read<double> master_share_{0.1};
  Read<std::int64_t> cluster_jobs_{10'000};
  std::optional<Read<std::int64_t>> leaf_jobs_;
};

}  // namespace heddle::importer
