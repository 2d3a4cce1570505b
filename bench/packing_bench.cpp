// How many of a cluster's GPUs get placed when Alibaba's pods arrive one by one and never leave.
// The data is from Weng et al., "Beware of Fragmentation", USENIX ATC 2023. It keeps its owner's
// terms, so it is not part of the project.

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <random>

#include "base/text.h"
#include "driving.h"
#include "sim/traces/line_reader.h"

namespace heddle::bench {
namespace {

constexpr std::uint32_t kShuffles = 9;

// Millicores, MiB and GPUs. A pod that wants part of a GPU is listed with one.
using Size = std::array<std::int64_t, 3>;
using Sizes = std::vector<Size>;
constexpr std::size_t kGpus = 2;

// Both files have a name, and then these three columns.
Result<Sizes> read_sizes(const std::string& path) {
  Sizes sizes;
  bool is_header = true;
  TRY(sim::read_lines(path, [&](std::string_view line) -> Result<> {
    if (std::exchange(is_header, false)) return {};
    const std::vector<std::string_view> fields = split(line, ',');
    Size& size = sizes.emplace_back();
    for (std::size_t kind = 0; kind < size.size(); ++kind) {
      const auto number =
          parse_number<std::int64_t>(kind + 1 < fields.size() ? fields[kind + 1] : "");
      if (!number) {
        return invalid("does not give cores, memory and GPUs after its name",
                       "use the file as it is in cluster-trace-gpu-v2023 of alibaba/clusterdata");
      }
      size[kind] = *number;
    }
    return {};
  }));
  return sizes;
}

std::int64_t through_control(const Sizes& nodes, const Sizes& pods) {
  const auto gpus_of = [](const Size& size) {
    return size[kGpus] > 0 ? NamedResources{{std::string(kGpu), size[kGpus]}} : NamedResources{};
  };
  Control control({}, {});
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    NodeSpec node = node_of(compose("n{}", i), nodes[i][0] / 1000);
    node.capacity.memory_mib = nodes[i][1];
    node.resources = gpus_of(nodes[i]);
    control.reconciler().observe_node({}, {.spec = node});
  }
  std::int64_t placed = 0;
  for (const Size& pod : pods) {
    const JobId id = must_submit(control, {},
                                 {.groups = {{.millicores = pod[0],
                                              .memory_mib = std::max<std::int64_t>(pod[1], 1),
                                              .resources = gpus_of(pod)}}});
    if (all_of_kind<Start>(control.decide({})).empty()) {
      cancel_at_once(control, {}, id);
    } else {
      placed += pod[kGpus];
    }
  }
  control.view().audit();
  return placed;
}

// Each pod goes to the first node with the lowest score of those that it fits.
template <class Score>
std::int64_t by_score(Sizes free, const Sizes& pods, const Score& score) {
  std::int64_t placed = 0;
  for (const Size& pod : pods) {
    Size* best = nullptr;
    for (Size& node : free) {
      if (!std::ranges::equal(pod, node, std::less_equal{})) continue;
      if (best == nullptr || score(node) < score(*best)) best = &node;
    }
    if (best == nullptr) continue;
    std::ranges::transform(*best, pod, best->begin(), std::minus{});
    placed += pod[kGpus];
  }
  return placed;
}

void compare(const Sizes& nodes, const Sizes& pods) {
  Size largest{};
  std::int64_t gpus = 0;
  for (const Size& node : nodes) {
    std::ranges::transform(largest, node, largest.begin(), std::ranges::max);
    gpus += node[kGpus];
  }
  const auto any = [](const Size& /*free*/) { return 0; };
  const auto room_left = [&](const Size& free) {
    double sum = 0;
    for (std::size_t kind = 0; kind < free.size(); ++kind) {
      sum += static_cast<double>(free[kind]) / static_cast<double>(largest[kind]);
    }
    return sum;
  };
  const auto percent = [&](std::int64_t placed) {
    return 100 * static_cast<double>(placed) / static_cast<double>(gpus);
  };
  std::printf("%zu pods on %zu nodes: the share of the %ld GPUs that is placed\n", pods.size(),
              nodes.size(), gpus);
  std::printf("%-12s %9s %9s %9s\n", "order", "heddle", "first fit", "best fit");
  for (std::uint32_t seed = 0; seed <= kShuffles; ++seed) {
    Sizes order = pods;
    if (seed > 0) std::ranges::shuffle(order, std::mt19937(seed));
    std::printf("%-12s %8.2f%% %8.2f%% %8.2f%%\n",
                seed == 0 ? "the file's" : compose("shuffle {}", seed).c_str(),
                percent(through_control(nodes, order)), percent(by_score(nodes, order, any)),
                percent(by_score(nodes, order, room_left)));
  }
}

Result<> run(const std::string& folder) {
  const std::string nodes = folder + "/openb_node_list_all_node.csv";
  const std::string pods = folder + "/openb_pod_list_default.csv";
  if (!std::filesystem::exists(nodes) || !std::filesystem::exists(pods)) {
    std::printf(
        "skipped: packing needs %s and %s, from cluster-trace-gpu-v2023 of alibaba/clusterdata\n",
        nodes.c_str(), pods.c_str());
    return {};
  }
  const Sizes node_sizes = TRY(read_sizes(nodes));
  const Sizes pod_sizes = TRY(read_sizes(pods));
  compare(node_sizes, pod_sizes);
  return {};
}

}  // namespace
}  // namespace heddle::bench

int main(int count, char** arguments) {
  const auto done = heddle::bench::run(count > 1 ? arguments[1] : "../shared/data/traces");
  if (done) return 0;
  std::fprintf(stderr, "%s\n", describe(done.error()).c_str());
  return 2;
}
