#include "os/console.h"

#include <exception>

#include "base/text.h"
#include "os/files.h"

namespace heddle {

Result<int> print(std::string_view text) {
  TRY(write_all(STDOUT_FILENO, text, "standard output"));
  return 0;
}

PrintedNotes& printed_notes() {
  static PrintedNotes notes;
  return notes;
}

void print_note(std::string_view line) {
  const std::string text = compose("heddle: {}\n", printable(line));
  PrintedNotes& notes = printed_notes();
  const std::scoped_lock lock(notes.mutex);
  if (write_all(STDERR_FILENO, text, "")) notes.bytes += std::ssize(text);
}

void print_error(const Error& error) { print_note(describe(error)); }

int run_program(int argc, char** argv, Result<int> (*run)(const std::vector<std::string>&)) try {
  const Result<int> status = run({argv + 1, argv + argc});
  if (!status) print_error(status.error());
  return status.value_or(kErrorStatus);
} catch (const std::exception& problem) {
  print_error({.cause = std::string("internal error: ") + problem.what(),
               .remedy = "check that the daemon is of this version, then report it"});
  return kErrorStatus;
}

}  // namespace heddle
