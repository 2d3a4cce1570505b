#include "cli/attached/output_file.h"

#include <sys/stat.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/units.h"
#include "os/console.h"
#include "os/files.h"

namespace heddle {
namespace {

constexpr const char* kOutputPlace = "standard output";

std::int64_t size_of_output() {
  struct stat facts{};
  ::fstat(STDOUT_FILENO, &facts);
  return facts.st_size;
}

std::int64_t next_output_offset() {
  const bool appends = (::fcntl(STDOUT_FILENO, F_GETFL) & O_APPEND) != 0;
  return appends ? size_of_output() : ::lseek(STDOUT_FILENO, 0, SEEK_CUR);
}

Result<> move_bytes_back(const Fd& file, std::int64_t from, std::int64_t to, std::int64_t count) {
  ::lseek(file.get(), to, SEEK_SET);
  for (std::int64_t done = 0; done < count;) {
    const std::string block =
        read_at(file, from + done, static_cast<std::size_t>(std::min(kMiB, count - done)));
    if (block.empty()) return fail(system_error(kOutputPlace, "read back"));
    TRY(write_all(file.get(), block, kOutputPlace));
    done += std::ssize(block);
  }
  return {};
}

}  // namespace

std::optional<OutputFile> OutputFile::find() {
  struct stat out{};
  struct stat err{};
  if (::fstat(STDOUT_FILENO, &out) != 0 || !S_ISREG(out.st_mode)) return std::nullopt;
  OutputFile file;
  file.has_stderr_ =
      ::fstat(STDERR_FILENO, &err) == 0 && err.st_dev == out.st_dev && err.st_ino == out.st_ino;
  return file;
}

bool OutputFile::receives(int descriptor) const {
  return descriptor == STDOUT_FILENO || has_stderr_;
}

std::unique_lock<std::mutex> OutputFile::hold_notes() {
  if (!has_stderr_) return {};
  PrintedNotes& notes = printed_notes();
  std::unique_lock lock(notes.mutex);
  const std::int64_t fresh = notes.bytes - std::exchange(note_bytes_, notes.bytes);
  if (fresh > 0 && !runs_.empty()) add_run(std::nullopt, fresh);
  return lock;
}

Result<OutputFile::Writer> OutputFile::write(std::optional<Writer> writer, int descriptor,
                                             std::string_view bytes) {
  const auto notes = hold_notes();
  const Writer known = add_run(writer, std::ssize(bytes));
  TRY(write_all(descriptor, bytes, kOutputPlace));
  return known;
}

OutputFile::Writer OutputFile::add_run(std::optional<Writer> writer, std::int64_t bytes) {
  if (runs_.empty()) end_ = next_output_offset();
  const Writer known = writer.value_or(runs_.size());
  if (runs_.empty() || runs_.back().writer != known) runs_.push_back({.writer = known});
  runs_.back().bytes += bytes;
  end_ += bytes;
  return known;
}

Result<bool> OutputFile::take_out(Writer writer) {
  const auto notes = hold_notes();
  if (size_of_output() != end_ || next_output_offset() != end_) return false;
  const std::span<Run> runs = std::span(runs_).subspan(writer);
  const auto stays = [&](const Run& run) { return run.writer != writer && run.bytes > 0; };
  Fd file;  // Standard output may not be open for reading, and may write only at the end.
  if (std::ranges::any_of(runs, stays)) {
    file = open_file("/proc/self/fd/1", O_RDWR).value_or(Fd());
    if (!file) return false;
  }
  std::int64_t from = end_;
  for (const Run& run : runs) from -= run.bytes;
  std::int64_t to = from;
  for (Run& run : runs) {
    if (stays(run)) {
      TRY(move_bytes_back(file, from, to, run.bytes));
      to += run.bytes;
    }
    from += run.bytes;
    if (run.writer == writer) run.bytes = 0;
  }
  if (::ftruncate(STDOUT_FILENO, to) != 0) {
    if (!file) return false;
    return fail(system_error(kOutputPlace, "shorten"));
  }
  ::lseek(STDOUT_FILENO, to, SEEK_SET);
  if (has_stderr_) ::lseek(STDERR_FILENO, to, SEEK_SET);
  end_ = to;
  return true;
}

}  // namespace heddle
