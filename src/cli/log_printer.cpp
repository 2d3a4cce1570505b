#include "cli/log_printer.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "cli/output.h"
#include "os/files.h"

namespace heddle {
namespace {

constexpr std::size_t kLongestHeldLine = 64 * kKiB;

// One line for a page, since a gang's tasks all go for one reason.
void tell_of_preemption(const Json& attempts) {
  if (attempts.empty()) return;
  const Json& first = attempts.front();
  const std::int64_t others = std::ssize(attempts) - 1;
  print_note(compose("task {}.{}{} {}{}", cell(first.at("group")), cell(first.at("index")),
                     others == 0 ? "" : compose(", like {},", counted(others, "other")),
                     cell(first.at("message")),
                     first.at("requeued") == true ? "; it will run again" : ""));
}

std::string whereabouts_of_output(const Json& task) {
  const Json url = task.value("url", Json());
  if (url.is_null()) {
    return compose("missing, since its node {} cannot be reached", cell(task.at("node")));
  }
  return compose(
      "kept by its NodeManager, at {}; once aggregated, see `yarn logs -applicationId {}`",
      cell(url), cell(task.at("application_id")));
}

}  // namespace

LogPrinter::LogPrinter(std::string query, std::int64_t tasks, bool prefix)
    : query_(std::move(query)),
      prefix_(prefix || (tasks > 1 && ::isatty(STDOUT_FILENO) == 1)),
      by_line_(prefix || tasks > 1) {}

Result<Json> LogPrinter::print_all(Client& client) {
  for (std::string cursor;;) {
    Json page = TRY(client.await(compose("{}&cursor={}", query_, cursor)));
    for (const Json& chunk : page.at("chunks")) TRY(print_chunk(chunk));
    tell_of_preemption(page.at("preempted"));
    for (const Json& task : page.value("unreachable", Json())) {
      print_note(printable(compose("output of task {}.{} is {}", cell(task.at("group")),
                                   cell(task.at("index")), whereabouts_of_output(task))));
    }
    cursor = cell(page.at("cursor"));
    if (page.at("done") == false) continue;
    for (const auto& [source, line] : unfinished_lines_) TRY(print_lines(source, line + "\n"));
    return std::move(page.at("job"));
  }
}

Result<> LogPrinter::print_chunk(const Json& chunk) {
  const std::string task = printable(cell(chunk.at("group")) + "." + cell(chunk.at("index")));
  if (const std::int64_t dropped = chunk.at("dropped_bytes"); dropped > 0) {
    print_note(compose("{} of task {}'s {} is missing here, since logs are capped at max_log_size",
                       format_size(dropped), task, cell(chunk.at("stream"))));
  }
  const Source source{task, chunk.at("attempt"),
                      chunk.at("stream") == "stdout" ? STDOUT_FILENO : STDERR_FILENO};
  std::string bytes = cell(chunk.at("data"));
  if (!by_line_) return print_lines(source, bytes);

  if (auto held = unfinished_lines_.extract(source)) bytes.insert(0, held.mapped());
  std::size_t whole = bytes.rfind('\n') + 1;
  if (bytes.size() - whole > kLongestHeldLine) whole = bytes.size();
  if (whole < bytes.size()) unfinished_lines_[source] = bytes.substr(whole);
  return print_lines(source, std::string_view(bytes).substr(0, whole));
}

Result<> LogPrinter::print_lines(const Source& source, std::string_view lines) const {
  const auto& [task, attempt, descriptor] = source;
  const char* const place = descriptor == STDOUT_FILENO ? "standard output" : "standard error";
  if (!prefix_) return write_all(descriptor, lines, place);
  const std::string label = attempt == 1 ? task : compose("{} #{}", task, attempt);
  std::string labelled;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    labelled += compose("{} | {}\n", label, line);
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
  return write_all(descriptor, labelled, place);
}

}  // namespace heddle
