#include "agent/log_folder.h"

#include <sys/inotify.h>

#include <array>
#include <cstring>
#include <set>

#include "model/text.h"
#include "os/files.h"

namespace heddle {
namespace {

constexpr Duration kPollInterval{250};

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
    if (!logs.may_write_(job)) ::rmdir(logs.folder_of(job).c_str());  // Only if it wrote nothing.
  }

  LogFolder& logs;
  JobId job;
  int descriptor = -1;
};

LogFolder::LogFolder(EventLoop& loop, std::string path, std::function<bool(JobId)> may_write)
    : loop_(loop),
      path_(std::move(path)),
      may_write_(std::move(may_write)),
      inotify_(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
  if (inotify_) readable_ = loop.on_readable(inotify_.get(), [this] { on_events(); });
}

std::string LogFolder::folder_of(JobId id) const { return compose("{}/{}", path_, raw(id)); }

JobId LogFolder::find_last_job() const {
  std::uint64_t last = 0;
  for (const std::string& name : list_folder(path_)) {
    last = std::max(last, parse_number<std::uint64_t>(name).value_or(0));
  }
  return JobId{last};
}

std::string LogFolder::stem(AttemptId id) const {
  return compose("{}/{}", folder_of(id.job), id.serial);
}

LogPiece LogFolder::read(AttemptId id, Stream stream, std::int64_t offset,
                         std::int64_t most) const {
  return read_log(log_path(stem(id), stream), offset, most);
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
