#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "core/model/etcd_settings.h"
#include "os/event_loop.h"
#include "store/store.h"

namespace heddle {

// One manager's place in line for the lead, held by an etcd lease that a thread of its own renews.
// It serves for one term: after a loss, enter again. Dropping it resigns at once.
class Election {
 public:
  struct View {
    bool leads = false;
    // Why its lease is gone, or may be. It then never leads again.
    std::optional<Error> lost;
    std::vector<std::string> candidates;    // What each said on entering, the leader first.
    std::optional<std::string> proclaimed;  // By the present leader.
  };

  // kUnavailable while no etcd member answers. A store from a newer release is refused here.
  static Result<std::unique_ptr<Election>> enter(const EtcdSettings& settings,
                                                 const std::string& about_self);
  virtual ~Election() = default;

  [[nodiscard]] virtual View view() const = 0;
  // Calls from the loop when the view has changed. One subscription at a time.
  [[nodiscard]] virtual Subscription watch(EventLoop& loop, std::function<void()> call) = 0;

  // Keeps a copy of the store up to date in `folder`, from a thread, so that open_store() is quick
  // however large the store is.
  virtual void keep_warm(const std::string& folder) = 0;

  // For the leader. The store's every write is fenced by this term, and it must not outlive this.
  // `folder` is for its working files.
  virtual Result<std::unique_ptr<Store>> open_store(const std::string& folder) = 0;
  virtual Result<> proclaim(const std::string& text) = 0;
};

}  // namespace heddle
