#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/user.h"
#include "os/blocking_pool.h"
#include "os/listeners.h"

namespace heddle {

// The user database for an event loop, which a slow LDAP server must not hold up. Look-ups run on
// other threads, and their answers are kept for a moment. Work that needs one which is not in yet
// fails, and is tried again when it is: see attempt().
class UserDirectory {
 public:
  explicit UserDirectory(EventLoop& loop) : loop_(loop), pool_(loop) {}

  // These are as in os/identity.h, but give kUnavailable while the answer is not in. A uid without
  // an account is a user with no name and no groups.
  Result<User> find(const std::string& name);
  Result<User> find(std::uint32_t uid);
  Result<User> with_names(const User& ids);

  // Runs work that was first asked for at the uptime `since`. If an answer was missing, returns a
  // subscription that calls `try_again` when it is in. Otherwise returns null.
  [[nodiscard]] Subscription attempt(Duration since, const std::function<void()>& work,
                                     std::function<void()> try_again);
  // Whether the work that attempt() is running has missed an answer.
  [[nodiscard]] bool has_missed() const { return missed_.has_value(); }

  // For work that has waited too long.
  static Error silence();

 private:
  struct Answer {
    Result<User> user;
    Duration came{};
  };

  Result<User> answer_to(const std::string& question, std::function<Result<User>()> look_up);
  void keep(const std::string& question, Result<User> user);

  EventLoop& loop_;
  std::map<std::string, Answer> answers_;
  Listeners<std::string> waiting_;
  std::optional<Duration> work_since_;
  std::optional<std::string> missed_;
  Duration tidied_{};
  BlockingPool pool_;
};

}  // namespace heddle
