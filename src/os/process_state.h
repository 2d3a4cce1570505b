#pragma once

#include <sys/types.h>

namespace heddle {

// Whether a signal or a debugger has stopped the process.
bool is_process_stopped(pid_t pid);

}  // namespace heddle
