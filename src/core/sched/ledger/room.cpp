#include "core/sched/ledger/room.h"

namespace heddle {

void ResourceNames::add(std::string_view name) {
  if (!find(name) && names_.size() < kKinds) names_.emplace_back(name);
}

std::optional<Kind> ResourceNames::find(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) return std::nullopt;
  return static_cast<Kind>(found - names_.begin());
}

Room ResourceNames::to_room(const Resources& basic, const NamedResources& named) const {
  Room room{{basic.millicores, basic.memory_mib, basic.tasks}};
  for (const auto& [name, amount] : named) {
    if (const std::optional<Kind> kind = find(name)) room[*kind] = amount;
  }
  return room;
}

Amounts ResourceNames::to_amounts(const Room& room) const {
  Amounts amounts;
  for (Kind kind = 0; kind < count(); ++kind) {
    if (kind == kSlotKind || room[kind] == kUnlimited) continue;
    amounts[name(kind)] = static_cast<double>(room[kind]) / units_per_amount(kind);
  }
  return amounts;
}

}  // namespace heddle
