#pragma once

// How the two programs, `heddle` and `heddled`, run each other. They are in one folder.

#include <string>
#include <vector>

#include "base/error.h"

namespace heddle {

// In a child of this process, a path to the program that this process runs.
constexpr const char* kOwnProgram = "/proc/self/exe";
// A descriptor of `heddled`, which supervisors hold and a container's first process inherits.
constexpr int kDaemonProgramFd = 4;

// For `heddle`: becomes `heddled`. It returns only on failure.
Error exec_daemon_program(const std::vector<std::string>& arguments);

// For `heddled`: a path by which its children can run `heddle`. The first call opens the file, so
// that an upgrade which replaces it does not pair this daemon with another version.
const Result<std::string>& client_program();

// A path by which children of this process reach one of its descriptors, without inheriting it.
std::string path_for_children(int fd);

}  // namespace heddle
