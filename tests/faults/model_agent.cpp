#include "faults/model_agent.h"

namespace heddle::faults {
namespace {

constexpr Duration kPatience = 2s;

}  // namespace

ModelAgent::ModelAgent(Setting& setting, std::deque<ModelManager>& managers, std::size_t number,
                       const NodeSpec& spec)
    : machine(setting.stage, setting.referee, spec, compose("{}/{}", spec.name, number)),
      setting_(setting),
      stage_(setting.stage),
      managers_(managers),
      number_(number) {
  machine.on_end = [this](AttemptId id, const Outcome& outcome) {
    process_->post(0ms, [this, id, outcome] {
      if (uplink_) uplink_->tell_ended(id, outcome);
    });
  };
  boot();
}

void ModelAgent::boot() {
  if (is_scrapped_) return;
  ++boots_;
  failures_ = 0;
  machine.is_leaving = false;
  machine.kill_orphans();
  process_ = std::make_shared<Process>(stage_, machine.clocks);
  try_next();
}

void ModelAgent::crash(Duration down_for) {
  if (!process_->is_alive()) return;
  process_->kill();
  close(/*tells_manager=*/true);
  stage_.after(down_for, [this] { boot(); });
}

void ModelAgent::crash_with_supervisors(Duration down_for) {
  machine.kill_supervisors();
  crash(down_for);
}

void ModelAgent::reboot(Duration down_for) {
  close(/*tells_manager=*/false);
  machine.lose_power();
  crash(down_for);
}

void ModelAgent::scrap() {
  is_scrapped_ = true;
  reboot(0ms);
}

void ModelAgent::leave(Duration down_for) {
  process_->post(0ms, [this, down_for] {
    machine.is_leaving = true;
    for (const AttemptId id : machine.running()) machine.stop(id, Urgency::kWithGrace);
    if (uplink_) uplink_->tell_condition();
    process_->post(4s, [this, down_for] { crash(down_for); });
  });
}

void ModelAgent::set_trouble(std::string trouble) {
  if (std::exchange(machine.trouble, std::move(trouble)) == machine.trouble) return;
  process_->post(0ms, [this] {
    if (uplink_) uplink_->tell_condition();
  });
}

void ModelAgent::break_connection() {
  process_->post(0ms, [this] {
    if (connection_) end_session({.code = ErrorCode::kUnavailable, .cause = "connection reset"});
  });
}

void ModelAgent::try_next() {
  const Duration delay = failures_++ < 2 ? 10ms : stage_.chance.between(100ms, 1200ms);
  process_->post(delay, [this] {
    const std::size_t manager = tries_++ % managers_.size();
    if (!must_enroll_) {
      dial(manager);
    } else if (!is_superseded_) {
      enroll(managers_[manager]);
      process_->post(100ms, [this] { try_next(); });
    }
  });
}

void ModelAgent::enroll(ModelManager& manager) {
  manager.ask([this](Manager& leader) {
    const auto make = [this](Control& control, Time /*now*/) {
      return control.nodes().enroll(machine.spec().name, machine.label());
    };
    leader.change(make, [this](const Result<>& enrolled) {
      if (enrolled) {
        stage_.note(machine.label(), "state: node enrolled");
        must_enroll_ = false;
      } else if (enrolled.error().code == ErrorCode::kConflict) {
        stage_.note(machine.label(), "state: duplicate name refused");
      }
    });
  });
}

void ModelAgent::dial(std::size_t manager) {
  const std::uint64_t id = setting_.network.next_connection();
  stage_.trace(machine.label(), "dials {} #{}", managers_[manager].label(), id);
  const auto is_current = [this, id] { return connection_ && connection_->id == id; };
  connection_ = std::make_shared<Connection>(
      Connection{.id = id,
                 .name = machine.spec().name,
                 .key = machine.label(),
                 .up = {.machine = number_,
                        .manager = manager,
                        .is_upward = true,
                        .receiver = managers_[manager].process()},
                 .down = {.machine = number_, .manager = manager, .receiver = process_},
                 .on_message =
                     [this, is_current](const ToAgent& message) {
                       if (!is_current()) return;
                       const bool was_welcome = is_welcome();
                       uplink_->receive(message);
                       if (was_welcome || !is_welcome()) return;
                       stage_.note(machine.label(), "state: session begun");
                       failures_ = 0;
                     },
                 .on_end =
                     [this, is_current](const Error& why) {
                       if (is_current()) end_session(why);
                     }});
  const auto send = [this, &to = managers_[manager]](const ToManager& message) {
    setting_.network.carry(connection_->up, [&to, connection = connection_, message] {
      to.receive(connection, message);
    });
  };
  uplink_ = std::make_unique<Uplink>(
      *process_, machine, compose("{}.{}", number_, boots_), kPatience,
      Wire<ToManager>{.send = send, .hang_up = std::bind_front(&ModelAgent::end_session, this)});
}

void ModelAgent::end_session(const Error& why) {
  stage_.trace(machine.label(), "#{} ends: {}", connection_->id, why.cause);
  if (why.code == ErrorCode::kUnauthenticated) {  // Its operator gives it a new token.
    stage_.note(machine.label(), "state: removed or replaced node refused");
    must_enroll_ = true;
    machine.kill_leased();
  } else if (why.code != ErrorCode::kUnavailable) {
    stage_.violate("an honest agent was refused: " + why.cause);
  }
  close(/*tells_manager=*/true);
  try_next();
}

void ModelAgent::close(bool tells_manager) {
  uplink_.reset();
  const std::shared_ptr<Connection> closed = std::exchange(connection_, nullptr);
  if (!closed || !tells_manager) return;
  setting_.network.carry(closed->up,
                         [&to = managers_[closed->up.manager], closed] { to.on_closed(*closed); });
}

}  // namespace heddle::faults
