#pragma once

#include "core/model/records.h"

namespace heddle {

// The writes that move every time of the unfinished work by `step`. On a clock that has been set by
// as much, each limit, grace and wait then has as long to go as before.
Batch shift_times(Snapshot snapshot, Duration step);

}  // namespace heddle
