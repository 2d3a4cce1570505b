#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace heddle {

// The exit status of a command that could not do its work.
constexpr int kErrorStatus = 2;

// To standard output. It returns the exit status 0, so that a command can end with it.
Result<int> print(std::string_view text);

// To standard error, after "heddle: ".
void print_note(std::string_view line);
void print_error(const Error& error);

// How much those two have written, on any thread. They write nothing while the mutex is held.
struct PrintedNotes {
  std::mutex mutex;
  std::int64_t bytes = 0;
};
PrintedNotes& printed_notes();

// The body of a main(). It prints an error or an exception, and then gives kErrorStatus.
int run_program(int argc, char** argv, Result<int> (*run)(const std::vector<std::string>&));

}  // namespace heddle
