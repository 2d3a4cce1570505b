#include "agent/disk_fault.h"

#include "base/text.h"
#include "base/units.h"
#include "os/files.h"
#include "os/log.h"

namespace heddle {
namespace {

constexpr Duration kTryDiskEvery{1000};
constexpr std::size_t kTrialFileBytes = 64 * kKiB;  // Room for some attempts' files.

bool takes_trial_file(const std::string& folder) {
  const std::string path = folder + "/trial";
  const Result<Fd> file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  ::unlink(path.c_str());
  return file && write_all(file->get(), std::string(kTrialFileBytes, ' '), path);
}

}  // namespace

void DiskFault::note(const Error& error) {
  if (!trouble_.empty()) return;
  trouble_ = compose("{}: {}", printable(folder_), error.cause);
  log_warning("the node takes no tasks: " + trouble_);
  next_step_ = timers_.after(Duration::zero(), [this] {
    try_later();
    on_change_();
  });
}

void DiskFault::try_later() {
  next_step_ = timers_.after(kTryDiskEvery, [this] {
    if (!takes_trial_file(folder_)) {
      try_later();
      return;
    }
    trouble_.clear();
    log_info("the node's disk takes files again");
    on_change_();
  });
}

}  // namespace heddle
