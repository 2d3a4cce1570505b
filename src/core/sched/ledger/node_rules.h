#pragma once

#include <cstdint>
#include <optional>

#include "core/sched/ledger/ledger.h"

namespace heddle {

// A rule that keeps a task off a node.
enum class Objection : std::uint8_t {
  kLacksLabel,
  kExclusive,
  kRunsOnlyYarn,
  kTooFar,
  kSpread,
  kMaxPerNode,
  kAvoided,
  kLacksCompany,
  kBlacklisted,
  kCoresAllNamed,
  kLabelMax,
};

// Whether anything but room may keep the group's tasks off a node, as the cluster stands.
bool has_node_rules(const Ledger& ledger, const JobAccount& job, std::uint32_t group);
// Of the rules that no task's start or end changes.
std::optional<Objection> find_lasting_objection(const Ledger& ledger, const Job& job,
                                                std::uint32_t group, NodeId node);
// The first rule that keeps the group's next task off the node.
std::optional<Objection> find_objection(const Ledger& ledger, const JobAccount& job,
                                        std::uint32_t group, NodeId node);
// Whether the group clashes with a task that is on the node, or for which room is being freed
// there.
bool is_avoided(const Ledger& ledger, const JobAccount& job, const GroupSpec& wanted, NodeId node);
bool clashes_with_a_promise(const Site& site, JobId job, const GroupSpec& wanted);
// Whether either avoids a tag of the other.
bool clash(const GroupSpec& one, const GroupSpec& other);
bool has_tag(const GroupSpec& group, const std::string& tag);
bool any_has_tag(const JobSpec& spec, const std::string& tag);
bool share_a_name(const std::vector<std::string>& some, const std::vector<std::string>& others);

// At most this many of the group's waiting tasks could start now under its rules, on any nodes.
std::int64_t count_allowed(const Ledger& ledger, const JobAccount& job, std::uint32_t group);
// Works out which of the job's groups some node could take if it were empty, and for a job with
// `near`, which places could take them all.
void find_possible_nodes(const Ledger& ledger, JobAccount& job);

}  // namespace heddle
