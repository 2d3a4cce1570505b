#include "agent/cgroups/memory_watch.h"

#include <sys/eventfd.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "os/files.h"

namespace heddle {
namespace {

// The watch begins only when the task could have filled its limit, which spares short tasks its
// cost.
constexpr std::int64_t kFastestFillPerMs = 4 * kMiB;
constexpr Duration kLatestFirstCheck{100};
// After an alarm, the kill may come at once or take a while, so the pauses double.
constexpr Duration kShortestMemoryPause{1};
// No alarm rings when the machine itself runs out.
constexpr Duration kLongestMemoryPause{1000};
// The charge that fails is for a few pages, so a full cgroup may be that far below its limit.
constexpr std::int64_t kFullWithinBytes = kMiB / 2;

}  // namespace

MemoryWatch::Alarm MemoryWatch::Alarm::set_on(const std::string& folder) {
  Fd event(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  const Result<Fd> control = open_file(folder + "/memory.oom_control", O_RDONLY);
  if (!control || !write_setting(folder, "cgroup.event_control",
                                 compose("{} {}", event.get(), control->get()))) {
    return {};
  }
  return {.event = std::move(event)};
}

std::uint64_t MemoryWatch::Alarm::count_rings() {
  if (eventfd_t more = 0; event && ::eventfd_read(event.get(), &more) == 0) rings += more;
  return rings;
}

MemoryWatch::MemoryWatch(const Cgroup& cgroup, std::int64_t limit_bytes)
    : version_(cgroup.version),
      folder_(cgroup.memory),
      limit_bytes_(limit_bytes),
      pause_(kLongestMemoryPause) {
  if (folder_.empty()) return;
  const Duration to_fill(limit_bytes / kFastestFillPerMs);
  next_check_ =
      Clock::now() + (version_ == 1 ? std::min(to_fill, kLatestFirstCheck) : kLatestFirstCheck);
}

bool MemoryWatch::check(bool is_alarmed) {
  if (!is_alarmed && Clock::now() < next_check_) return false;
  pause_ = is_alarmed ? kShortestMemoryPause : std::min(2 * pause_, kLongestMemoryPause);
  next_check_ = Clock::now() + pause_;
  if (version_ == 2) {
    sample_peak();
    return false;
  }
  if (!own_.event) set_alarms();
  if (find_shortage() == Shortage::kNone) return false;
  own_ = {};
  next_check_ = Clock::time_point::max();
  return true;
}

// An alarm also rings in every cgroup beneath the one that ran out, from the top down. So the
// task's own limit is to blame if its alarm has rung more often than its parent's.
void MemoryWatch::set_alarms() {
  outer_ = Alarm::set_on(parent_of(folder_));
  if (outer_.event) own_ = Alarm::set_on(folder_);
  was_full_before_alarms_ = has_been_full();
}

bool MemoryWatch::has_exact_peak() const {
  return !folder_.empty() && (version_ == 1 || exists(folder_ + "/memory.peak"));
}

void MemoryWatch::sample_peak() {
  if (has_exact_peak()) {
    next_check_ = Clock::time_point::max();
    return;
  }
  sampled_peak_bytes_ =
      std::max(sampled_peak_bytes_, read_figure(folder_, "memory.current").value_or(0));
}

Shortage MemoryWatch::find_shortage() {
  if (shortage_ == Shortage::kNone && !folder_.empty()) {
    shortage_ = version_ == 1 ? find_shortage_on_v1() : find_shortage_on_v2();
  }
  return shortage_;
}

// The three counts are read in the reverse of the order in which the kernel raises them.
Shortage MemoryWatch::find_shortage_on_v1() {
  const bool has_lost_process = read_figure(folder_, "memory.oom_control", "oom_kill") > 0;
  const std::uint64_t own_rings = own_.count_rings();
  if (own_rings > outer_.count_rings()) return Shortage::kOfTask;
  if (!has_lost_process) return Shortage::kNone;
  const bool was_full_unwatched = own_.event ? was_full_before_alarms_ : has_been_full();
  return was_full_unwatched ? Shortage::kOfTask : Shortage::kOfNode;
}

// A kill counts in its victim's cgroup, but `oom` in the one whose limit was reached.
Shortage MemoryWatch::find_shortage_on_v2() const {
  if (read_figure(folder_, "memory.events", "oom_kill").value_or(0) == 0) return Shortage::kNone;
  return read_figure(folder_, "memory.events", "oom") > 0 ? Shortage::kOfTask : Shortage::kOfNode;
}

bool MemoryWatch::has_been_full() const {
  std::optional<std::int64_t> peak = read_figure(folder_, "memory.memsw.max_usage_in_bytes");
  if (!peak) peak = read_figure(folder_, "memory.max_usage_in_bytes");
  return peak >= limit_bytes_ - kFullWithinBytes;
}

}  // namespace heddle
