#pragma once

// A scenario as plain data. It shares no type with the product, so that the two cannot share a
// mistake. Nodes, jobs, groups and users go by their positions, and are named n0, j0, g0 and u0.

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace heddle::referee {

using Millis = std::int64_t;
constexpr Millis kSecond = 1000;
constexpr Millis kMinute = 60 * kSecond;
constexpr Millis kHour = 60 * kMinute;
constexpr Millis kNever = Millis{1} << 50;

// Reserved millicores, MiB of memory, and GPUs.
using Amount = std::array<std::int64_t, 3>;
constexpr std::size_t kCores = 0;
constexpr std::size_t kMemory = 1;
constexpr std::size_t kGpus = 2;
constexpr std::array<std::size_t, 3> kResources{kCores, kMemory, kGpus};
constexpr Amount kUnit{1000, 1024, 1};
constexpr std::int64_t kUnlimited = std::int64_t{1} << 50;
constexpr Amount kNoLimit{kUnlimited, kUnlimited, kUnlimited};

inline void add(Amount& sum, const Amount& each, std::int64_t times = 1) {
  for (const std::size_t resource : kResources) sum[resource] += each[resource] * times;
}

// A set of labels or of tags, with a bit for each.
using Names = unsigned;
constexpr Names kLimitedLabel = 1;    // The one that `label_max` names.
constexpr Names kExclusiveLabel = 2;  // The one that `exclusive_labels` may name.

constexpr std::size_t kRoot = 0;
constexpr std::int64_t kTopPriority = 10;
constexpr std::int64_t kMostUserWeight = 2;  // Only u0 is ever named in `user_weights`.

enum class Cpu : std::uint8_t { kShared, kReserved, kIdle };
enum class Place : std::uint8_t { kAnywhere, kNode, kRack };

struct Node {
  Amount capacity{};
  Names labels = 0;
  std::size_t rack = 0;
};

// Either amounts, or one percentage for all resources.
struct Quota {
  Amount amounts = kNoLimit;
  std::optional<std::int64_t> percent;

  [[nodiscard]] bool is_set() const { return percent || amounts != kNoLimit; }
};

// The inherited keys that the referee must know, as they are in effect.
struct Rules {
  std::string policy = "fair";
  std::string priority_mode = "order";
  bool backfill = true;
  bool preemptible = true;
  Cpu cpu = Cpu::kShared;
  Millis age_step = kNever;
  Millis preempt_after = kNever;
  Millis max_grace = 5 * kMinute;
  std::int64_t master_percent = 50;
  std::int64_t user_limit_factor = 0;  // With 0 there is none.
  std::int64_t min_user_percent = 0;   // Likewise.
  Names default_labels = 0;
};

struct Queue {
  std::string path = "root";
  std::size_t parent = kRoot;  // Parents come before their children.
  bool is_leaf = true;
  std::int64_t weight = 1;  // For a member of the market, its rate.
  Quota min;
  Quota max;
  Quota user_max;
  Quota label_max;
  Quota label_min;      // On the exclusive label.
  Quota partition_max;  // The `label_max` on that label.
  std::int64_t max_running_jobs = kUnlimited;
  std::int64_t user_max_running_jobs = kUnlimited;
  std::int64_t first_user_running_jobs = kUnlimited;  // `running_jobs_by_user`, for u0.
  Rules rules;
  // Keys on which no verdict depends, with their values in TOML.
  std::map<std::string, std::string> other_keys;

  [[nodiscard]] std::int64_t running_jobs_of(std::size_t user) const {
    return user == 0 && first_user_running_jobs != kUnlimited ? first_user_running_jobs
                                                              : user_max_running_jobs;
  }
};

struct Group {
  std::int64_t count = 1;
  Amount need{};
  Millis duration = kNever;
  Millis checkpoint = kNever;
  bool is_master = false;  // Only a job's first group may be.
  Names labels = 0;
  Names tags = 0;
  Names avoid = 0;
  Names with = 0;
  Place spread = Place::kAnywhere;
  std::int64_t max_per_node = kUnlimited;
  std::optional<std::size_t> preferred_node;
  std::int64_t preempt_cost = 1;
};

// What a job is in its scenario for.
enum class Role : std::uint8_t {
  kPlain,
  kWatched,  // Progress is judged by it.
  kStream,   // One of an endless series of jobs.
  kEndless,  // It has more tasks than can run before the scenario ends.
};

struct Job {
  Role role = Role::kPlain;
  Millis at = 0;
  std::size_t queue = kRoot;
  std::size_t user = 0;
  std::int64_t priority = 0;  // With 0 it names none. The log says what it was granted.
  Cpu cpu = Cpu::kShared;
  bool names_unreserved_cores = false;
  std::int64_t cpu_shares = 1;
  bool is_gang = false;
  Place near = Place::kAnywhere;
  Place prefer_near = Place::kAnywhere;
  Millis time_limit = kNever;
  Millis grace = 15 * kSecond;
  std::vector<Group> groups;

  [[nodiscard]] std::int64_t tasks() const;
};

// An [[event]] of the scenario.
struct Change {
  enum class Kind : std::uint8_t { kSnapshot, kCancel, kNodeDown, kNodeUp, kSetQueue, kSetJob };

  Millis at = 0;
  Kind kind = Kind::kSnapshot;
  std::size_t subject = 0;  // A job, a node or a queue.
  Queue queue;              // For kSetQueue: what it becomes.
  // For kSetJob. It may be refused, so a snapshot of the same instant tells what came of it.
  std::int64_t priority = 0;
  std::optional<std::size_t> move_to;
};

enum class Family : std::uint8_t {
  kFinite,
  kStanding,
  kStreams,
  kMasters,
  kQueueBacklogs,
  kUserBacklogs
};
constexpr std::array<const char*, 6> kFamilyNames{"finite",  "standing",       "streams",
                                                  "masters", "queue-backlogs", "user-backlogs"};

struct Model {
  Family family = Family::kFinite;
  Millis until = 0;
  std::vector<Node> nodes;
  std::vector<Queue> queues{Queue{}};
  std::vector<Job> jobs;
  std::vector<Change> changes;  // In order of time.
  bool has_exclusive_label = false;
  // The keys of [market], in TOML. Its members are the children of the root.
  std::optional<std::string> market;
  std::size_t contested = kMemory;  // The resource that backlogs compete for.

  [[nodiscard]] bool is_within(std::size_t queue, std::size_t ancestor) const;
  // The queue and those above it, up to the root.
  [[nodiscard]] std::vector<std::size_t> lineage(std::size_t queue) const;
  // The time of the last arrival or change. A snapshot changes nothing.
  [[nodiscard]] Millis last_change() const;
  // The queue's part of the cluster if every leaf wants all of it, in millionths.
  [[nodiscard]] std::int64_t share_by_weight(std::size_t queue) const;
};

constexpr std::int64_t kWhole = 1'000'000;

}  // namespace heddle::referee
