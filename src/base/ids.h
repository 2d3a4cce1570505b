#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <type_traits>

namespace heddle {

// Job ids rise with arrival and are never reused, so they also give the order of arrival.
enum class JobId : std::uint64_t {};
enum class NodeId : std::uint32_t {};
enum class QueueId : std::uint32_t {};

template <class Id>
constexpr std::underlying_type_t<Id> raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

// A group, by its position in its job.
struct GroupId {
  JobId job{};
  std::uint32_t position = 0;

  auto operator<=>(const GroupId&) const = default;
};

// One run of one task. The serial counts the job's attempts from 1, over all of its groups.
struct AttemptId {
  JobId job{};
  std::uint64_t serial = 0;

  auto operator<=>(const AttemptId&) const = default;
};

inline std::string to_string(JobId id) { return std::to_string(raw(id)); }
inline std::string to_string(AttemptId id) {
  return to_string(id.job) + "." + std::to_string(id.serial);
}

}  // namespace heddle
