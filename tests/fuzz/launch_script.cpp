#include "yarn/node/launch_script.h"

#include "yarn/records/parse_message.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace heddle;
  if (const auto context =
          yarn::parse_message<yarn::pb::ContainerLaunchContextProto>({data, size})) {
    ensure(yarn::launch_script(*context, "/logs", {}).ends_with("\"\n"),
           "it ends with the command");
  }
  return 0;
}
