#pragma once

#include <cstdint>
#include <optional>

#include "core/sched/ledger/ledger.h"

namespace heddle {

// A rule that keeps a task off a node.
enum class Objection : std::uint8_t {
  kLacksLabel,
  kLacksService,
  kExclusive,
  kRunsOnlyYarn,
  kOtherNode,
  kTooFar,
  kSpread,
  kMaxPerNode,
  kAvoided,
  kLacksCompany,
  kBlacklisted,
  kCoresAllNamed,
  kLabelMax,
  kBlocksWorkers,
};

// Whether anything but room may keep the group's tasks off a node, as the cluster stands.
bool has_node_rules(const Ledger& ledger, const JobAccount& job, std::uint32_t group);
// Of the rules that no task's start or end changes.
std::optional<Objection> find_lasting_objection(const Ledger& ledger, const Job& job,
                                                std::uint32_t group, NodeId node);
// Whether the node could take a task of the group, were it empty.
bool could_take(const Ledger& ledger, const JobAccount& job, std::uint32_t group, NodeId id);
// Whether some node whose room counts in its queue's share could never take a task of the group, or
// of the gang.
bool is_confined(const Ledger& ledger, const JobAccount& job, std::uint32_t group);
// The first rule that keeps the group's next task off the node. kAvoided is tried last, so it means
// that no other does.
std::optional<Objection> find_objection(const Ledger& ledger, const JobAccount& job,
                                        std::uint32_t group, NodeId node);
// Whether the group clashes with a task that is on the node.
bool is_avoided(const Ledger& ledger, const GroupSpec& wanted, NodeId node);
// Whether it clashes with a task that the room is held for.
bool clashes_with_hold(const Ledger& ledger, const GroupSpec& wanted, const Hold& hold);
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
