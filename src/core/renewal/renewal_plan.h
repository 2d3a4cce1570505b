#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"

namespace heddle {

enum class Chore : std::uint8_t { kRenew, kCancel };

// What the server that issued a token made of a chore.
struct ChoreResult {
  enum class Kind : std::uint8_t {
    kDone,
    kSkipped,  // The token is not one to renew.
    kRefused,  // It has expired or was cancelled, so another try would not help.
    kFailed,
  };

  Kind kind = Kind::kFailed;
  Time expires;  // After a renewal.
  std::string cause;
};

// Says when to renew the tokens that applications hold for other services, and when to cancel them.
// A token is any text. One that several applications share lives until the last has let go of it.
class RenewalPlan {
 public:
  static constexpr std::size_t kMostChoresAtOnce = 32;
  // After an application's end, however long nodes ask for its tokens.
  static constexpr Duration kLongestKeep = std::chrono::days(1);

  struct Use {
    std::string token;
    bool cancels = true;
    std::optional<Time> expires;  // If unknown, it is renewed at once.
  };
  struct Due {
    Chore chore{};
    std::string token;

    bool operator==(const Due&) const = default;
  };
  // What an administrator should hear of.
  enum class News : std::uint8_t { kNone, kFailing, kRecovered, kLost, kAtMaxLifetime, kGivenUp };

  // Tokens are kept for so long after an application's end.
  explicit RenewalPlan(Duration keep_time) : keep_time_(keep_time) {}

  // As in YARN, a token's first application decides whether it is cancelled in the end.
  [[nodiscard]] bool will_cancel(const std::string& token, bool is_asked_to) const;
  [[nodiscard]] bool is_being_cancelled(const std::string& token) const;
  [[nodiscard]] bool has(const std::string& application) const {
    return applications_.contains(application);
  }
  // One of those that hold it, or empty.
  [[nodiscard]] std::string holder_of(const std::string& token) const;

  // No token of these may be being cancelled.
  void add(Time now, const std::string& application, const std::vector<Use>& uses);
  // For an application that was not admitted after all. Nothing is cancelled on its account.
  void withdraw(const std::string& application);
  // Call again whenever a node still needs the tokens, to start the wait anew.
  void observe_end(Time now, const std::string& application, Time ended);
  [[nodiscard]] bool is_about_to_let_go(Time now) const {
    return !letting_go_.empty() && letting_go_.begin()->first <= now;
  }

  // Each must be reported, and is not given out again before that.
  std::vector<Due> take_due(Time now);
  News report(Time now, const std::string& token, const ChoreResult& result);
  // Nothing if only a report or a change can make anything due.
  [[nodiscard]] std::optional<Time> next_due() const;

  // The applications for which nothing is left to do.
  [[nodiscard]] const std::set<std::string>& finished() const { return finished_; }
  void forget_finished() { finished_.clear(); }

 private:
  struct Token {
    std::set<std::string> holders;
    bool cancels = true;
    Chore next = Chore::kRenew;  // For a cancel, its one holder stays until that is done.
    std::optional<Time> expires;
    std::optional<Time> due;
    int failures = 0;  // In a row.
  };
  struct Application {
    std::set<std::string> tokens;
    std::optional<Time> lets_go;
    bool has_let_go = false;
  };

  void set_due(const std::string& text, std::optional<Time> due);
  void set_lets_go(const std::string& application, std::optional<Time> when);
  void let_go(Time now, const std::string& application);
  void detach(std::string application, std::string text);
  News report_renewal(Time now, const std::string& text, const ChoreResult& result);
  News report_cancel(Time now, const std::string& text, const ChoreResult& result);

  Duration keep_time_;
  std::map<std::string, Token> tokens_;
  std::map<std::string, Application> applications_;
  std::map<std::string, Chore> under_way_;
  std::set<std::pair<Time, std::string>> due_tokens_;  // None that is under way.
  std::set<std::pair<Time, std::string>> letting_go_;
  std::set<std::string> finished_;
};

}  // namespace heddle
