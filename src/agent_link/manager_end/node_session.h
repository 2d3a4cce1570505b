#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent_link/line.h"
#include "agent_link/manager_end/tickets.h"
#include "agent_link/messages.h"
#include "manager/log_source.h"
#include "manager/manager.h"

namespace heddle {

class NodeSession;

// The sessions of the agents that have joined. It must outlive them.
class Sessions final : public LogSource {
 public:
  Sessions(Timers& timers, Manager& manager) : timers_(timers), manager_(manager) {}

  // For a peer whose certificate has been checked. Dropping the session disconnects its node.
  std::unique_ptr<NodeSession> open(std::string name, std::string key, std::string host,
                                    Wire<ToAgent> wire);
  // Tells the agents at once.
  void set_managers(std::vector<std::string> addresses);
  void set_yarn(std::function<YarnContact(const std::string& node)> contact_for) {
    yarn_for_ = std::move(contact_for);
  }

  // When the node last said what its tasks use. Nothing unless it has joined.
  [[nodiscard]] std::optional<Time> usage_read_at(const std::string& node) const;

  Subscription read(const std::string& node, const LogAsk& ask, Answer answer) override;
  Subscription watch(JobId id, std::function<void()> call) override;
  void tell_attachment(const std::string& node, const AttachmentNews& news) override;
  Subscription pass_input(const std::string& node, const InputPiece& piece,
                          InputAnswer answer) override;

 private:
  friend class NodeSession;

  Timers& timers_;
  Manager& manager_;
  std::map<std::string, NodeSession*> joined_;
  std::map<std::string, std::uint64_t> joins_;  // How many there have been under each name.
  std::vector<std::string> managers_;
  std::function<YarnContact(const std::string&)> yarn_for_;
};

// The manager's end of one session. Messages arrive in order or the session ends, so what it has
// heard and sent adds up to the whole truth about the node.
class NodeSession final : public NodeLink {
 public:
  NodeSession(Sessions& all, std::string name, std::string key, std::string host,
              Wire<ToAgent> wire);
  NodeSession(const NodeSession&) = delete;
  NodeSession& operator=(const NodeSession&) = delete;
  ~NodeSession() override;

  // May hang up.
  void receive(ToManager message);
  void tell_of_managers();
  [[nodiscard]] Time usage_read_at() const { return usage_read_at_; }

  [[nodiscard]] NodeReport report() const override { return report_; }
  void weigh(const CpuPlan& plan) override;
  void start(const Launch& launch) override;
  void stop(AttemptId id, Urgency urgency) override;
  void resize(const NewSize& size) override;
  void warn(AttemptId id) override;
  void dump_threads(AttemptId id) override;
  void forget(AttemptId id) override;
  void discard(const Leftovers& leftovers) override;
  void dismiss() override;
  [[nodiscard]] Usage usage(AttemptId id) const override;
  [[nodiscard]] std::vector<JobId> unsent_logs() const override { return unsent_logs_; }

  Subscription read_logs(const LogAsk& ask, LogSource::Answer answer);
  void tell_attachment(const AttachmentNews& news) { line_.send({.attachment = news}); }
  Subscription pass_input(const InputPiece& piece, LogSource::InputAnswer answer);

 private:
  Result<> take(ToManager message);
  Result<> take_hello(Hello hello);
  Result<> join();
  Result<> take_spec(NodeSpec spec);
  Result<> take_ping(const Ping& ping);
  bool pong();
  void follow_drain();
  void watch_for_silence();
  void leave();

  Sessions& all_;
  std::string name_;
  std::string host_;
  Line<ToAgent> line_;
  NodeReport report_;
  std::string process_;
  std::optional<std::uint64_t> joins_at_hello_;
  Duration last_ping_{};
  Duration timeout_told_{};
  bool has_joined_ = false;
  bool is_welcome_ = false;
  Duration ping_every_;
  std::vector<std::string> managers_told_;
  bool has_told_yarn_ = false;
  UsageReadings usages_;
  Time usage_read_at_;
  std::vector<JobId> unsent_logs_;
  Tickets<std::vector<LogRead>> log_readers_;
  Tickets<InputProgress> input_senders_;
  Subscription next_tick_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace heddle
