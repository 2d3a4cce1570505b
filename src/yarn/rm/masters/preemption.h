#pragma once

#include <vector>

#include "core/lifecycle/state/running_attempt.h"
#include "yarn/proto/calls.pb.h"

namespace heddle::yarn {

// Whether the container is to be listed in a preemption message.
bool is_under_notice(const RunningAttempt& attempt);

// The strict contract says what will happen. The negotiable one, which is all that masters written
// for the capacity scheduler read, names the same containers and all of their room.
pb::PreemptionMessageProto preemption_message(const Job& job,
                                              const std::vector<const RunningAttempt*>& victims);

}  // namespace heddle::yarn
