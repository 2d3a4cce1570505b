#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/sched/ledger/queue_limits.h"

namespace heddle {

// Of a label_max above the job, for a task that would start now on a node with these labels and run
// until `until`. What is held on such nodes counts as used.
std::optional<Breach> find_label_breach(const Ledger& ledger, const std::vector<Hold>& holds,
                                        const JobAccount& job, const Need& need, Time until,
                                        const std::vector<std::string>& labels);
// Of one that stands wherever the task starts, since its group asks for the label.
std::optional<Breach> find_asked_label_breach(const Ledger& ledger, const std::vector<Hold>& holds,
                                              const JobAccount& job, std::uint32_t group,
                                              const Need& need, Time until);
// Of one that is below what the job must have at once on nodes with a label that it asks for.
std::optional<Breach> find_lasting_label_breach(const Ledger& ledger, const JobAccount& job,
                                                std::uint32_t group);
// Of one that the job's tasks on these spots would break, as newcomers to the leaf and to the
// queues above it, up to but not including those of `counted_in`.
std::optional<Breach> find_label_breach_of(const Ledger& ledger, const JobAccount& job,
                                           std::span<const Spot> spots, QueueId leaf,
                                           std::span<const QueueId> counted_in = {});

// The room that the job's waiting tasks need on nodes with the label, since they ask for it.
Room pending_with_label(const JobAccount& job, const std::string& label);

}  // namespace heddle
