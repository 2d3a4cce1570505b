#include "auth/spnego_gate.h"

#include "auth/authentication.h"
#include "auth/spnego.h"
#include "base/text.h"
#include "os/blocking_pool.h"
#include "os/log.h"

namespace heddle {
namespace {

// A check goes on when its client has left, so the limits on connections do not bound these.
constexpr std::size_t kMostTicketChecks = 512;
constexpr Duration kLongestTicketCheck = std::chrono::seconds(20);
constexpr Duration kBetweenTicketWarnings = std::chrono::seconds(10);

class SpnegoGate {
 public:
  SpnegoGate(EventLoop& loop, std::shared_ptr<const Spnego> spnego, HttpHandler handler)
      : loop_(loop), spnego_(std::move(spnego)), handler_(std::move(handler)), pool_(loop) {}

  Subscription handle(HttpRequest request, const Respond& respond) {
    request.under_kerberos = true;
    if (request.peer || shows_credential(request)) {
      return handler_(request, respond);
    }
    if (spnego_->is_shown_in(request, loop_.now())) return check(std::move(request), respond);
    if (request.method == "OPTIONS") {
      respond(ask_for_ticket());
      return nullptr;
    }
    // Root's connection may be anybody's, who can now be asked.
    if (request.loopback_uid == 0U && request.path != kRedeemPath) request.loopback_uid.reset();
    return handler_(request, [respond](HttpResponse response) {
      if (response.status == 401) response.headers["WWW-Authenticate"] = "Negotiate";
      respond(std::move(response));
    });
  }

 private:
  struct Waiting {
    HttpRequest request;
    Respond respond;
    Subscription deadline;  // Null once it has an answer, or has gone on.
    Subscription handled;
  };

  Subscription check(HttpRequest request, const Respond& respond) {
    if (checks_ >= kMostTicketChecks) {
      respond(error_response(
          unavailable("too many Kerberos logins are under way", "try again shortly").value()));
      return nullptr;
    }
    ++checks_;
    // Only a login has its ticket in the body, which may be large.
    std::string body = std::move(request.body);
    request.body = request.path == kLoginPath ? body : "";
    auto waiting = std::make_shared<Waiting>(Waiting{.request = request, .respond = respond});
    waiting->request.body = std::move(body);
    waiting->deadline = loop_.after(kLongestTicketCheck, [weak = std::weak_ptr(waiting)] {
      if (const auto still = weak.lock()) give_up(*still);
    });
    pool_.start(std::to_string(++last_check_),
                [this, spnego = spnego_, request = std::move(request), now = loop_.now(),
                 weak = std::weak_ptr(waiting)]() -> BlockingPool::Report {
                  return [this, weak, admission = spnego->admit(request, now)] {
                    --checks_;
                    if (const auto still = weak.lock()) go_on(*still, admission);
                  };
                });
    return waiting;
  }

  static void give_up(Waiting& waiting) {
    waiting.deadline.reset();
    waiting.respond(error_response(
        unavailable("the manager's user database, DNS or keytab has not answered in time",
                    "try again, or have an administrator check them")
            .value()));
  }

  void go_on(Waiting& waiting, const Result<Spnego::Admission>& admission) {
    if (!std::exchange(waiting.deadline, nullptr)) return;
    HttpRequest& request = waiting.request;
    if (!admission) {
      warn_of(request, admission.error());
      waiting.respond(refuse_ticket(admission.error()));
      return;
    }
    const Respond respond = [admission = *admission, send = waiting.respond](HttpResponse answer) {
      send(admission.finish(std::move(answer)));
    };
    // That is how Hadoop's clients ask for the cookie, whatever the route.
    if (request.method == "OPTIONS") {
      respond({.content_type = "text/plain"});
      return;
    }
    request.authorization.clear();
    request.ticket = admission->holder;
    waiting.handled = handler_(request, respond);
  }

  // Java's clients do not show the answer's body.
  void warn_of(const HttpRequest& request, const Error& error) {
    if (loop_.uptime() < next_warning_) return;
    next_warning_ = loop_.uptime() + kBetweenTicketWarnings;
    log_warning(
        compose("refused a login over HTTP from {}: {}", request.peer_host, describe(error)));
  }

  EventLoop& loop_;
  std::shared_ptr<const Spnego> spnego_;
  HttpHandler handler_;
  std::size_t checks_ = 0;
  std::uint64_t last_check_ = 0;
  Duration next_warning_{};
  BlockingPool pool_;
};

}  // namespace

HttpHandler behind_spnego(EventLoop& loop, std::shared_ptr<const Spnego> spnego,
                          HttpHandler handler) {
  if (!spnego) return handler;
  return std::bind_front(&SpnegoGate::handle,
                         std::make_shared<SpnegoGate>(loop, std::move(spnego), std::move(handler)));
}

}  // namespace heddle
