#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/model/cluster.h"

namespace heddle {

// A node, a rack or a zone, by its number among those of its scope.
using Place = std::uint32_t;

// Which nodes share a rack or a zone. Racks of one name in different zones are different racks.
class Places {
 public:
  void set_node(NodeId id, const NodeSpec& spec);

  [[nodiscard]] Place of(NodeId id, Scope scope) const { return of_[raw(id)][index(scope)]; }
  // By place. Each list is in order of id.
  [[nodiscard]] const std::vector<std::vector<NodeId>>& members(Scope scope) const {
    return members_[index(scope)];
  }
  [[nodiscard]] std::optional<NodeId> find_node(const std::string& name) const;

 private:
  static constexpr std::size_t kScopes = names_of(Scope{}).size();
  static std::size_t index(Scope scope) { return static_cast<std::size_t>(scope); }

  std::vector<std::array<Place, kScopes>> of_;
  std::array<std::vector<std::vector<NodeId>>, kScopes> members_;
  std::array<std::map<std::pair<std::string, std::string>, Place>, kScopes> by_name_;
};

}  // namespace heddle
