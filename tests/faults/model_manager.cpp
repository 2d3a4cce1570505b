#include "faults/model_manager.h"

#include <algorithm>

namespace heddle::faults {

ModelManager::ModelManager(Setting& setting, std::size_t number)
    : clocks(Clocks::any(setting.stage.chance)),
      setting_(setting),
      stage_(setting.stage),
      label_(compose("manager{}", number)) {
  boot();
}

ModelManager::~ModelManager() { process_->kill(); }

void ModelManager::boot() {
  term_.reset();
  process_ = std::make_shared<Process>(stage_, clocks);
  process_->post(0ms, [this] { watch_election(); });
}

// Its objects stay until it boots, since this may be called from inside one of them.
void ModelManager::crash(Duration down_for) {
  if (!process_->is_alive() || setting_.frozen_in_commit == this) return;
  process_->kill();
  if (term_ && stage_.chance.one_in(2)) {  // Otherwise the whole machine is gone, without a word.
    for (const auto& [id, call] : term_->calls) {
      tell_end(call.connection, {.code = ErrorCode::kUnavailable, .cause = "connection reset"});
    }
  }
  stage_.after(down_for, [this] { boot(); });
}

void ModelManager::cut_off_from_store(Duration span) {
  if (term_) term_->store->cut_off(span);
}

void ModelManager::ask(std::function<void(Manager&)> request) {
  process_->post(stage_.chance.between(0ms, 5ms), [this, request = std::move(request)] {
    if (term_) setting_.referee.check_list(*term_->manager);
    if (term_) request(*term_->manager);
    if (term_) setting_.referee.check_list(*term_->manager);
  });
}

void ModelManager::watch_election() {
  process_->post(700ms, [this] { watch_election(); });
  if (!term_) {
    if (setting_.etcd.is_free(stage_.now())) lead();
    return;
  }
  term_->store->renew_lease();
  if (term_->store->is_held() || std::exchange(term_->is_deposed, true)) return;
  // No promise may rest on how soon it steps down.
  stage_.note(label_, "state: leader deposed");
  process_->post(stage_.chance.one_in(2) ? 0s : stage_.chance.between(0s, 25s),
                 [this] { crash(0ms); });
}

void ModelManager::lead() {
  stage_.note(label_, "state: term begun");
  stage_.trace(label_, "node_timeout is {} ms", setting_.config.node_timeout.count());
  term_ = std::make_unique<Term>();
  term_->process = process_;
  term_->store = std::make_unique<TermStore>(
      stage_, setting_.etcd, *process_,
      TermStore::Hooks{.before_write = std::bind_front(&Referee::before_write, &setting_.referee),
                       .after_commit = [this] { after_commit(); }});
  term_->manager = Manager::open(*process_, setting_.config, *term_->store, protocol_).value();
  term_->sessions = std::make_unique<Sessions>(*process_, *term_->manager);
  setting_.referee.check_acknowledged();
  if (setting_.config.market) tick_market();
}

// As MarketDriver does, without its files.
void ModelManager::tick_market() {
  Manager& leader = *term_->manager;
  const TickInputs inputs{
      .cpu_time = [&](AttemptId id) { return leader.links().usage(id).cpu_time; }};
  const auto make = [&](Control& control, Time now) -> Result<> {
    control.billing().tick(now, inputs);
    return {};
  };
  leader.change(make, [](const Result<>& /*stored*/) {});
  const Duration left = leader.view().market().next_tick().value() - leader.now();
  term_->next_tick =
      process_->after(std::clamp(left, 1ms, 2 * kMarketInterval), [this] { tick_market(); });
  leader.flush();
}

void ModelManager::after_commit() {
  if (term_->manager) setting_.referee.check_ledger(term_->manager->view());
  const Trap sprung = std::exchange(trap, Trap::kNone);
  if (sprung == Trap::kCrash) {
    stage_.note(label_, "fault: manager crashed between commit and orders");
    crash(stage_.chance.between(1ms, 15s));
  } else if (sprung == Trap::kFreeze && setting_.frozen_in_commit == nullptr) {
    stage_.note(label_, "fault: manager frozen between commit and orders");
    const Duration span = stage_.chance.between(0s, stage_.chance.one_in(2) ? 4s : 25s);
    process_->freeze(span);
    setting_.frozen_in_commit = this;
    stage_.run_for(span);
    setting_.frozen_in_commit = nullptr;
  }
}

void ModelManager::receive(const std::shared_ptr<Connection>& connection,
                           const ToManager& message) {
  if (!std::exchange(connection->was_accepted, true)) accept(connection);
  if (!term_) return;
  if (term_->store->has_term()) setting_.referee.on_heard_by_true_leader(connection->key);
  const auto call = term_->calls.find(connection->id);
  if (call != term_->calls.end()) call->second.session->receive(message);
}

void ModelManager::accept(const std::shared_ptr<Connection>& connection) {
  if (!term_) {
    tell_end(connection, {.code = ErrorCode::kUnavailable, .cause = "it stands by"});
    return;
  }
  const auto send = [this, connection](const ToAgent& message) {
    if (!process_->is_alive()) return;
    setting_.network.carry(connection->down,
                           [connection, message] { connection->on_message(message); });
  };
  const auto hang_up = [this, connection](const Error& why) {
    if (!process_->is_alive()) return;
    stage_.trace(label_, "hangs up on {} #{}: {}", connection->name, connection->id, why.cause);
    tell_end(connection, why);
    on_closed(*connection);
  };
  term_->calls[connection->id] = {
      .connection = connection,
      .session = term_->sessions->open(connection->name, connection->key, "host",
                                       {.send = send, .hang_up = hang_up})};
}

void ModelManager::on_closed(Connection& connection) {
  connection.was_accepted = true;
  if (term_) term_->calls.extract(connection.id);
}

void ModelManager::tell_end(const std::shared_ptr<Connection>& connection, const Error& why) {
  setting_.network.carry(connection->down, [connection, why] { connection->on_end(why); });
}

}  // namespace heddle::faults
