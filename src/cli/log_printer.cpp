#include "cli/log_printer.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "cli/output.h"
#include "yarn/tfile/tfile.h"

namespace heddle {
namespace {

constexpr std::size_t kLongestHeldLine = 64 * kKiB;
constexpr std::string_view kWhyOutputIsDropped =
    "since logs are capped at max_log_size and max_total_log_size, or its node's disk was full";

std::string task_in(const Json& attempt) {
  return printable(cell(attempt.at("group")) + "." + cell(attempt.at("index")));
}

// One line for a page, since a gang's tasks all go for one reason.
std::string preemption_text(const Json& attempts) {
  const Json& first = attempts.front();
  const std::int64_t others = std::ssize(attempts) - 1;
  return compose("task {}{} {}{}", task_in(first),
                 others == 0 ? "" : compose(", like {},", counted(others, "other")),
                 cell(first.at("message")),
                 first.at("requeued") == true ? "; it will run again" : "");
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

std::string labelled(std::string_view label, std::string_view lines) {
  std::string text;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    text += compose("{} | {}\n", label, line);
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
  return text;
}

}  // namespace

LogPrinter::LogPrinter(std::string query, std::int64_t tasks, bool prefix)
    : query_(std::move(query)),
      prefix_(prefix || (tasks > 1 && ::isatty(STDOUT_FILENO) == 1)),
      by_line_(prefix || tasks > 1) {}

void LogPrinter::attach(LatestOutput& latest, std::function<void(const Json&)> on_end) {
  latest_ = &latest;
  on_end_ = std::move(on_end);
}

void LogPrinter::fall_back_on_aggregated(std::optional<std::string> file,
                                         std::optional<std::int64_t> tail) {
  falls_back_ = true;
  file_ = std::move(file);
  tail_ = tail;
}

Result<Json> LogPrinter::print_all(Client& client) {
  Result<Json> job = print_pages(client);
  if (progress_ != nullptr) progress_->end();
  return job;
}

Result<Json> LogPrinter::print_pages(Client& client) {
  for (std::string cursor;;) {
    Json page = TRY(client.await(compose("{}&cursor={}", query_, cursor)));
    const ProgressLine::Hidden hidden =
        progress_ == nullptr ? ProgressLine::Hidden() : progress_->hide();
    TRY(print_page(page));
    // One task's bytes pass as they are, so the terminal is then that task's.
    const bool may_be_mid_line = is_error_mid_line_ || (!by_line_ && has_printed());
    if (progress_ != nullptr && (may_be_mid_line || page.at("done") == true)) progress_->end();
    cursor = cell(page.at("cursor"));
    if (page.at("done") == false) continue;
    for (const auto& [source, line] : unfinished_lines_) TRY(print_lines(source, line + "\n"));
    return std::move(page.at("job"));
  }
}

Result<> LogPrinter::print_page(const Json& page) {
  for (const Json& chunk : page.at("chunks")) TRY(print_chunk(chunk));
  if (!page.at("preempted").empty()) print_note(preemption_text(page.at("preempted")));
  for (const Json& attempt : page.value("unreachable", Json())) {
    if (TRY(print_aggregated(attempt))) continue;
    TRY(tell_of_missing(attempt, compose("output of task {} is {}", task_in(attempt),
                                         whereabouts_of_output(attempt))));
  }
  for (const Json& attempt : page.value("cut_short", Json())) {
    TRY(tell_of_missing(attempt, compose("the latest output of task {} is missing, {}",
                                         task_in(attempt), kWhyOutputIsDropped)));
  }
  for (const Json& attempt : page.value("ended", Json())) TRY(end_attempt(attempt));
  return {};
}

Result<bool> LogPrinter::is_wanted(const Json& attempt) {
  if (latest_ == nullptr) return true;
  return latest_->enter(task_in(attempt), attempt.at("attempt"));
}

Result<> LogPrinter::tell_of_missing(const Json& attempt, std::string_view note) {
  is_whole_ = false;
  if (!TRY(is_wanted(attempt))) return {};
  if (latest_ != nullptr) latest_->note_missing(task_in(attempt));
  print_note(note);
  return {};
}

Result<> LogPrinter::print_chunk(const Json& chunk) {
  if (!TRY(is_wanted(chunk))) return {};
  const std::string task = task_in(chunk);
  begun_.emplace(task, chunk.at("attempt"));
  if (marks_attempts_) TRY(mark_attempt(task, chunk.at("attempt")));
  if (const std::int64_t dropped = chunk.at("dropped_bytes"); dropped > 0) {
    TRY(tell_of_missing(
        chunk, compose("{} of task {}'s {} is missing here, {}", format_size(dropped), task,
                       printable(file_.value_or(cell(chunk.at("stream")))), kWhyOutputIsDropped)));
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

Result<bool> LogPrinter::print_aggregated(const Json& attempt) {
  const Json place = attempt.value("aggregated", Json());
  // What has been printed of an attempt must not come again.
  if (!falls_back_ || place.is_null() ||
      begun_.contains({task_in(attempt), attempt.at("attempt")})) {
    return false;
  }
  if (!aggregated_) {
    Result<AggregatedLogs> opened = AggregatedLogs::open(cell(place.at("folder")));
    if (!opened) print_note("cannot read the aggregated logs: " + describe(opened.error()));
    aggregated_ = std::move(opened).value_or(AggregatedLogs());
  }
  const auto files = aggregated_->files_of(cell(place.at("container_id")));
  if (!files) return false;
  for (const std::string stream : {"stdout", "stderr"}) {
    const auto found = files->find(file_.value_or(stream));
    if (found == files->end() || (file_ && stream == "stderr")) continue;
    const std::string_view text = tail_ ? last_lines(found->second, *tail_) : found->second;
    is_whole_ = is_whole_ && !text.starts_with(yarn::kDroppedLogNote);
    Json chunk = attempt;
    chunk.update({{"stream", stream}, {"dropped_bytes", 0}, {"data", bytes_to_json(text)}});
    if (!text.empty()) TRY(print_chunk(chunk));
  }
  return true;
}

Result<> LogPrinter::mark_attempt(const std::string& task, std::int64_t attempt) {
  if (attempt == 1 || std::exchange(marked_attempts_[task], attempt) == attempt) return {};
  if (std::exchange(is_error_mid_line_, false)) TRY(write_task_output(STDERR_FILENO, "\n"));
  print_note(compose("attempt {} of task {} starts here", attempt, task));
  return {};
}

// Half a line of an attempt that runs again would never be repeated in that form.
Result<> LogPrinter::end_attempt(const Json& attempt) {
  const std::string task = task_in(attempt);
  const bool is_latest = TRY(is_wanted(attempt));
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    const auto held = unfinished_lines_.extract({task, attempt.at("attempt"), descriptor});
    const bool is_left = descriptor == STDOUT_FILENO && attempt.at("state") == "pending";
    if (held && is_latest && !is_left) TRY(print_lines(held.key(), held.mapped() + "\n"));
  }
  if (is_latest && attempt.at("state") == "succeeded") latest_->note_success(task);
  on_end_(attempt);
  return {};
}

Result<> LogPrinter::print_lines(const Source& source, std::string_view lines) {
  const auto& [task, attempt, descriptor] = source;
  std::string text = latest_ != nullptr && descriptor == STDOUT_FILENO
                         ? latest_->filter(task, lines)
                         : std::string(lines);
  if (prefix_) text = labelled(attempt == 1 ? task : compose("{} #{}", task, attempt), text);
  if (descriptor == STDERR_FILENO && !text.empty()) is_error_mid_line_ = !text.ends_with('\n');
  return latest_ == nullptr ? write_task_output(descriptor, text)
                            : latest_->write(task, descriptor, text);
}

}  // namespace heddle
