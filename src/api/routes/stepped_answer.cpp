#include "api/routes/stepped_answer.h"

namespace heddle {
namespace {

class SteppedAnswer {
 public:
  using Step = std::function<Result<bool>()>;

  SteppedAnswer(const Call& call, Step step)
      : timers_(call.api.loop), respond_(call.respond), step_(std::move(step)) {
    plan_step();
  }

 private:
  void plan_step() {
    next_ = timers_.after(Duration::zero(), [this] {
      // Responding may be the end of this object.
      const Step step = step_;
      const Respond respond = respond_;
      const Result<bool> has_responded = step();
      if (!has_responded) {
        respond(error_response(has_responded.error()));
      } else if (!*has_responded) {
        plan_step();
      }
    });
  }

  Timers& timers_;
  Respond respond_;
  Step step_;
  Subscription next_;
};

}  // namespace

Handled answer_in_steps(const Call& call, const std::function<Result<bool>()>& step) {
  if (TRY(step())) return nullptr;
  return std::make_shared<SteppedAnswer>(call, step);
}

}  // namespace heddle
