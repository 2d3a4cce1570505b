#pragma once

#include "referee/generator/dice.h"
#include "referee/model.h"

namespace heddle::referee {

// Each fills in a model that has only its family.

// A few jobs and changes on any cluster. In the standing family no task ever ends.
void make_workload(Dice& dice, Model& model);
// Applications whose long-lived masters may leave no room for each other's workers.
void make_masters(Dice& dice, Model& model);
// A few large jobs, beside endless streams of small tasks.
void make_streams(Dice& dice, Model& model);
// Leaves, or the users of one leaf, that never run out of work.
void make_queue_backlogs(Dice& dice, Model& model);
void make_user_backlogs(Dice& dice, Model& model);

constexpr std::int64_t kEndlessTasks = 500'000;

}  // namespace heddle::referee
