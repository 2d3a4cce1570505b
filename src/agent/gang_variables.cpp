#include "agent/gang_variables.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/units.h"

namespace heddle {
namespace {

constexpr PortRange kUsualMeetingPorts{.first = 10'000, .last = 32'767};
constexpr int kFewestMeetingPorts = 1000;
// Each start has its own run of so many ports, since the last one's may linger in TIME_WAIT.
constexpr std::uint64_t kPortsPerStart = 101;

// The kernel starts no program with a longer NAME=VALUE, its NUL included.
constexpr std::size_t kLongestVariable = 128 * kKiB;

bool is_on_one_node(const GangPlace& gang) {
  return std::ranges::count(*gang.nodes, gang.nodes->front()) == std::ssize(*gang.nodes);
}

struct LocalPlace {
  std::int64_t node_rank = 0;
  std::int64_t rank = 0;
  std::int64_t size = 1;
};

LocalPlace local_place_of(const Launch& launch) {
  const GangPlace& gang = launch.gang.value();
  // Programs take LOCAL_RANK for the number of their device, and a task sees only its own, from 0.
  const auto has_gpus = [](const GroupSpec& group) { return group.resources.contains(kGpu); };
  if (std::ranges::any_of(launch.job->spec.groups, has_gpus)) return {.node_rank = gang.rank};

  const std::vector<std::string>& nodes = *gang.nodes;
  const auto own = nodes.begin() + gang.rank;
  const std::set<std::string_view> earlier(nodes.begin(), std::ranges::find(nodes, *own));
  return {.node_rank = std::ssize(earlier),
          .rank = std::count(nodes.begin(), own, *own),
          .size = std::ranges::count(nodes, *own)};
}

}  // namespace

PortRange meeting_ports(std::string_view ephemeral_range) {
  const auto ends = split(ephemeral_range.substr(0, ephemeral_range.find('\n')), '\t');
  const auto low = ends.size() == 2 ? parse_number<std::uint16_t>(ends[0]) : std::nullopt;
  const auto high = ends.size() == 2 ? parse_number<std::uint16_t>(ends[1]) : std::nullopt;
  if (low && *low >= kUsualMeetingPorts.first + kFewestMeetingPorts) {
    return {.first = kUsualMeetingPorts.first, .last = static_cast<std::uint16_t>(*low - 1)};
  }
  if (high && *high <= UINT16_MAX - kFewestMeetingPorts) {
    return {.first = static_cast<std::uint16_t>(*high + 1), .last = UINT16_MAX};
  }
  return kUsualMeetingPorts;
}

std::uint16_t choose_gang_port(const Launch& launch, PortRange ports,
                               const std::function<bool(std::uint16_t)>& is_free) {
  // The time keeps apart the jobs of two daemons on one machine, whose ids are the same.
  const auto submitted =
      static_cast<std::uint64_t>(launch.job->submitted.time_since_epoch().count());
  const std::uint64_t first = submitted + raw(launch.job->id) +
                              (static_cast<std::uint64_t>(launch.number) * kPortsPerStart);
  const std::uint64_t count = ports.last + 1U - ports.first;
  const auto port_at = [&](std::uint64_t step) {
    return static_cast<std::uint16_t>(ports.first + ((first + step) % count));
  };
  if (!is_on_one_node(launch.gang.value())) return port_at(0);
  for (std::uint64_t step = 0; step < count; ++step) {
    if (is_free(port_at(step))) return port_at(step);
  }
  return port_at(0);
}

void add_gang_variables(const Launch& launch, std::uint16_t port, Environment& env) {
  const GangPlace& gang = launch.gang.value();
  env.erase("HEDDLE_PEERS");
  if (std::string peers = join(*gang.nodes, ",");
      sizeof "HEDDLE_PEERS=" + peers.size() <= kLongestVariable) {
    env["HEDDLE_PEERS"] = std::move(peers);
  }
  env["HEDDLE_RANK"] = env["RANK"] = std::to_string(gang.rank);
  env["HEDDLE_SIZE"] = env["WORLD_SIZE"] = std::to_string(gang.nodes->size());
  const LocalPlace local = local_place_of(launch);
  env["LOCAL_RANK"] = std::to_string(local.rank);
  env["LOCAL_WORLD_SIZE"] = std::to_string(local.size);
  env["GROUP_RANK"] = env["NODE_RANK"] = std::to_string(local.node_rank);
  // A node's name need not be a host's.
  const std::string& first = gang.first_address.empty() ? gang.nodes->front() : gang.first_address;
  env["MASTER_ADDR"] = is_on_one_node(gang) ? "127.0.0.1" : first;
  env.emplace(kPortVariable, std::to_string(port));
}

}  // namespace heddle
