#include "faults/saboteur.h"

#include <algorithm>

namespace heddle::faults {
namespace {

void ignore_reply(const Result<>& /*done*/) {}

}  // namespace

Saboteur::Saboteur(World& world)
    : world_(world),
      chance_(world.stage.chance),
      faults_(faults_of_managers()),
      longest_pause_(chance_.between(4s, 16s)) {
  world.etcd.refuses = any_rate(10);
  world.etcd.hides_success = any_rate(40);
  world.referee.has_one_clock = world.managers.size() == 1;
  world.referee.only_managers_fail = chance_.one_in(5);
  if (world.referee.only_managers_fail) {
    world.stage.note("saboteur", "world: only managers fail");
  } else {
    world.stage.note("saboteur", "world: anything fails");
    std::ranges::move(faults_of_nodes(), std::back_inserter(faults_));
    std::ranges::move(acts_of_operators(), std::back_inserter(faults_));
    world.network.noise = {.lost = any_rate(40),
                           .repeated = any_rate(10),
                           .overtaken = any_rate(40),
                           .late = any_rate(20),
                           .half_open = any_rate(80)};
  }
  std::erase_if(faults_, [this](const Fault& /*fault*/) { return chance_.one_in(2); });
  if (!faults_.empty()) world.stage.after(3s, [this] { strike(); });
}

std::vector<Saboteur::Fault> Saboteur::faults_of_managers() {
  using Trap = ModelManager::Trap;
  return {
      of_manager("fault: manager crashed", [this](ModelManager& it) { it.crash(any_span()); }),
      of_manager("fault: manager frozen", [this](ModelManager& it) { it.freeze(any_span()); }),
      of_manager("fault: crash set for a commit", [](ModelManager& it) { it.trap = Trap::kCrash; }),
      of_manager("fault: freeze set for a commit",
                 [](ModelManager& it) { it.trap = Trap::kFreeze; }),
      of_manager("fault: manager cut off from the store",
                 [this](ModelManager& it) { it.cut_off_from_store(any_span()); }),
      of_manager("fault: store full",
                 [this](ModelManager& /*it*/) {
                   world_.etcd.refuses_until = world_.stage.now() + any_span();
                 }),
      of_manager("fault: manager's wall clock set",
                 [this](ModelManager& it) { it.clocks.wall_error += chance_.between(-20s, 20s); }),
      of_manager("fault: restart with another node_timeout",
                 [this](ModelManager& it) {
                   world_.config.node_timeout = chance_.between(8s, 30s);
                   it.crash(chance_.between(1ms, 2s));
                 }),
      of_manager("fault: reload with another node_timeout", [this](ModelManager& it) {
        ClusterSpec config = world_.config;
        config.node_timeout = chance_.between(8s, 30s);
        it.ask([config](Manager& leader) {
          ensure(leader.reconfigure(config).has_value(), "the same queues are accepted");
        });
      })};
}

std::vector<Saboteur::Fault> Saboteur::faults_of_nodes() {
  const auto partition = [this](ModelAgent& agent) {
    Network::Partition cut{.machine = agent.number(), .until = world_.stage.now() + any_span()};
    if (chance_.one_in(4)) cut.manager = chance_.below(world_.managers.size());
    if (chance_.one_in(3)) (chance_.one_in(2) ? cut.stops_upward : cut.stops_downward) = false;
    world_.network.partitions.push_back(cut);
  };
  return {of_agent("fault: partition", partition),
          of_agent("fault: partition", partition),
          of_agent("fault: partition, and a restart with the shortest node_timeout",
                   [this, partition](ModelAgent& it) {
                     partition(it);
                     world_.config.node_timeout = 8s;
                     for (ModelManager& manager : world_.managers) manager.crash(1ms);
                   }),
          of_agent("fault: connection broken", [](ModelAgent& it) { it.break_connection(); }),
          of_agent("fault: agent crashed", [this](ModelAgent& it) { it.crash(any_span()); }),
          of_agent("fault: agent and supervisors killed",
                   [this](ModelAgent& it) { it.crash_with_supervisors(any_span()); }),
          of_agent("fault: agent frozen", [this](ModelAgent& it) { it.freeze(any_span()); }),
          of_agent("fault: agent stopped", [this](ModelAgent& it) { it.leave(any_span()); }),
          of_agent("fault: reboot", [this](ModelAgent& it) { it.reboot(any_span()); }),
          of_agent("fault: node's wall clock set",
                   [this](ModelAgent& it) {
                     it.machine.clocks.wall_error += chance_.between(-20s, 20s);
                   }),
          of_agent("fault: node unhealthy",
                   [this](ModelAgent& it) {
                     it.set_trouble("its disk is full");
                     world_.stage.after(any_span(), [&it] { it.set_trouble(""); });
                   }),
          of_agent("fault: node fails every task", [this](ModelAgent& it) {
            it.machine.fails_tasks_until = world_.stage.now() + any_span();
          })};
}

std::vector<Saboteur::Fault> Saboteur::acts_of_operators() {
  return {of_agent("fault: node drained",
                   [this](ModelAgent& it) {
                     change_node([this, &it](Control& control, Time now) {
                       const Time deadline = now + chance_.between(0s, 8s);
                       return control.nodes().drain(
                           it.machine.spec().name,
                           chance_.one_in(3) ? std::nullopt : std::optional(deadline));
                     });
                     world_.stage.after(any_span(), [this] { resume_nodes(); });
                   }),
          of_agent("fault: node removed",
                   [this](ModelAgent& it) {
                     world_.ask_leaders([&it](Manager& leader) {
                       leader.remove_node({}, it.machine.spec().name, ignore_reply);
                     });
                   }),
          of_agent("fault: node replaced by an empty one", [this](ModelAgent& it) {
            if (it.is_superseded()) return;
            it.supersede();
            if (chance_.one_in(2)) it.scrap();
            world_.add_agent(it.machine.spec());
          })};
}

void Saboteur::strike() {
  if (world_.is_calm) return;
  world_.stage.after(chance_.between(0s, longest_pause_), [this] { strike(); });
  const Fault& fault = chance_.among(faults_);
  if (fault.on_agent) {
    ModelAgent& agent = chance_.among(world_.agents);
    world_.stage.note(agent.machine.label(), fault.name);
    fault.on_agent(agent);
    return;
  }
  ModelManager* manager = &chance_.among(world_.managers);
  if (manager->manager() == nullptr) manager = &chance_.among(world_.managers);  // Rather a leader.
  world_.stage.note(manager->label(), fault.name);
  fault.on_manager(*manager);
}

void Saboteur::stop() {
  world_.stage.trace("saboteur", "stops");
  world_.is_calm = true;
  world_.network.noise = {};
  world_.etcd.refuses = 0;
  world_.etcd.hides_success = 0;
  for (ModelManager& manager : world_.managers) manager.trap = ModelManager::Trap::kNone;
  for (ModelAgent& agent : world_.agents) {
    if (agent.is_superseded()) agent.scrap();
  }
}

void Saboteur::resume_nodes() {
  change_node([](Control& control, Time /*now*/) -> Result<> {
    for (const NodeView& node : control.view().nodes()) {
      const NodeLife& life = *control.view().find_node(node.spec.name);
      if (life.record.is_draining || life.aside_until) TRY(control.nodes().resume(node.spec.name));
    }
    return {};
  });
}

Duration Saboteur::any_span() {
  return chance_.one_in(2) ? chance_.between(1ms, 5s) : chance_.between(5s, 30s);
}

std::size_t Saboteur::any_rate(std::int64_t most_often) {
  if (chance_.one_in(2)) return 0;
  return static_cast<std::size_t>(chance_.between(most_often, 5 * most_often));
}

void Saboteur::change_node(const std::function<Result<>(Control&, Time)>& make) {
  world_.ask_leaders([make](Manager& leader) { leader.change(make, ignore_reply); });
}

}  // namespace heddle::faults
