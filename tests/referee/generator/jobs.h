#pragma once

#include "referee/generator/dice.h"
#include "referee/model.h"

namespace heddle::referee {

// A task's size, as percentages of what one node and the queue's limits allow.
struct Size {
  std::int64_t least = 0;
  std::int64_t most = 0;
};
constexpr Size kSmall{10, 35};
constexpr Size kLarge{50, 100};

// A job of one task, with no placement rule but its queue's default labels.
Job plain_job(Dice& dice, const Model& model, std::size_t queue, Size size);

// A job of a few tasks, which may be a gang or have a master, and have any placement rule.
Job varied_job(Dice& dice, const Model& model, std::size_t queue, Size size);

}  // namespace heddle::referee
