#include "agent_link/agent_end/dialer.h"

#include "agent_link/calls/calls.h"
#include "agent_link/calls/one_call.h"
#include "auth/wire/token_text.h"
#include "base/text.h"
#include "net/tls/certificates.h"
#include "os/identity.h"
#include "os/log.h"

namespace heddle::agent_link {
namespace {

constexpr std::size_t kMostComplaints = 100;
constexpr Duration kCallPatience = std::chrono::seconds(15);
constexpr Duration kRenewAgainAfter = std::chrono::seconds(1);

}  // namespace

Dialer::Dialer(EventLoop& loop, LocalNode& node, DialSettings settings, Membership membership)
    : loop_(loop),
      node_(node),
      settings_(std::move(settings)),
      membership_(std::move(membership)),
      process_(random_hex(8)),
      chance_(std::random_device()()) {
  managers_.add(settings_.managers);
}

Result<std::unique_ptr<Dialer>> Dialer::open(EventLoop& loop, LocalNode& node,
                                             DialSettings settings) {
  Membership membership = TRY(load_membership(settings.membership_file));
  std::unique_ptr<Dialer> dialer(
      new Dialer(loop, node, std::move(settings), std::move(membership)));
  TRY(dialer->check_start());
  return dialer;
}

// A token is used only if the certificate will not do, so one that has expired may stay in a unit
// file.
Result<> Dialer::check_start() {
  constexpr const char* kRemedy = "pass --token, with what `heddle join-token` prints on a manager";
  if (settings_.token) token_authority_ = TRY(tls::read_token(*settings_.token)).authority;
  const bool is_member =
      !membership_.certificate.empty() && (!settings_.token || membership_.knows(token_authority_));
  if (is_member) managers_.add(membership_.managers);
  must_enroll_ =
      !is_member || TRY(tls::read_certificate(membership_.certificate)).name != settings_.name;
  if (must_enroll_ && !settings_.token) {
    return invalid(compose("this folder has not joined a cluster as {}", quote(settings_.name)),
                   kRemedy);
  }
  if (!managers_.addresses().empty()) return {};
  return invalid("no manager is named", "pass --join ADDR; `heddle status` on a manager shows it");
}

void Dialer::start() {
  if (try_.address.empty()) try_next();
}

void Dialer::try_next() {
  try_ = managers_.next(loop_.uptime(), static_cast<std::uint32_t>(chance_()));
  step_ = loop_.after(try_.delay, [this] {
    if (const Result<> dialed = dial(); !dialed) end_session(dialed.error());
  });
}

void Dialer::connect() {
  rpc::Tls secure{.authority = token_authority_, .server_name = std::string(tls::kManagerName)};
  if (!must_enroll_) {
    secure.authority = membership_.trusted();
    secure.key = membership_.key;
    secure.certificate = membership_.certificate;
  }
  channel_.emplace(try_.address, secure);
}

Result<> Dialer::dial() {
  connect();
  if (must_enroll_) return enroll();
  open_session();
  return {};
}

Result<> Dialer::enroll() {
  const Enrolment wanted{.name = settings_.name,
                         .public_key = TRY(tls::public_key_of(membership_.key)),
                         .token = settings_.token.value_or("")};
  const Duration asked = loop_.uptime();
  step_ = call_once(loop_, *channel_, kEnroll, to_wire(wanted), try_.patience,
                    [this, asked](const Result<std::string>& issued) {
                      const auto go_on = [&]() -> Result<> {
                        membership_.certificate = TRY(issued);
                        membership_.authority = token_authority_;
                        membership_.former_authorities.clear();
                        membership_.managers = managers_.addresses();
                        TRY(save_membership(settings_.membership_file, membership_));
                        must_enroll_ = false;
                        settings_.token.reset();
                        return dial();
                      };
                      if (loop_.uptime() - asked >= try_.patience) {
                        managers_.note_hang(try_.address, loop_.uptime());
                      }
                      if (const Result<> went = go_on(); !went) end_session(went.error());
                    });
  return {};
}

void Dialer::open_session() {
  stream_ = channel_->stream(loop_, kLink);
  stream_->listen({.on_message = std::bind_front(&Dialer::on_message, this),
                   .on_end = [this](const Result<>& end) {
                     end_session(
                         end ? Error{.code = ErrorCode::kUnavailable, .cause = "it has hung up"}
                             : end.error());
                   }});
  uplink_ = std::make_unique<Uplink>(
      loop_, node_, process_, try_.patience,
      Wire<ToManager>{.send = [this](const ToManager& message) { stream_->send(to_wire(message)); },
                      .hang_up =
                          [this](const Error& why) {
                            managers_.note_hang(try_.address, loop_.uptime());
                            end_session(why);
                          }});
}

void Dialer::on_message(std::string_view bytes) {
  const Result<ToAgent> message = from_wire<ToAgent>(bytes);
  if (!message) {
    end_session(message.error());
    return;
  }
  if (message->pong && !message->pong->managers.empty()) {
    managers_.add(message->pong->managers);
    if (std::exchange(membership_.managers, managers_.addresses()) != managers_.addresses()) save();
  }
  if (message->pong && message->pong->yarn) yarn_ = *message->pong->yarn;
  if (message->pong && membership_.trust(message->pong->authorities)) save();
  const bool was_welcome = uplink_->is_welcome();
  uplink_->receive(*message);
  if (!was_welcome && leader()) on_welcome();
}

void Dialer::on_welcome() {
  log_info(compose("joined the manager at {}", try_.address));
  managers_.note_welcome(try_.address);
  settings_.token.reset();  // A node that is removed must not let itself in again.
  complaints_.clear();
  plan_renewal(Duration::zero());
  settings_.on_welcome();
}

void Dialer::end_session(const Error& why) {
  const Error error{
      .code = why.code, .place = try_.address, .cause = why.cause, .remedy = why.remedy};
  if (why.cause == kStandsBy && !why.place.empty()) managers_.prefer(why.place);
  renewal_.reset();
  uplink_.reset();
  stream_.reset();
  channel_.reset();
  try_next();

  if (error.code == ErrorCode::kUnauthenticated && settings_.token &&
      !std::exchange(must_enroll_, true)) {
    return;
  }
  const bool may_pass = error.code == ErrorCode::kUnavailable ||
                        error.code == ErrorCode::kNoSpace || error.code == ErrorCode::kSystem;
  if (!may_pass && !settings_.on_refusal(error)) return;
  complain(error);
}

// Once for each manager and cause, however they alternate.
void Dialer::complain(const Error& error) {
  if (complaints_.size() > kMostComplaints) complaints_.clear();
  const auto [line, is_new] = complaints_.insert(describe(error));
  if (is_new) log_warning(*line + "; tasks go on, and the agent keeps trying");
}

void Dialer::plan_renewal(Duration least_delay) {
  const Result<tls::Certificate> own = tls::read_certificate(membership_.certificate);
  if (!own) return;
  // It is due half-way through its life, or at once if it is from a former authority.
  const bool is_present =
      tls::verify(membership_.authority, membership_.certificate, own->issued).has_value();
  const Time due = is_present ? own->issued + ((own->expires - own->issued) / 2) : loop_.now();
  renewal_ = loop_.after(std::max(due - loop_.now(), least_delay), [this] {
    if (const Result<> asked = renew(); !asked) complain(asked.error());
  });
}

Result<> Dialer::renew() {
  const Enrolment wanted{.name = settings_.name,
                         .public_key = TRY(tls::public_key_of(membership_.key))};
  renewal_ =
      call_once(loop_, *channel_, kEnroll, to_wire(wanted), kCallPatience,
                [this](const Result<std::string>& issued) {
                  if (issued) {
                    membership_.certificate = *issued;
                    save();
                    connect();  // For further calls. The session goes on over its own connection.
                  } else {
                    complain(issued.error());
                  }
                  plan_renewal(kRenewAgainAfter);
                });
  return {};
}

void Dialer::save() {
  if (const Result<> saved = save_membership(settings_.membership_file, membership_); !saved) {
    complain(saved.error());
  }
}

void Dialer::tell_ended(AttemptId id, const Outcome& outcome) {
  if (uplink_) uplink_->tell_ended(id, outcome);
}

void Dialer::tell_condition() {
  if (uplink_) uplink_->tell_condition();
}

Subscription Dialer::forward(const HttpRequest& request, const Respond& respond) {
  if (leader()) return agent_link::forward(loop_, *channel_, request, kCallPatience, respond);
  respond(error_response({.code = ErrorCode::kUnavailable,
                          .cause = "this node's agent cannot reach a manager",
                          .remedy = "try again later"}));
  return nullptr;
}

std::optional<std::string> Dialer::leader() const {
  return uplink_ && uplink_->is_welcome() ? std::optional(try_.address) : std::nullopt;
}

}  // namespace heddle::agent_link
