#include "yarn/rm/clients/submit_call.h"

#include "manager/audited_changes.h"
#include "yarn/delegation/delegation.h"
#include "yarn/records/parse_message.h"
#include "yarn/translate/requests.h"

namespace heddle::yarn {
namespace {

using Submission = pb::ApplicationSubmissionContextProto;

constexpr std::int64_t kLongestLifetimeS = std::int64_t{3650} * 24 * 3600;

Result<bool> is_repeated_submission(const ClientCall& call, const Submission& submission) {
  const Result<JobRecord> known = find_application(call.cluster, to_text(submission.application()));
  if (!known && known.error().code != ErrorCode::kNotFound) return fail(known.error());
  if (known && known->job->owner.uid == call.caller.uid) return true;
  if (known || !call.ids.may_use(call.caller, submission.application())) {
    return invalid("the application id is another user's",
                   "get one of your own with getNewApplication");
  }
  return false;
}

Result<> admit_application(const ClientCall& call, const Submission& submission,
                           const JobSpec& spec) {
  return call.change(
      [&](Control& control, Time now) -> Result<> {
        const JobId job = TRY(control.admission().submit(now, call.caller, spec)).id;
        for (const pb::ApplicationTimeoutMapProto& lifetime : submission.lifetimes()) {
          if (lifetime.seconds() > 0) {
            TRY(control.admission().set_expiry(
                job, now + std::chrono::seconds(std::min(lifetime.seconds(), kLongestLifetimeS))));
          }
        }
        call.cluster.manager.audit(call.caller, audited::submission(control.view(), job));
        return {};
      },
      pb::Nothing());
}

// A submission that waits for the renewal of its tokens.
struct RenewingSubmission {
  const Cluster& cluster;
  ApplicationIds& ids;
  LongReads& reads;
  TokenRenewer& renewer;
  User caller;
  RpcReply reply;
  Submission submission;
  JobSpec spec;

  // A client that lost patience may have sent it again meanwhile.
  [[nodiscard]] Result<> admit(TokenRenewer::Renewed tokens) const {
    const std::string application = to_text(submission.application());
    const RpcReply withdrawing = [&kept = renewer, application, answer = reply](RpcResult result) {
      if (std::holds_alternative<Thrown>(result)) kept.withdraw(application);
      answer(std::move(result));
    };
    const ClientCall call{
        .cluster = cluster, .ids = ids, .reads = reads, .caller = caller, .reply = withdrawing};
    TRY(settle(cluster.manager));
    if (TRY(is_repeated_submission(call, submission))) return call.answer(pb::Nothing());
    TRY(renewer.keep(application, std::move(tokens)));
    return admit_application(call, submission, spec);
  }

  void operator()(const Result<TokenRenewer::Renewed>& tokens) const {
    const Result<> admitted = tokens ? admit(*tokens) : Result<>(fail(tokens.error()));
    if (!admitted) reply(to_thrown(admitted.error()));
  }
};

}  // namespace

Result<> submit_application(const ClientCall& call) {
  const Submission submission =
      TRY(parse_message<pb::SubmitApplicationRequestProto>(call.request)).submission();
  if (TRY(is_repeated_submission(call, submission))) return call.answer(pb::Nothing());
  JobSpec spec = TRY(to_job(call.cluster.site, submission, largest_container(call.cluster)));
  if (call.delegation == nullptr) return admit_application(call, submission, spec);
  TokenRenewer& renewer = call.delegation->renewer();
  return renewer.renew_submitted(call.caller, submission,
                                 RenewingSubmission{.cluster = call.cluster,
                                                    .ids = call.ids,
                                                    .reads = call.reads,
                                                    .renewer = renewer,
                                                    .caller = call.caller,
                                                    .reply = call.reply,
                                                    .submission = submission,
                                                    .spec = std::move(spec)});
}

}  // namespace heddle::yarn
