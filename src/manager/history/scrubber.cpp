#include "manager/history/scrubber.h"

#include <algorithm>

#include "os/log.h"
#include "store/secret_entries.h"

namespace heddle {
namespace {

// A scrub costs a few commits, so the ends of this long share one.
constexpr Duration kScrubAfter = std::chrono::seconds(5);

}  // namespace

Scrubber::Scrubber(Timers& timers, Store& store)
    : timers_(timers), store_(store), commits_(store.watch_commits([this](const Batch& batch) {
        const auto is_end = [](const auto& entry) { return is_over(entry.second.state); };
        if (std::ranges::any_of(batch.statuses, is_end) || removes_secret_entries(batch)) {
          scrub_soon();
        }
      })) {
  scrub_soon();  // The last daemon may not have got to it.
}

void Scrubber::scrub_soon() {
  if (timer_) return;
  timer_ = timers_.after(kScrubAfter, [this] {
    timer_.reset();
    if (!store_.is_held()) return;
    const Result<bool> is_done = store_.scrub();
    if (!is_done) {
      log_warning("the store's files may still hold old environments: " +
                  describe(is_done.error()));
    }
    if (!is_done.value_or(true)) scrub_soon();
  });
}

}  // namespace heddle
