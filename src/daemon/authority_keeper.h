#pragma once

#include <functional>

#include "auth/keyring.h"
#include "os/event_loop.h"
#include "store/store.h"

namespace heddle {

// For a leader: replaces the authority before it runs out, retires former ones when their time is
// up, and has the ports follow each change, whoever made it.
class AuthorityKeeper {
 public:
  // All that is passed must outlive it. `on_change` is called again later if it fails.
  AuthorityKeeper(EventLoop& loop, Store& store, Keyring& keyring, User own_user,
                  std::function<Result<>()> on_change);

 private:
  void look_after(Duration delay);
  // Returns how long nothing is due.
  Result<Duration> keep_up();

  EventLoop& loop_;
  Keyring& keyring_;
  User own_user_;
  std::function<Result<>()> on_change_;
  bool has_changed_ = false;
  Subscription timer_;
  Subscription commits_;
};

}  // namespace heddle
