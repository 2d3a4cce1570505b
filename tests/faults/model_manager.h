#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "agent_link/manager_end/node_session.h"
#include "faults/etcd.h"
#include "faults/network.h"
#include "faults/referee.h"

namespace heddle::faults {

class ModelManager;

// What the managers and the agents of one world share.
struct Setting {
  Setting(std::uint64_t seed, Trace trace) : stage(seed, std::move(trace)) {}

  Stage stage;
  Network network{stage};
  Etcd etcd;
  Referee referee{stage, etcd};
  ClusterSpec config;  // As a manager reads it when it starts.
  // The rest of the world runs beneath its call, so there is one at most, and it cannot crash.
  const ModelManager* frozen_in_commit = nullptr;
};

class NoProtocol final : public MasterProtocol {
 public:
  std::string request_for_master(const Launch& /*launch*/) override { return ""; }
};

// A machine that runs `heddle manager`: the election and the gateway, around the real Manager.
class ModelManager {
 public:
  // What strikes at its next commit, before the orders go out.
  enum class Trap : std::uint8_t { kNone, kCrash, kFreeze };

  ModelManager(Setting& setting, std::size_t number);
  ModelManager(const ModelManager&) = delete;
  ModelManager& operator=(const ModelManager&) = delete;
  ~ModelManager();

  void crash(Duration down_for);
  void freeze(Duration span) { process_->freeze(span); }
  void cut_off_from_store(Duration span);
  // Calls in its process, if it then believes that it leads.
  void ask(std::function<void(Manager&)> request);

  // In its process.
  void receive(const std::shared_ptr<Connection>& connection, const ToManager& message);
  void on_closed(Connection& connection);

  [[nodiscard]] const std::shared_ptr<Process>& process() const { return process_; }
  [[nodiscard]] const std::string& label() const { return label_; }
  // Null unless it believes that it leads.
  [[nodiscard]] const Manager* manager() const { return term_ ? term_->manager.get() : nullptr; }

  Clocks clocks;
  Trap trap = Trap::kNone;

 private:
  struct Call {
    std::shared_ptr<Connection> connection;
    std::unique_ptr<NodeSession> session;
  };

  struct Term {
    std::shared_ptr<Process> process;
    std::unique_ptr<TermStore> store;
    std::unique_ptr<Manager> manager;
    std::unique_ptr<Sessions> sessions;
    std::map<std::uint64_t, Call> calls;
    Subscription next_tick;
    bool is_deposed = false;
  };

  void boot();
  void watch_election();
  void lead();
  void tick_market();
  void after_commit();
  void accept(const std::shared_ptr<Connection>& connection);
  void tell_end(const std::shared_ptr<Connection>& connection, const Error& why);

  Setting& setting_;
  Stage& stage_;
  std::string label_;
  NoProtocol protocol_;
  std::shared_ptr<Process> process_;
  std::unique_ptr<Term> term_;
};

}  // namespace heddle::faults
