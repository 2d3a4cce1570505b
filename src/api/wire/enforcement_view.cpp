#include "api/wire/enforcement_view.h"

#include "api/wire/json_values.h"

namespace heddle {

Json enforcement_view(const Enforcement& enforcement) {
  Json capabilities = Json::array();
  for (const auto& [name, enforced, detail] : enforcement.capabilities) {
    capabilities.push_back({{"name", name}, {"enforced", enforced}, {"detail", detail}});
  }
  return {{"cgroup_version",
           enforcement.cgroup_version == 0 ? Json() : Json(enforcement.cgroup_version)},
          {"cgroups", enforcement.cgroups},
          {"capabilities", std::move(capabilities)},
          {"remedy", text_or_null(enforcement.remedy)}};
}

}  // namespace heddle
