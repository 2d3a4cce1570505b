#include "faults/users.h"

namespace heddle::faults {
namespace {

constexpr Duration kMasterPoll = 2s;

User root() { return {.name = "root"}; }

}  // namespace

Users::Users(World& world) : world_(world), chance_(world.stage.chance) {
  act();
  poll_masters();
}

void Users::act() {
  if (world_.is_calm) return;
  world_.stage.after(chance_.between(0s, 6s), [this] { act(); });
  if (world_.config.market && chance_.one_in(3)) change_budget();
  if (acknowledged_.empty() || !chance_.one_in(4)) {
    submit();
  } else if (chance_.one_in(2)) {
    cancel(chance_.among(acknowledged_));
  } else {
    change(chance_.among(acknowledged_));
  }
}

JobSpec Users::any_job() {
  JobSpec spec{.queue = chance_.one_in(2) ? "a" : "b",
               .priority = chance_.between(0, 2),
               .retries = chance_.between(0, 2),
               .fence = chance_.one_in(3),
               .grace = chance_.between(100ms, 3s),
               .groups = {{.count = chance_.between(1, 3), .command = {"work"}}}};
  spec.runs_on = !spec.fence && chance_.one_in(3);
  GroupSpec& group = spec.groups[0];
  if (chance_.one_in(2)) group.millicores = 1000;
  if (chance_.one_in(6)) group.resources = {{std::string(kGpu), 1}};
  std::string_view kind = "plain";
  if (chance_.one_in(5)) {
    kind = "master";
    group.count = 1;
    group.resources.clear();
    spec.master = {
        .external_id = compose("application{}", written_), .silence_limit = 12s, .start_limit = 5s};
  } else if (chance_.one_in(4)) {
    kind = "gang";
    spec.gang = true;
  } else if (!spec.fence && chance_.one_in(10)) {
    kind = "wide";
    group.count = 12;
  }
  if (!spec.master && chance_.one_in(6)) spec.time_limit = chance_.between(2s, 15s);
  spec.name = compose("{}-{}{}", name_of(spec.at_lease_end()), kind, written_++);
  return spec;
}

void Users::submit() {
  world_.ask_leaders([this, spec = any_job()](Manager& leader) {
    leader.submit(root(), spec, [this, name = spec.name](const Result<Admitted>& admitted) {
      if (!admitted) return;
      world_.stage.count("state: job acknowledged");
      world_.stage.trace("user", "job {} is {}", raw(admitted->id), name);
      acknowledged_.push_back(admitted->id);
      world_.referee.on_acknowledged(admitted->id, name);
    });
  });
}

void Users::cancel(JobId id) {
  world_.ask_leaders([this, id](Manager& leader) {
    const auto urgency = static_cast<Urgency>(chance_.below(2));
    leader.cancel(root(), id, urgency, [this, id](const Result<>& done) {
      if (!done) return;
      world_.stage.count("state: cancel acknowledged");
      world_.stage.trace("user", "job {} is cancelled", raw(id));
      world_.referee.on_cancel_acknowledged(id);
    });
  });
}

void Users::change(JobId id) {
  const JobChange wanted{.priority = chance_.between(0, 2), .queue = chance_.one_in(2) ? "a" : "b"};
  world_.ask_leaders([this, id, wanted](Manager& leader) {
    leader.change_job(root(), id, wanted, [this](const Result<Changed>& changed) {
      if (changed) world_.stage.note("user", "state: job moved or given a priority");
    });
  });
}

void Users::change_budget() {
  const User author{.name = compose("admin{}", written_++)};
  const std::string queue = chance_.one_in(2) ? "a" : "b";
  const Money amount = chance_.between(1, kHighestRate);
  const bool is_credit = chance_.one_in(2);
  const auto make = [=](Control& control, Time /*now*/) -> Result<> {
    if (is_credit) return control.billing().add_credit(author, queue, amount);
    TRY(control.billing().set_rate(author, queue, amount));
    return {};
  };
  const auto reply = [this, author, is_credit](const Result<>& done) {
    if (!done) return;
    world_.stage.note("user",
                      is_credit ? "state: credit acknowledged" : "state: rate acknowledged");
    if (is_credit) world_.referee.money.on_credit_acknowledged(author.name);
  };
  world_.ask_leaders([make, reply](Manager& leader) { leader.change(make, reply); });
}

void Users::poll_masters() {
  world_.stage.after(kMasterPoll, [this] { poll_masters(); });
  for (const ModelAgent& agent : world_.agents) {
    const Route route{.machine = agent.number(), .is_upward = true};
    if (world_.network.blocked_until(route) > world_.stage.now()) continue;
    for (const std::pair<AttemptId, Duration>& master : agent.machine.masters()) {
      for (ModelManager& manager : world_.managers) {
        // A call to a frozen manager times out.
        if (manager.manager() == nullptr || manager.process()->is_frozen()) continue;
        manager.ask([this, master](Manager& leader) {
          const auto make = [&](Control& control, Time now) {
            return act_as_master(control, now, master.first, master.second);
          };
          leader.change(make, [](const Result<>& /*it_calls_again*/) {});
        });
      }
    }
  }
}

Result<> Users::act_as_master(Control& control, Time now, AttemptId master, Duration work_left) {
  const JobId job = master.job;
  const RunningAttempt* const known = control.view().find_master(job);
  if (known == nullptr || known->id != master) return {};
  control.masters().hear_from(now, job);
  if (work_left < 2 * kMasterPoll) {
    control.masters().finish(now, job, {.succeeded = true});
    return {};
  }
  const auto attempts = control.view().running_attempts(job);
  for (const auto& [node, id] : attempts) {
    if (id == master) continue;
    if (chance_.one_in(8)) {
      control.masters().release(id);
    } else if (!control.view().find_running(id)->launched && !chance_.one_in(4)) {
      TRY(control.masters().launch(id, "work"));
      world_.stage.count("state: worker launched");
    }
  }
  if (attempts.size() > 1 || chance_.one_in(2)) return {};
  return control.masters().ask(job, {{.count = chance_.between(1, 2), .ask = "worker"}});
}

}  // namespace heddle::faults
