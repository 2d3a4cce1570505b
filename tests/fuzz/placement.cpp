#include "yarn/translate/placement.h"

#include "yarn/records/parse_message.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace heddle;
  const yarn::Names labels = yarn::parse_labels({data, size}).value_or(yarn::Names());
  ensure(!labels.contains(""), "a label has a name");
  const auto constraint = yarn::parse_message<yarn::pb::PlacementConstraintProto>({data, size});
  if (!constraint) return 0;
  if (const auto rules = yarn::to_rules(*constraint, "application_1_0001", {"a"})) {
    ensure(rules->counted.empty() == !(rules->max_per_node || rules->one_per_rack),
           "a limit names the tag that it counts");
  }
  return 0;
}
