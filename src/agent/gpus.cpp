#include "agent/gpus.h"

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "os/child_run.h"

namespace heddle {
namespace {

constexpr Duration kDetectionPatience = std::chrono::seconds(30);

std::vector<std::string_view> own_devices() {
  const char* const listed = std::getenv(kGpuVariable);
  return split(listed == nullptr ? "" : listed, ',');
}

}  // namespace

std::int64_t detect_gpus() {
  std::int64_t found = 0;
  EventLoop loop;
  const Subscription listing = run_child(
      loop, {"nvidia-smi", "--list-gpus"}, kDetectionPatience,
      [&](const Result<ChildResult>& listed) {
        if (listed && listed->status == 0) {
          found = std::ranges::count_if(split(listed->output, '\n'), [](std::string_view line) {
            return line.starts_with("GPU ");
          });
        }
        loop.stop();
      });
  loop.run();
  return std::getenv(kGpuVariable) == nullptr
             ? found
             : std::min<std::int64_t>(found, std::ssize(own_devices()));
}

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
