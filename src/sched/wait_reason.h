#pragma once

#include <functional>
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

// A job's workers that reserve nothing may still name no more than a node's cores.
struct CoresAllNamed {
  std::int64_t named_millicores = 0;
  std::int64_t allowed_millicores = 0;
};

struct NodesAvoided {};

struct MastersAtLimit {
  Resources held;
  Resources allowed;
};

using WaitReason =
    std::variant<NoNodes, FitsNoNode, NoRoom, Behind, CoresAllNamed, NodesAvoided, MastersAtLimit>;

// A sentence with the numbers and what would help.
// `name` says how to speak of another job; without it, that is "job 7".
std::string explain(const WaitReason& reason, const std::function<std::string(JobId)>& name = {});

}  // namespace heddle
