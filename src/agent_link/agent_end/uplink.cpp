#include "agent_link/agent_end/uplink.h"

namespace heddle {
namespace {

// The rest is for clocks that run at different rates, and for a kill to take effect.
constexpr int kLeaseTenths = 9;

}  // namespace

Uplink::Uplink(Timers& timers, LocalNode& node, std::string process, Duration patience,
               Wire<ToManager> wire)
    : timers_(timers), node_(node), line_(std::move(wire)) {
  line_.send({.hello = Hello{.process = std::move(process), .report = node.report()}});
  timer_ = timers.after(patience, [this] {
    line_.hang_up({.code = ErrorCode::kUnavailable, .cause = "it does not answer"});
  });
}

void Uplink::receive(const ToAgent& message) {
  if (!line_.accept(message.number)) return;
  if (message.number == 1) line_.send({.ping = Ping{.sent = timers_.uptime()}});
  if (message.pong) take(*message.pong);
  if (message.weigh) node_.weigh(*message.weigh);
  if (message.start) node_.start(*message.start);
  if (message.stop) node_.stop(message.stop->attempt, message.stop->urgency);
  if (message.resize) node_.resize(*message.resize);
  if (message.warn) node_.warn(*message.warn);
  if (message.dump_threads) node_.dump_threads(*message.dump_threads);
  if (message.forget) node_.forget(*message.forget);
  if (message.discard) node_.discard(*message.discard);
  if (const std::optional<LogOrder>& order = message.read_logs) {
    line_.send({.logs = LogAnswer{.ticket = order->ticket, .reads = node_.read_logs(order->ask)}});
  }
  if (message.attachment) node_.tell_attachment(*message.attachment);
  if (message.input) pass_input(*message.input);
}

void Uplink::pass_input(const InputOrder& order) {
  inputs_[order.ticket] = node_.pass_input(
      order.piece, [this, ticket = order.ticket](std::optional<InputProgress> progress) {
        inputs_.erase(ticket);
        line_.send({.input = InputReport{.ticket = ticket, .progress = progress}});
      });
}

void Uplink::tell_ended(AttemptId id, const Outcome& outcome) {
  line_.send({.ended = Ended{.attempt = id, .outcome = outcome}});
}

void Uplink::tell_condition() {
  NodeReport report = node_.report();
  line_.send({.condition = Condition{.spec = std::move(report.spec),
                                     .accepts_tasks = report.accepts_tasks,
                                     .trouble = std::move(report.trouble)}});
}

// The lease runs from when the question was asked, so an answer that is late cannot stretch it.
void Uplink::take(const Pong& pong) {
  const Duration length = pong.node_timeout * kLeaseTenths / 10;
  node_.renew({.until = pong.sent + length, .length = length});
  if (!is_welcome()) timer_ = timers_.after(pong.ping_every, [this] { ping(); });
  ping_every_ = pong.ping_every;
}

void Uplink::ping() {
  if (!line_.tick(ping_every_)) return;
  Ping ping{.sent = timers_.uptime(), .unsent_logs = node_.unsent_logs()};
  for (const AttemptId id : node_.running()) {
    ping.usages.push_back({.attempt = id, .usage = node_.usage(id)});
  }
  line_.send({.ping = std::move(ping)});
  timer_ = timers_.after(ping_every_, [this] { this->ping(); });
}

}  // namespace heddle
