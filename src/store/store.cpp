#include "store/store.h"

namespace heddle {

Subscription Store::watch_commits(CommitWatcher call) {
  std::erase_if(watchers_, [](const auto& watcher) { return watcher.expired(); });
  auto held = std::make_shared<CommitWatcher>(std::move(call));
  watchers_.push_back(held);
  return held;
}

void Store::tell_watchers(const Batch& committed) const {
  for (const auto& watcher : watchers_) {
    if (const auto call = watcher.lock()) (*call)(committed);
  }
}

}  // namespace heddle
