#include "agent/logs/log_folder.h"

#include <sys/inotify.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "os/files.h"

namespace heddle {
namespace {

constexpr Duration kPollInterval{250};
constexpr int kRemovalsAtOnce = 500;

}  // namespace

// One job's inotify watch, shared by all who follow that job.
struct LogFolder::Watch {
  Watch(LogFolder& owner, JobId id) : logs(owner), job(id) {
    const std::string folder = logs.folder_of(job);
    std::ignore = make_folder(folder, 0700);
    descriptor = ::inotify_add_watch(logs.inotify_.get(), folder.c_str(), IN_MODIFY);
  }

  ~Watch() {
    logs.watches_.erase(job);
    ::inotify_rm_watch(logs.inotify_.get(), descriptor);
    logs.remove_if_unused(job);
  }

  LogFolder& logs;
  JobId job;
  int descriptor = -1;
};

LogFolder::LogFolder(EventLoop& loop, std::string path, std::optional<std::int64_t> max_bytes,
                     std::function<bool(JobId)> may_write)
    : loop_(loop),
      path_(std::move(path)),
      may_write_(std::move(may_write)),
      inotify_(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)),
      budget_(loop, path_, max_bytes, [this](JobId job) { remove_if_unused(job); }) {
  if (inotify_) readable_ = loop.on_readable(inotify_.get(), [this] { on_events(); });
}

std::string LogFolder::folder_of(JobId id) const { return job_log_folder(path_, id); }

// A folder with logs in it stays too, since rmdir() refuses it.
void LogFolder::remove_if_unused(JobId id) const {
  if (!may_write_(id) && !watches_.contains(id)) ::rmdir(folder_of(id).c_str());
}

JobId LogFolder::find_last_job() const {
  std::uint64_t last = 0;
  for (const std::string& name : list_folder(path_)) {
    last = std::max(last, parse_number<std::uint64_t>(name).value_or(0));
  }
  return JobId{last};
}

std::string LogFolder::stem(AttemptId id) const { return log_stem(path_, id); }

void LogFolder::clear(AttemptId id) const {
  if (exists(folder_of(id.job))) remove_logs(stem(id));
}

std::vector<LogRead> LogFolder::read(const LogAsk& ask) const {
  std::vector<LogRead> reads;
  std::int64_t budget = ask.budget;
  for (const LogWant& want : ask.wants) {
    const LogRead& read =
        reads.emplace_back(read_attempt(want, want.share > 0 ? want.share : budget, ask.claim));
    if (want.share > 0) continue;
    if (!read.at_end) break;
    for (const LogPiece& piece : read.pieces) budget -= std::ssize(piece.bytes);
  }
  return reads;
}

LogRead LogFolder::read_attempt(const LogWant& want, std::int64_t most,
                                const std::optional<LogClaim>& claim) const {
  LogRead read;
  for (const Stream stream : kStreams) {
    const std::string path = log_path(stem(want.attempt), stream);
    std::int64_t offset = stream == Stream::kStdout ? want.stdout_offset : want.stderr_offset;
    std::int64_t left = most;
    while (left > 0) {
      LogPiece piece = read_log(path, offset, left, claim);
      if (piece.bytes.empty()) break;
      piece.stream = stream;
      offset = piece.offset + std::ssize(piece.bytes);
      left -= std::ssize(piece.bytes);
      read.pieces.push_back(std::move(piece));
    }
    read.at_end = read.at_end && left > 0;
    read.lacks_end = read.lacks_end || log_lacks_end(path);
  }
  return read;
}

void LogFolder::remove(const std::vector<JobId>& jobs, JobId before) {
  to_remove_.insert(to_remove_.end(), jobs.begin(), jobs.end());
  if (before != JobId{}) {
    for (const std::string& name : list_folder(path_)) {
      const std::optional<std::uint64_t> job = parse_number<std::uint64_t>(name);
      if (job && JobId{*job} < before) to_remove_.push_back(JobId{*job});
    }
  }
  if (!next_removal_) remove_some();
}

void LogFolder::remove_some() {
  namespace files = std::filesystem;
  std::error_code skipped;
  int left = kRemovalsAtOnce;
  while (!to_remove_.empty() && --left > 0) {
    const std::string folder = folder_of(to_remove_.back());
    files::directory_iterator file(folder, skipped);
    while (file != files::end(file) && --left > 0 && files::remove(*file, skipped)) {
      file.increment(skipped);
    }
    if (left == 0) break;
    files::remove(folder, skipped);
    budget_.note_removal(to_remove_.back());
    to_remove_.pop_back();
  }
  next_removal_ =
      to_remove_.empty() ? nullptr : loop_.after(Duration::zero(), [this] { remove_some(); });
}

Subscription LogFolder::watch(JobId id, std::function<void()> call) {
  std::shared_ptr<Watch> watch = watches_[id].lock();
  if (!watch) watches_[id] = watch = std::make_shared<Watch>(*this, id);
  // inotify has a quota per user, and a full disk has no room for the folder.
  if (watch->descriptor < 0) return loop_.after(kPollInterval, std::move(call));
  return listeners_.add(watch->descriptor, [watch, call = std::move(call)] { call(); });
}

void LogFolder::on_events() {
  std::array<char, 16384> events{};
  const ssize_t length = ::read(inotify_.get(), events.data(), events.size());
  std::set<int> changed;
  for (ssize_t at = 0; at < length;) {
    inotify_event event{};
    std::memcpy(&event, events.data() + at, sizeof event);
    at += static_cast<ssize_t>(sizeof event + event.len);
    changed.insert(event.wd);
    if ((event.mask & IN_Q_OVERFLOW) == 0) continue;
    for (const auto& [job, watch] : watches_) changed.insert(watch.lock()->descriptor);
  }
  for (const int descriptor : changed) listeners_.tell(descriptor);
}

}  // namespace heddle
