#include "agent_link/manager_end/node_session.h"

#include <algorithm>

#include "base/text.h"
#include "core/lifecycle/rules/node_claims.h"

namespace heddle {
namespace {

constexpr Duration kLogPollInterval{200};
constexpr Duration kHelloPatience = std::chrono::seconds(10);

// All the nodes together send a thousand pings a second at most, unless the timeout is short.
Duration ping_interval(const Manager& manager) {
  const Duration for_load = std::max(Duration(1000), Duration(manager.links().count()));
  return std::min(for_load, manager.promised_timeout() / 10);
}

}  // namespace

std::unique_ptr<NodeSession> Sessions::open(std::string name, std::string key, std::string host,
                                            Wire<ToAgent> wire) {
  return std::make_unique<NodeSession>(*this, std::move(name), std::move(key), std::move(host),
                                       std::move(wire));
}

void Sessions::set_managers(std::vector<std::string> addresses) {
  managers_ = std::move(addresses);
  for (const auto& [name, session] : joined_) session->tell_of_managers();
}

std::optional<Time> Sessions::usage_read_at(const std::string& node) const {
  const auto found = joined_.find(node);
  if (found == joined_.end()) return std::nullopt;
  return found->second->usage_read_at();
}

Subscription Sessions::read(const std::string& node, const LogAsk& ask, Answer answer) {
  const auto found = joined_.find(node);
  if (found != joined_.end()) return found->second->read_logs(ask, std::move(answer));
  answer(std::nullopt);
  return nullptr;
}

Subscription Sessions::watch(JobId /*id*/, std::function<void()> call) {
  return timers_.after(kLogPollInterval, std::move(call));
}

void Sessions::tell_attachment(const std::string& node, const AttachmentNews& news) {
  const auto found = joined_.find(node);
  if (found != joined_.end()) found->second->tell_attachment(news);
}

Subscription Sessions::pass_input(const std::string& node, const InputPiece& piece,
                                  InputAnswer answer) {
  const auto found = joined_.find(node);
  if (found != joined_.end()) return found->second->pass_input(piece, std::move(answer));
  answer(std::nullopt);
  return nullptr;
}

NodeSession::NodeSession(Sessions& all, std::string name, std::string key, std::string host,
                         Wire<ToAgent> wire)
    : all_(all),
      name_(std::move(name)),
      host_(std::move(host)),
      line_(std::move(wire)),
      report_{.key = std::move(key)},
      ping_every_(ping_interval(all.manager_)) {
  next_tick_ = all_.timers_.after(kHelloPatience, [this] {
    line_.hang_up({.code = ErrorCode::kUnavailable, .cause = "the agent has not said hello"});
  });
}

NodeSession::~NodeSession() { leave(); }

void NodeSession::leave() {
  if (!std::exchange(has_joined_, false)) return;
  all_.joined_.erase(name_);
  all_.manager_.disconnect(name_);
  log_readers_.give_up();
  input_senders_.give_up();
}

void NodeSession::receive(ToManager message) {
  if (!line_.accept(message.number)) return;
  if (const Result<> taken = take(std::move(message)); !taken) line_.hang_up(taken.error());
}

void NodeSession::tell_of_managers() {
  if (is_welcome_) pong();
}

Result<> NodeSession::take(ToManager message) {
  if (message.hello.has_value() == joins_at_hello_.has_value()) {
    return invalid("a session has one hello, at its start",
                   "run one release of heddle on both sides");
  }
  if (message.hello) return take_hello(*std::move(message.hello));
  if (std::optional<Condition>& condition = message.condition) {
    report_.accepts_tasks = condition->accepts_tasks;
    report_.trouble = std::move(condition->trouble);
    TRY(take_spec(std::move(condition->spec)));
    if (has_joined_) all_.manager_.on_node_changed(name_);
  }
  if (const std::optional<Ended>& ended = message.ended) {
    TRY(check_outcome(ended->outcome));
    if (const auto known = report_.attempts.find(ended->attempt); known != report_.attempts.end()) {
      known->second = ended->outcome;
      if (has_joined_) all_.manager_.on_attempt_ended(name_, ended->attempt, ended->outcome);
    }
  }
  if (message.ping) TRY(take_ping(*message.ping));
  if (message.logs) log_readers_.answer(message.logs->ticket, std::move(message.logs->reads));
  if (message.input) input_senders_.answer(message.input->ticket, message.input->progress);
  return {};
}

Result<> NodeSession::take_hello(Hello hello) {
  hello.report.key = report_.key;
  report_ = std::move(hello.report);
  process_ = std::move(hello.process);
  TRY(take_spec(report_.spec));
  joins_at_hello_ = all_.joins_[name_];
  line_.send({});
  return {};
}

// The agent was in this session after its hello had arrived. So its report can lack only what it
// was told in a session that has joined since.
Result<> NodeSession::join() {
  if (joins_at_hello_ != all_.joins_[name_]) {
    return fail({.code = ErrorCode::kUnavailable, .cause = "the agent has connected again"});
  }
  TRY(all_.manager_.view().check_node(report_));
  if (const auto other = all_.joined_.find(name_); other != all_.joined_.end()) {
    if (other->second->process_ != process_) {
      return unavailable(
          compose("another agent is connected as {}, with the same certificate", quote(name_)),
          "if this folder is a copy of that one's, empty it and join under another name");
    }
    NodeSession& older = *other->second;
    older.leave();
    older.line_.hang_up(
        {.code = ErrorCode::kUnavailable, .cause = "the agent has connected again"});
  }
  has_joined_ = true;
  all_.joined_[name_] = this;
  ++all_.joins_[name_];
  watch_for_silence();
  all_.manager_.connect(*this, [this, alive = std::weak_ptr(alive_)](const Result<>& stored) {
    if (alive.expired()) return;
    if (stored) {
      is_welcome_ = true;
      if (timeout_told_ == Duration::zero()) pong();
    } else {
      line_.hang_up({.code = ErrorCode::kUnavailable, .cause = describe(stored.error())});
    }
  });
  return {};
}

Result<> NodeSession::take_spec(NodeSpec spec) {
  if (spec.name != name_) {
    return forbidden(compose("this agent's certificate is for {}, so it cannot speak for {}",
                             quote(name_), quote(spec.name)),
                     "keep the name, or join under the new one with --token");
  }
  if (spec.address.empty()) spec.address = host_;
  report_.spec = std::move(spec);
  report_.serves_applications = !report_.spec.services.empty();  // Until the next ping.
  TRY(check_claims(report_));
  return all_.manager_.view().check_node(report_);
}

Result<> NodeSession::take_ping(const Ping& ping) {
  last_ping_ = ping.sent;
  unsent_logs_ = ping.unsent_logs;
  usage_read_at_ = all_.timers_.now();
  const UsageReadings before = std::exchange(usages_, {.at = ping.sent});
  for (const auto& [attempt, usage] : ping.usages) {
    if (report_.attempts.contains(attempt) && is_plausible(usage)) usages_.of[attempt] = usage;
  }
  if (!has_joined_) return join();
  all_.manager_.on_usage(name_, before, usages_);
  if (!is_welcome_) return {};
  pong();
  follow_drain();
  return {};
}

// An agent with a shuffle service is not drained while an application may still fetch from it.
void NodeSession::follow_drain() {
  Manager& manager = all_.manager_;
  const NodeLife* const node = manager.view().find_node(name_);
  if (node == nullptr || report_.spec.services.empty()) return;
  const bool serves =
      node->is_needed(manager.now(), [&] { return manager.links().hosts_applications(name_); });
  if (std::exchange(report_.serves_applications, serves) != serves) manager.on_node_changed(name_);
}

// It renews the lease of fenced tasks, so the first follows the orders to stop those that have been
// given up. Returns whether it was sent.
bool NodeSession::pong() {
  if (!all_.manager_.store().is_held()) return false;  // The next leader may be counting already.
  ping_every_ = ping_interval(all_.manager_);
  timeout_told_ = all_.manager_.promised_timeout();
  Pong answer{.sent = last_ping_, .node_timeout = timeout_told_, .ping_every = ping_every_};
  if (managers_told_ != all_.managers_) answer.managers = managers_told_ = all_.managers_;
  if (all_.yarn_for_ && !std::exchange(has_told_yarn_, true)) answer.yarn = all_.yarn_for_(name_);
  line_.send({.pong = std::move(answer)});
  return true;
}

// Slower than the agent, which should be the one to notice, and to come back at once.
void NodeSession::watch_for_silence() {
  next_tick_ = all_.timers_.after(ping_every_ * 2, [this] {
    if (line_.tick(ping_every_ * 2)) watch_for_silence();
  });
}

void NodeSession::weigh(const CpuPlan& plan) { line_.send({.weigh = plan}); }

// Without that pong, a fenced task would go by an old lease, which may be longer than any wait.
void NodeSession::start(const Launch& launch) {
  if (timeout_told_ != all_.manager_.promised_timeout() && !pong()) {
    line_.hang_up({.code = ErrorCode::kUnavailable, .cause = "this manager no longer leads"});
    return;
  }
  report_.attempts.emplace(launch.attempt, std::nullopt);
  line_.send({.start = launch});
}

void NodeSession::stop(AttemptId id, Urgency urgency) {
  line_.send({.stop = StopOrder{.attempt = id, .urgency = urgency}});
}

void NodeSession::resize(const NewSize& size) { line_.send({.resize = size}); }

void NodeSession::warn(AttemptId id) { line_.send({.warn = id}); }

void NodeSession::dump_threads(AttemptId id) { line_.send({.dump_threads = id}); }

// One that still runs stays, as on the node: it was given up, and its end is yet to come.
void NodeSession::forget(AttemptId id) {
  const auto known = report_.attempts.find(id);
  if (known == report_.attempts.end() || !known->second) return;
  report_.attempts.erase(known);
  line_.send({.forget = id});
}

void NodeSession::discard(const Leftovers& leftovers) { line_.send({.discard = leftovers}); }

void NodeSession::dismiss() {
  line_.hang_up({.code = ErrorCode::kUnavailable, .cause = "the node is being removed"});
}

Usage NodeSession::usage(AttemptId id) const {
  const auto found = usages_.of.find(id);
  return found == usages_.of.end() ? Usage{} : found->second;
}

Subscription NodeSession::read_logs(const LogAsk& ask, LogSource::Answer answer) {
  Subscription reader = log_readers_.issue(std::move(answer));
  line_.send({.read_logs = LogOrder{.ticket = log_readers_.last(), .ask = ask}});
  return reader;
}

Subscription NodeSession::pass_input(const InputPiece& piece, LogSource::InputAnswer answer) {
  Subscription sender = input_senders_.issue(std::move(answer));
  line_.send({.input = InputOrder{.ticket = input_senders_.last(), .piece = piece}});
  return sender;
}

}  // namespace heddle
