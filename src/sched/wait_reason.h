#pragma once

#include <string>
#include <variant>

#include "model/ids.h"
#include "model/resources.h"

namespace heddle {

struct NoNodes {};

struct FitsNoNode {
  Resources needed;
  Resources largest;
};

// First in line, and room is held for it as it frees.
struct NoRoom {
  Resources needed;
  Resources free;  // On the node where room is held.
};

struct Behind {
  JobId earlier{};
};

using WaitReason = std::variant<NoNodes, FitsNoNode, NoRoom, Behind>;

// A sentence with the numbers and what would help.
std::string explain(const WaitReason& reason);

}  // namespace heddle
