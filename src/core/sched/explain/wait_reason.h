#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/names.h"
#include "base/time.h"
#include "core/model/attempt.h"
#include "core/model/resources.h"
#include "core/sched/ledger/node_rules.h"

namespace heddle {

// Amounts here are in the units of Amounts.

struct NoNodes {};

// The nodes that a task would suit if they took tasks: their names, by their state.
struct ClosedNodes {
  std::map<std::string, std::vector<std::string>> names;
};

enum class LimitKey : std::uint8_t { kMax, kUserMax, kUserLimitFactor, kMinUserShare, kLabelMax };
NAMES_OF(LimitKey, "max", "user_max", "user_limit_factor", "min_user_share", "label_max");

// What is claimed for the job itself.
struct OwnClaim {
  std::string node;  // The first, if it is on nodes.
  std::int64_t nodes = 1;
  std::optional<Duration> starts_in;
  bool is_senior = false;
};

// How the job's queue, or its user in the leaf, stands beside one that goes before it.
struct Precedence {
  struct Side {
    std::string name;
    double used = 0;
    std::optional<double> share;
    double part_of_due = 1;  // What it has had lately.
  };

  bool is_of_users = false;
  std::string resource;
  Side own;
  std::optional<Side> ahead;
  JobId first{};  // The job that waits first there.
};

// A limit on what a queue, or one user in it, may hold.
struct OverLimit {
  std::string queue;
  std::optional<std::string> user;
  std::string resource;
  double limit = 0;
  double used = 0;
  double needed = 0;
  std::optional<JobId> held_for;  // Set if it would fit but for that job's hold.
  LimitKey key = LimitKey::kMax;
  std::string label;                // Of a label_max, or of the partition.
  std::int64_t others_waiting = 0;  // The users for whom a min_user_share keeps room.
  std::optional<OwnClaim> own_claim;
  bool lacks_a_node = false;  // It would wait without the limit too.
  std::vector<Precedence> precedence;
};

struct Objections {
  std::map<Objection, std::int64_t> nodes;
  GroupSpec rules;
  std::vector<std::string> exclusive_labels;
  std::optional<Scope> near;
  double named_cores = 0;  // On the nodes with kCoresAllNamed, and what those nodes have.
  double nameable_cores = 0;
  std::optional<OverLimit> label_max;  // On the first node with kLabelMax.
};

struct FitsNoNode {
  Amounts needed;
  Amounts largest;                          // The most that any node has of each.
  std::vector<std::string> missing_labels;  // No node has these.
  Objections objections;
  std::int64_t too_small = 0;  // Of the nodes that its rules allow.
  std::optional<Scope> near;   // Set if nodes would do, but no one such place for all its groups.
};

struct TooManyJobs {
  std::string queue;
  std::optional<std::string> user;
  std::int64_t limit = 0;
  std::int64_t running = 0;
  std::optional<JobId> held_for;
  bool is_users_own = false;  // From running_jobs_by_user.
  std::vector<Precedence> precedence;
};

struct MastersAtLimit {
  std::optional<std::string> queue;  // None for the whole cluster.
  std::optional<std::string> user;
  std::string label;  // Of the partition.
  std::string resource;
  double share = 0;
  double limit = 0;
  double used = 0;
  double needed = 0;
  std::optional<JobId> held_for;
};

// Reserving more would take the CPU from other queues' shared tasks.
struct CoresHeldToShare {
  std::string queue;
  double share = 0;
  double used = 0;
  double needed = 0;
  double owed_to_others = 0;
  std::string little_weight;  // As in NoRoom.
};

// In a leaf without backfilling.
struct Behind {
  JobId earlier{};
  bool is_by_class = false;  // It is of the idle class, and the other is not.
};

struct AwaitingPreferred {
  Duration left{};
};

// Room is being taken for it.
struct Preempting {
  std::string node;  // The first.
  std::int64_t tasks = 0;
  std::int64_t victims = 0;  // Those whose grace is not over.
};

// A gang that is to run again.
struct Regrouping {
  std::int64_t running = 0;
};

// Its tasks have failed, and pause before they are tried again.
struct BackingOff {
  Duration left{};
};

// Each open node counts once, for the first thing that is wrong with it.
struct NoRoom {
  struct Lack {
    std::int64_t nodes = 0;
    double most_free = 0;
  };
  struct Held {
    std::int64_t nodes = 0;
    JobId job{};  // Whose hold starts last.
    std::optional<Duration> starts_in;
    bool lets_it_pass = false;  // It would start now, if it were sure to end by then.
  };
  // The rest then says what stops the first task that does not fit.
  struct Gang {
    std::int64_t size = 0;
    std::int64_t fit = 0;
    bool even_if_empty = false;
  };

  Amounts needed;
  Objections objections;
  ClosedNodes closed;
  std::optional<Gang> gang;
  std::map<std::string, Lack> lacks;
  std::int64_t at_max_tasks = 0;
  Held held;
  std::optional<OwnClaim> own_hold;
  bool hold_lifted = false;
  bool is_shut_out = false;  // It does not fit beside the guarantees that other queues use.
  std::vector<Precedence> precedence;
  std::optional<JobId> ahead;  // The first job in its leaf, if that is another.
  std::string little_weight;   // What the source of its queue's weight has to say.
};

using WaitReason = std::variant<NoNodes, FitsNoNode, OverLimit, TooManyJobs, MastersAtLimit,
                                CoresHeldToShare, Behind, AwaitingPreferred, Preempting, Regrouping,
                                NoRoom, ClosedNodes, BackingOff>;

// "job 7 of queue 'prod', which was below its guarantee".
std::string describe_taker(const Notice& notice,
                           const std::function<std::string(JobId)>& name = {});

// For an OverLimit or a TooManyJobs: the limit, and how much of it is used.
std::string state_limit(const WaitReason& reason);

// A sentence with the numbers and what would help.
// `name` says how to speak of another job; without it, that is "job 7".
std::string explain(const WaitReason& reason, const std::function<std::string(JobId)>& name = {});

}  // namespace heddle
