// What only a job's attached client asks for, besides its logs.

#include <limits>
#include <nlohmann/json.hpp>

#include "api/routes/routes.h"
#include "base/base64.h"
#include "base/text.h"
#include "base/units.h"
#include "codec/fields.h"
#include "manager/attachments.h"

namespace heddle {
namespace {

constexpr std::size_t kLongestInputPiece = kMiB;
// Longer than an agent takes to answer.
constexpr Duration kInputRequestLimit = std::chrono::seconds(8);

Result<std::string> as_input_data(const Json& value) {
  const auto* const text = value.get_ptr<const std::string*>();
  std::optional<std::string> bytes = text == nullptr ? std::nullopt : from_base64(*text);
  if (!bytes) return invalid("this is not base64", "use the standard alphabet, with padding");
  if (bytes->size() > kLongestInputPiece) {
    return too_large("a piece of input may have 1 MiB at most", "send it in several");
  }
  return *std::move(bytes);
}

// Waits for the job's one task to run, and then for its node's answer.
class InputRequest : public std::enable_shared_from_this<InputRequest> {
 public:
  InputRequest(const Call& call, InputPiece piece, Subscription hold)
      : api_(call.api), piece_(std::move(piece)), respond_(call.respond), hold_(std::move(hold)) {}

  void start() {
    job_changed_ = api_.manager.watch(piece_.attempt.job, [this] { look(); });
    timer_ = api_.loop.after(kInputRequestLimit, [this] { answer(std::nullopt); });
    look();
  }

 private:
  void look() {
    const ClusterView& view = api_.manager.view();
    const auto running = view.running_attempts(piece_.attempt.job);
    serial_ = running.empty() ? std::nullopt : std::optional(running[0].second.serial);
    if (serial_ == piece_.attempt.serial) {
      if (std::exchange(is_sent_, true)) return;
      const auto self = shared_from_this();  // The answer may come at once.
      passed_ = api_.logs.pass_input(view.spec_of_node(running[0].first).name, piece_,
                                     std::bind_front(&InputRequest::answer, this));
    } else if (serial_ || !view.is_unfinished(piece_.attempt.job)) {
      answer(std::nullopt);
    }
  }

  void answer(std::optional<InputProgress> progress) {
    const auto self = shared_from_this();  // Responding makes the server drop us.
    job_changed_.reset();
    timer_.reset();
    passed_.reset();
    respond_(json_response({{"serial", serial_ ? Json(*serial_) : Json()},
                            {"progress", progress ? Json{{"received", progress->received},
                                                         {"read", progress->read},
                                                         {"complete", progress->is_complete}}
                                                  : Json()}}));
  }

  const Api& api_;
  InputPiece piece_;
  Respond respond_;
  Subscription hold_;
  std::optional<std::uint64_t> serial_;  // Of the attempt that runs.
  bool is_sent_ = false;
  Subscription job_changed_;
  Subscription timer_;
  Subscription passed_;
};

}  // namespace

// A queue's admins may read a job's output, but its input would let them act as its owner.
Result<> check_may_attach(const User& caller, const Job& job) {
  if (caller.uid != job.owner.uid) {
    return forbidden(compose("job {} belongs to another user", raw(job.id)),
                     "only its owner may be its attached client");
  }
  if (!job.spec.attached) {
    return conflict(compose("job {} was not submitted with a client attached", raw(job.id)),
                    "submit it with attached=true");
  }
  return {};
}

Handled stay_attached(Call& call) {
  Manager& manager = call.api.manager;
  TRY(check_may_attach(call.caller, *TRY(manager.get_job(call.caller, call.job)).job));
  const auto answer = [&manager, id = call.job, respond = call.respond,
                       hold = call.api.attachments->hold(call.job)] {
    if (manager.view().is_unfinished(id)) return false;
    respond(json_response({{"done", true}}));
    return true;
  };
  return answer() ? nullptr : manager.watch(call.job, answer);
}

Handled send_input(Call& call) {
  constexpr std::int64_t kHighest = std::numeric_limits<std::int64_t>::max() / 2;
  const Json body = TRY(json_body(call.request));
  InputPiece piece{.attempt = {.job = call.job}};
  std::int64_t serial = 1;
  Fields fields(body);
  fields.read("serial", serial, as_integer(1, kHighest));
  fields.read("offset", piece.offset, as_integer(0, kHighest));
  fields.read("data", piece.bytes, as_input_data);
  fields.read("last", piece.is_last, as_bool);
  TRY(fields.finish());
  piece.attempt.serial = static_cast<std::uint64_t>(serial);

  call.api.manager.flush();  // An attempt's node knows of it only once it is stored.
  const JobRecord record = TRY(call.api.manager.get_job(call.caller, call.job));
  TRY(check_may_attach(call.caller, *record.job));
  if (!record.job->spec.takes_input) {
    return conflict(compose("job {} takes no input", raw(call.job)), "submit it with input=true");
  }
  auto request =
      std::make_shared<InputRequest>(call, std::move(piece), call.api.attachments->hold(call.job));
  request->start();
  return request;
}

}  // namespace heddle
