#pragma once

#include "base/error.h"
#include "referee/log.h"
#include "referee/model.h"

namespace heddle::referee {

// Runs the scenario's TOML through the simulator, as `heddle sim --events` does, and reads the
// events. It stops before `until` once the jobs that matter have ended. Nothing else of the referee
// touches the scheduler. With `audit`, the scheduler also checks its own ledger after every round.
Result<Log> play(const Model& model, Millis until, bool audit);

}  // namespace heddle::referee
