#include "cli/attached/latest_output.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "os/console.h"
#include "os/files.h"

namespace heddle {
namespace {

bool is_output_a_device() {
  struct stat facts{};
  return ::fstat(STDOUT_FILENO, &facts) == 0 && S_ISCHR(facts.st_mode);
}

}  // namespace

Result<> write_task_output(int descriptor, std::string_view bytes) {
  return write_all(descriptor, bytes,
                   descriptor == STDOUT_FILENO ? "standard output" : "standard error");
}

LatestOutput::LatestOutput(bool is_gang)
    : is_gang_(is_gang), is_device_(is_output_a_device()), file_(OutputFile::find()) {}

Result<bool> LatestOutput::enter(const std::string& task, std::int64_t attempt) {
  Task& known = tasks_[task];
  if (attempt <= known.attempt) return attempt == known.attempt;
  known.attempt = attempt;
  known.is_whole = true;
  known.repeats.begin_attempt();
  if (!file_ || !known.writer || known.is_stuck_in_file) return true;
  known.is_stuck_in_file = !TRY(file_->take_out(*known.writer));
  if (!known.is_stuck_in_file) {
    known = {.attempt = attempt};
    print_note(compose(
        "task {} runs again, so its earlier output is taken out of the file; `heddle logs` has it",
        task));
  }
  return true;
}

std::string LatestOutput::filter(const std::string& task, std::string_view bytes) {
  return is_device_ ? std::string(bytes) : tasks_.at(task).repeats.pass(bytes);
}

Result<> LatestOutput::write(const std::string& task, int descriptor, std::string_view bytes) {
  if (!file_ || !file_->receives(descriptor) || bytes.empty()) {
    return write_task_output(descriptor, bytes);
  }
  std::optional<OutputFile::Writer>& writer = tasks_.at(task).writer;
  writer = TRY(file_->write(writer, descriptor, bytes));
  return {};
}

// One that has had several attempts is kept, since an earlier one's node may still be heard from.
void LatestOutput::note_success(const std::string& task) {
  if (is_gang_ || tasks_.at(task).attempt > 1) return;
  judge(task, tasks_.extract(task).mapped());
  if (file_ && tasks_.empty()) file_->settle();
}

void LatestOutput::judge(const std::string& name, const Task& task) {
  if (flaw_) return;
  if (!task.is_whole) {
    flaw_ = {.cause = compose("the job succeeded, but some of task {}'s output is missing", name),
             .remedy = "run it again, or have it write to a file of its own"};
  } else if (!task.repeats.is_exact()) {
    flaw_ = {.cause = compose("the job succeeded, but task {} wrote other output when it ran "
                              "again, and what was printed before could not be taken back",
                              name),
             .remedy = "redirect the output to a file that nothing else writes to"};
  }
}

std::optional<Error> LatestOutput::find_flaw() {
  for (const auto& [name, task] : tasks_) judge(name, task);
  return flaw_;
}

}  // namespace heddle
