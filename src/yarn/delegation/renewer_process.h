#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "core/renewal/renewal_plan.h"
#include "os/event_loop.h"
#include "os/fd.h"

namespace heddle::yarn {

using ChoreDone = std::function<void(const ChoreResult&)>;

// Runs Renewer.java with the site's `hadoop` command, from the first chore on, and again after it
// has died. Tokens reach it only through a socket, a line for each:
//   NUMBER renew|cancel TOKEN
// It answers in any order, and ends when the socket is closed:
//   answer NUMBER done EXPIRY_MS | skipped | unknown | refused CAUSE | failed CAUSE
class RenewerProcess {
 public:
  struct Setup {
    std::string folder;  // For the class file. It is made if need be.
    std::vector<std::string> hadoop_command;
    std::string principal;  // Without _HOST.
    std::string keytab;
    std::vector<std::string> services;
  };

  RenewerProcess(EventLoop& loop, Setup setup) : loop_(loop), setup_(std::move(setup)) {}

  // `token` is in the form of token_text(). Calls once, never at once, unless this is gone by then.
  void ask(Chore chore, const std::string& token, ChoreDone done);

 private:
  struct Waiting {
    ChoreDone done;
    Subscription deadline;
  };

  Result<> start();
  void send();
  void receive();
  void take_line(std::string_view line);
  void give_up(const std::string& cause);

  EventLoop& loop_;
  Setup setup_;
  Subscription child_;
  Fd socket_;
  Subscription reading_;
  Subscription next_send_;
  std::string unsent_;
  std::string unread_;
  std::string last_words_;  // Of the command, if it could not start the class.
  std::uint64_t last_number_ = 0;
  std::map<std::uint64_t, Waiting> waiting_;
};

// What follows the number in an answer.
ChoreResult parse_chore_result(std::string_view words);

// `heddled` runs itself with this, the folder, and how many words of a command then follow. The
// rest are the class's arguments.
constexpr std::string_view kRenewerFlag = "--renew-tokens";
// Returns only on failure.
Error become_renewer(const std::vector<std::string>& arguments);

}  // namespace heddle::yarn
