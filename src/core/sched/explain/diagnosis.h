#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/sched/explain/wait_reason.h"
#include "core/sched/place/start_check.h"

namespace heddle {

// These put what a StartCheck finds into the names and amounts of a WaitReason.

// `user` owns the job.
WaitReason to_reason(const Ledger& ledger, const Breach& breach, const std::string& user);
// For a group that no node could take, even if it were empty.
WaitReason why_no_node_fits(const Ledger& ledger, const JobAccount& job, std::uint32_t group);
// Counts each node's obstacle to one more task of the group. Nothing if a node has none.
std::optional<NoRoom> survey_nodes(const Ledger& ledger, const Claims& claims,
                                   const JobAccount& job, std::uint32_t group, Time now,
                                   const StartCheck::Taken& taken = {});
// The same for the first of the gang's tasks that has none of these spots.
NoRoom survey_for_gang(Ledger& ledger, const Claims& claims, JobSlot slot,
                       const std::vector<Spot>& spots, Time now);

std::optional<Duration> time_until(std::optional<Time> when, Time now);

}  // namespace heddle
