#pragma once

#include "core/model/history.h"
#include "sim/workload.h"

namespace heddle::sim {

// A recorded job as a submission, with what it had left to do at the frame's start. A replay's time
// counts from there.
Submit submit_of(const HistoryJob& job, const HistoryFrame& frame);

// Its name and its id, since names need not differ.
std::string label_of(const HistoryJob& job);

}  // namespace heddle::sim
