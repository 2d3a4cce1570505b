#include "agent/gpus.h"

#include <cstdlib>

#include "model/text.h"

namespace heddle {
namespace {

std::vector<std::string_view> own_devices() {
  const char* const listed = std::getenv(kGpuVariable);
  return split(listed == nullptr ? "" : listed, ',');
}

}  // namespace

Result<> check_gpus(const NodeSpec& node) {
  const auto declared = node.resources.find(kGpu);
  const std::int64_t listed = std::ssize(own_devices());
  if (declared == node.resources.end() || listed == 0 || declared->second <= listed) return {};
  return fail({.place = "local.resources.gpu",
               .cause = compose("the config declares {}, but the daemon's {} lists {}",
                                counted(declared->second, "GPU"), kGpuVariable, listed),
               .remedy = "declare fewer, or start the daemon with more in that variable"});
}

std::optional<std::string> visible_gpus(const NodeSpec& node,
                                        const std::vector<std::int64_t>& gpus) {
  if (gpus.empty() && !node.resources.contains(kGpu)) return std::nullopt;
  const std::vector<std::string_view> own = own_devices();
  std::vector<std::string> devices;
  for (const std::int64_t gpu : gpus) {
    if (own.empty()) {
      devices.push_back(std::to_string(gpu));
    } else if (gpu < std::ssize(own)) {
      devices.emplace_back(own[static_cast<std::size_t>(gpu)]);
    }
  }
  return join(devices, ",");
}

}  // namespace heddle
