#pragma once

// How the two programs, `heddle` and `heddled`, run each other. They are in one folder.

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace heddle {

// In a child of this process, a path to the program that this process runs.
constexpr const char* kOwnProgram = "/proc/self/exe";
// With a number behind it, a path by which spawn() runs a program that this process has open.
constexpr std::string_view kOwnDescriptors = "/proc/self/fd/";
// A descriptor of `heddled`, which supervisors hold and a container's first process inherits.
constexpr int kDaemonProgramFd = 4;

// For `heddle`: becomes `heddled`. It returns only on failure.
Error exec_daemon_program(const std::vector<std::string>& arguments);

// For `heddle`: runs `heddled` to its end, and gives what it printed. Its errors go to ours.
Result<std::string> output_of_daemon_program(const std::vector<std::string>& arguments);

// For `heddled`: a path by which its children can run `heddle`. The first call opens the file, so
// that an upgrade which replaces it does not pair this daemon with another version.
const Result<std::string>& client_program();

}  // namespace heddle
