#pragma once

#include <string>
#include <vector>

#include "core/model/node_link.h"

namespace heddle {

// The node's side of the protocol that jobs' masters speak.
class ContainerRuntime {
 public:
  virtual ~ContainerRuntime() = default;

  // What a launch's request means on this node.
  virtual Program translate(const Launch& launch) = 0;
  // Those that have files here.
  [[nodiscard]] virtual std::vector<std::string> applications() const = 0;
  virtual void remove(const std::vector<std::string>& applications) = 0;
};

}  // namespace heddle
