#pragma once

#include <deque>
#include <memory>
#include <string>

#include "agent_link/agent_end/uplink.h"
#include "faults/model_machine.h"
#include "faults/model_manager.h"

namespace heddle::faults {

// A machine that runs `heddle agent`: enrolling and dialling, around the real Uplink.
class ModelAgent {
 public:
  ModelAgent(Setting& setting, std::deque<ModelManager>& managers, std::size_t number,
             const NodeSpec& spec);
  ModelAgent(const ModelAgent&) = delete;
  ModelAgent& operator=(const ModelAgent&) = delete;

  void crash(Duration down_for);
  void crash_with_supervisors(Duration down_for);
  void freeze(Duration span) { process_->freeze(span); }
  void reboot(Duration down_for);
  // As on SIGTERM: it stops its tasks, says so, and exits.
  void leave(Duration down_for);
  void set_trouble(std::string trouble);
  void break_connection();
  // Another machine is to have its name. It runs on, but never enrols again.
  void supersede() { is_superseded_ = true; }
  void scrap();

  [[nodiscard]] std::size_t number() const { return number_; }
  [[nodiscard]] bool is_superseded() const { return is_superseded_; }
  [[nodiscard]] bool is_welcome() const { return uplink_ && uplink_->is_welcome(); }

  ModelMachine machine;

 private:
  void boot();
  void try_next();
  void enroll(ModelManager& manager);
  void dial(std::size_t manager);
  void end_session(const Error& why);
  void close(bool tells_manager);

  Setting& setting_;
  Stage& stage_;
  std::deque<ModelManager>& managers_;
  std::size_t number_;
  std::shared_ptr<Process> process_;
  std::int64_t boots_ = 0;
  std::size_t tries_ = 0;
  std::int64_t failures_ = 0;  // In a row.
  bool must_enroll_ = true;
  bool is_superseded_ = false;
  bool is_scrapped_ = false;
  std::shared_ptr<Connection> connection_;
  std::unique_ptr<Uplink> uplink_;
};

}  // namespace heddle::faults
