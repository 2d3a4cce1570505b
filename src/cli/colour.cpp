#include "cli/colour.h"

#include <unistd.h>

#include <cstdlib>

#include "base/text.h"

namespace heddle {
namespace {

constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "33";
constexpr std::string_view kCyan = "36";
constexpr std::string_view kFaint = "2";

bool wants_colour() {
  const char* const refusal = std::getenv("NO_COLOR");
  return (refusal == nullptr || *refusal == '\0') && is_capable_terminal(STDOUT_FILENO);
}

// Of a job, a task or a node. Empty for none.
std::string_view colour_of_state(std::string_view state) {
  if (state == "failed" || state == "lost" || state == "unhealthy") return kRed;
  if (state == "succeeded") return kGreen;
  if (state == "running") return kCyan;
  if (state == "cancelled" || state == "requeued" || state == "drained") return kFaint;
  const bool is_in_between = state == "pending" || state == "cancelling" || state == "draining" ||
                             state == "silent" || state == "set_aside";
  return is_in_between ? kYellow : std::string_view();
}

std::string_view colour_of_cell(std::string_view heading, std::string_view text) {
  if (heading == "STATE") return colour_of_state(text);
  return heading == "FAILED" && text != heading && text != "-" ? kRed : std::string_view();
}

std::string painted(std::string_view text, std::string_view colour) {
  return colour.empty() ? std::string(text) : compose("\x1b[{}m{}\x1b[0m", colour, text);
}

}  // namespace

bool is_capable_terminal(int descriptor) {
  const char* const kind = std::getenv("TERM");
  return ::isatty(descriptor) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string coloured_state(std::string_view state) {
  return painted(state, wants_colour() ? colour_of_state(state) : std::string_view());
}

// The colour goes in afterwards, since a table would count its escapes as width, and defuse them.
std::string coloured_table(const Table& table) {
  std::string plain = table.render();
  if (!wants_colour()) return plain;
  const std::vector<std::string>& headings = table.rows().front();
  std::string text;
  std::size_t done = 0;
  for (const std::vector<std::string>& row : table.rows()) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string_view word = trim(row[column]);
      const std::size_t at = plain.find(word, done);
      text.append(plain, done, at - done) +=
          painted(word, colour_of_cell(headings.at(column), word));
      done = at + word.size();
    }
  }
  return text.append(plain, done);
}

}  // namespace heddle
