#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/renewal/renewal_plan.h"
#include "manager/manager.h"
#include "os/alarm.h"
#include "yarn/delegation/delegation_tokens.h"
#include "yarn/delegation/renewer_process.h"

namespace heddle::yarn {

constexpr int kMostTokensToRenew = 256;  // Of one application.

// Keeps applications' tokens alive by a RenewalPlan. An application's tokens are in the store from
// before its admission until they are cancelled, so the next leader carries on.
class TokenRenewer {
 public:
  // How a token of another service reaches its server.
  using Ask = std::function<void(Chore, const std::string& token, ChoreDone)>;
  using Renewed = std::vector<RenewalPlan::Use>;

  // All must outlive it, and `ask` must not call back once it is gone.
  TokenRenewer(Timers& timers, Manager& manager, DelegationTokens& own, Ask ask,
               Duration keep_time);
  Result<> restore();

  // Renews a submission's tokens once, and passes on those that will need it again. Unless it
  // returns an error, it calls `done`, now or later.
  Result<> renew_submitted(const User& caller,
                           const pb::ApplicationSubmissionContextProto& submission,
                           Reply<Renewed> done);
  // Call just before the application is submitted, and withdraw() if that fails.
  Result<> keep(const std::string& application, Renewed tokens);
  void withdraw(const std::string& application);

 private:
  struct Submitted {
    std::uint32_t uid = 0;
    bool cancels = true;
    std::vector<std::string> left;
    Renewed renewed;
    Reply<Renewed> done;
  };

  struct Ended {
    std::string application;
    Time at;
  };

  void carry_out(Chore chore, const std::string& text, ChoreDone done);
  ChoreResult carry_out_own(Chore chore, const pb::TokenProto& token);
  void renew_next(const std::shared_ptr<Submitted>& submitted);
  void finish(const Submitted& submitted, Result<Renewed> result);
  void note_ends(const Batch& committed);
  void note_end(JobId job, const std::string& application, Time ended);
  void wait_for_unsent_logs(Time now);
  void work();
  void drop_finished();
  void report(const RenewalPlan::Due& due, const ChoreResult& result);

  Timers& timers_;
  Manager& manager_;
  DelegationTokens& own_;
  Ask ask_;
  RenewalPlan plan_;
  Alarm alarm_;
  std::map<std::uint32_t, int> submitting_;  // By uid: how many submissions wait for a renewal.
  std::map<JobId, Ended> ended_;
  Subscription commits_;
};

}  // namespace heddle::yarn
