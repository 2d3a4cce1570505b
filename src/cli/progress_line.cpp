#include "cli/progress_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <thread>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "cli/colour.h"
#include "cli/job_text.h"
#include "client/client.h"
#include "os/files.h"

namespace heddle {
namespace {

constexpr Duration kRedrawEvery{500};
constexpr std::int64_t kTaskBarWidth = 20;
constexpr std::size_t kUsualColumns = 80;
constexpr std::string_view kEraseToEndOfLine = "\x1b[K";

std::size_t terminal_columns() {
  winsize size{};
  const bool is_known = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return is_known ? size.ws_col : kUsualColumns;
}

// After `heddle wait 7 &` the line belongs to the shell.
bool has_lost_terminal() {
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

}  // namespace

std::string progress_text(const Json& job) {
  const Json& counts = job.at("task_counts");
  const std::int64_t total = counts.at("total");
  const std::string subject = "job " + cell(job.at("id"));
  if (job.at("started_at").is_null()) {
    return compose("{}: {} for {}", subject, state_text(job),
                   run_time_text(job.at("submitted_at").get<double>(), std::nullopt));
  }
  // An application has no known end: its master asks for tasks as it goes.
  if (total <= 1 || job.at("cancelling") == true || !job.at("application_id").is_null()) {
    return compose("{}: {}, {}", subject, state_text(job), run_time_text(job));
  }
  const std::int64_t done = counts.at("succeeded");
  const std::int64_t failed = counts.at("failed");
  std::string bar(static_cast<std::size_t>(kTaskBarWidth * (done + failed) / total), '#');
  bar.resize(kTaskBarWidth, '.');
  return compose("{}: [{}] {} of {} done{}, {} running, {}", subject, bar, done, total,
                 failed == 0 ? "" : compose(", {} failed", failed), cell(counts.at("running")),
                 run_time_text(job));
}

ProgressLine::ProgressLine(std::optional<std::string> dir)
    : dir_(std::move(dir)), is_on_terminal_(is_capable_terminal(STDERR_FILENO)) {}

void ProgressLine::follow(Subject subject) {
  const Hidden hidden = hide();
  if (!hidden || has_ended_) return;
  if (!subject_) std::thread(&ProgressLine::keep_drawing, shared_from_this()).detach();
  subject_ = std::move(subject);
}

ProgressLine::Hidden ProgressLine::hide() {
  if (!is_on_terminal_) return {};
  Hidden hidden(mutex_);
  if (std::exchange(is_drawn_, false) && !has_lost_terminal()) {
    std::ignore = write_all(STDERR_FILENO, compose("\r{}", kEraseToEndOfLine), "");
  }
  return hidden;
}

void ProgressLine::end() {
  if (const Hidden hidden = hide()) has_ended_ = true;
}

void ProgressLine::keep_drawing() {
  Result<Client> client = unavailable("it has not connected yet", "");
  while (true) {
    std::this_thread::sleep_for(kRedrawEvery);
    Hidden lock(mutex_);
    if (has_ended_) return;
    const std::string path = subject_->path;
    lock.unlock();
    if (!client) client = Client::connect(dir_);
    const Result<Json> job = client ? client->get(path) : fail(client.error());
    lock.lock();
    if (!job) {
      std::ignore = hide();  // The thread that waits says what is wrong.
    } else if (subject_->only_while_pending && job->at("state") != "pending") {
      end();
    } else if (!has_ended_ && path == subject_->path && !has_lost_terminal()) {
      draw(*job);
    }
  }
}

// The cursor is left at the start, so that a note from elsewhere overwrites the line. One that
// wrapped could not be erased.
void ProgressLine::draw(const Json& job) {
  const std::string line =
      (progress_text(job) + subject_->suffix).substr(0, terminal_columns() - 1);
  std::ignore = write_all(STDERR_FILENO, compose("\r{}{}\r", line, kEraseToEndOfLine), "");
  is_drawn_ = true;
}

}  // namespace heddle
