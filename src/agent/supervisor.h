#pragma once

#include <csignal>

#include "agent/agent_files.h"

namespace heddle {

// What a supervisor obeys; it also passes SIGQUIT on. It starts with all three blocked, so that
// none can come too early.
constexpr int kStopWithGraceSignal = SIGTERM;
constexpr int kStopAtOnceSignal = SIGUSR1;

// The whole life of a supervisor, the process that is one attempt's parent. It needs no daemon: it
// starts the task, keeps its output, ends its whole process tree, and records the outcome.
void supervise(const AttemptFile& file);

}  // namespace heddle
