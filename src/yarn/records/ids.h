#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "core/model/cluster.h"
#include "core/model/job.h"
#include "core/model/resources.h"
#include "yarn/proto/records.pb.h"

namespace heddle::yarn {

// An application is a job, an application attempt is an attempt of its master, and a container's
// number is its attempt's serial.

// An application's id, in a form that compares.
using ApplicationKey = std::pair<std::int64_t, std::int32_t>;
inline ApplicationKey key_of(const pb::ApplicationIdProto& id) {
  return {id.cluster_timestamp(), id.number()};
}
pb::ApplicationIdProto application_id(ApplicationKey key);
// Of an id that to_text() gave.
ApplicationKey key_in(std::string_view application);

std::string to_text(const pb::ApplicationIdProto& id);
std::string to_text(const pb::ApplicationAttemptIdProto& id);
std::string to_text(const pb::ContainerIdProto& id);
std::string to_text(const pb::NodeIdProto& id);

pb::ApplicationSubmissionContextProto submission_of(const Job& job);
pb::ApplicationIdProto application_id(const Job& job);
pb::ApplicationAttemptIdProto attempt_id(const Job& job, std::int64_t master_number);
pb::ContainerIdProto container_id(const Job& job, std::int64_t master_number, std::uint64_t serial);
// The same into a message that is there already, whose memory is then used again.
void write_container_id(ApplicationKey application, std::int64_t master_number,
                        std::uint64_t serial, pb::ContainerIdProto& id);

// The places that asks and blacklists name: anywhere, a host or a rack.
constexpr std::string_view kAnywhere = "*";
// Clients must be able to resolve it, and an IPv6 address is in brackets.
std::string host_of(const NodeSpec& node);
bool is_host_of(std::string_view place, const NodeSpec& node);
std::string rack_of(const NodeSpec& node);

pb::ResourceProto to_resource(std::int64_t memory_mib, std::int64_t millicores,
                              const NamedResources& named = {});
// Without memory and vcores, which a size repeats among its named amounts, and without zeros.
NamedResources named_resources_in(const pb::ResourceProto& size);
pb::ResourceProto size_of(const GroupSpec& group);
// What the master asked for, to get this group. Empty for the master's own.
pb::ResourceRequestProto ask_of(const GroupSpec& group);

// Each user has a timestamp of their own in each run of the daemon. So no count need be stored, and
// nobody can submit under an id that another is about to use.
class ApplicationIds {
 public:
  // Timestamps count up from the first, if one is given, and otherwise follow the clock.
  explicit ApplicationIds(std::optional<std::int64_t> first_timestamp = std::nullopt)
      : follows_clock_(!first_timestamp), last_timestamp_(first_timestamp.value_or(1) - 1) {}

  pb::ApplicationIdProto issue(const User& user, Time now);
  [[nodiscard]] bool may_use(const User& user, const pb::ApplicationIdProto& id) const;

 private:
  std::map<std::uint32_t, pb::ApplicationIdProto> last_by_uid_;
  bool follows_clock_;
  std::int64_t last_timestamp_;
};

// Named resources go by the same names in YARN and in heddle, but for GPUs.

constexpr std::string_view kYarnGpu = "yarn.io/gpu";

inline std::string to_yarn_name(std::string_view name) {
  return std::string(name == kGpu ? kYarnGpu : name);
}
inline std::string from_yarn_name(std::string_view name) {
  return std::string(name == kYarnGpu ? kGpu : name);
}

}  // namespace heddle::yarn
