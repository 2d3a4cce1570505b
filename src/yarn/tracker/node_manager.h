#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "yarn/records/ids.h"
#include "yarn/tracker/tracker_records.h"
#include "yarn/translate/reports.h"

namespace heddle::yarn {

// One of Hadoop's NodeManagers, from one registration until it leaves or falls silent. It only ever
// calls, so orders wait here for its next heartbeat. Masters alone are started by a call to it.
class NodeManager final : public NodeLink {
 public:
  NodeManager(EventLoop& loop, const Cluster& cluster, NodeReport report);
  NodeManager(const NodeManager&) = delete;
  NodeManager& operator=(const NodeManager&) = delete;
  ~NodeManager() override { leave(); }

  // ClusterView::check_node() must have passed. Registering is a change that the caller must await.
  Result<> join(const pb::RegisterNodeManagerRequestProto& registration);
  // A NodeHeartbeatResponseProto, serialized. Nothing if the NodeManager is out of step, and must
  // register again.
  Result<std::optional<std::string>> hear(const pb::NodeHeartbeatRequestProto& heartbeat);
  // It is shutting down, and takes its containers along.
  void hear_goodbye();
  void leave();

  [[nodiscard]] bool has_joined() const { return has_joined_; }
  [[nodiscard]] const std::string& holder() const { return report_.key; }
  [[nodiscard]] const NodeSeal& seal() const { return seal_; }

  [[nodiscard]] NodeReport report() const override;
  void weigh(const CpuPlan& /*plan*/) override {}
  void start(const Launch& launch) override;
  void stop(AttemptId id, Urgency urgency) override;
  void resize(const NewSize& size) override;
  void warn(AttemptId /*id*/) override {}
  void dump_threads(AttemptId id) override;
  void forget(AttemptId id) override;
  void discard(const Leftovers& leftovers) override;
  void dismiss() override;
  [[nodiscard]] Usage usage(AttemptId /*id*/) const override { return {}; }
  [[nodiscard]] std::vector<JobId> unsent_logs() const override;

 private:
  // Of a master that no heartbeat has listed yet.
  struct Starting {
    std::optional<OutgoingCall> unsent;
    Subscription call;
    // How many more heartbeats may lack it. Any number, while the call is unanswered.
    std::optional<int> absences_left;
    Outcome if_missing;
  };

  struct Container {
    ApplicationKey application;
    std::int32_t master_number = 0;
    bool is_listed = false;  // In the heartbeat at hand.
    bool is_unwanted = false;
    bool was_told_to_stop = false;
    std::unique_ptr<Outcome> outcome;
    std::unique_ptr<Starting> starting;

    void write_id(AttemptId attempt, pb::ContainerIdProto& id) const;
  };

  using Statuses = std::vector<std::pair<AttemptId, const pb::ContainerStatusProto*>>;

  Result<std::optional<JobId>> find_job(const pb::ApplicationIdProto& id);
  Result<Statuses> identify(
      const google::protobuf::RepeatedPtrField<pb::ContainerStatusProto>& all);
  Container& note_listed(AttemptId id, const pb::ContainerStatusProto& status);
  void take_statuses(const Statuses& statuses);
  void end_missing();
  void end(AttemptId id, const Outcome& outcome);
  void take_condition(const pb::NodeHeartbeatRequestProto& heartbeat);
  void take_kept_alive(const pb::NodeStatusProto& status);
  [[nodiscard]] bool serves_applications() const;
  bool is_due_for_shutdown();
  void send_starts();
  void watch_for_silence();
  [[nodiscard]] Duration interval() const;

  EventLoop& loop_;
  const Site& site_;
  Manager& manager_;
  NodeReport report_;  // Without containers and applications.
  NodeSeal seal_;
  bool has_joined_ = false;
  bool was_in_service_ = false;  // At some heartbeat since it registered.
  // With no job if another resource manager ran it, or it has expired.
  std::map<ApplicationKey, std::optional<JobId>> applications_;
  std::vector<std::string> new_applications_;  // The manager has not heard of them.
  std::map<AttemptId, Container> containers_;
  std::map<JobId, Duration> kept_alive_;  // Until when, on the uptime.
  pb::NodeHeartbeatResponseProto next_answer_;
  std::optional<std::string> last_answer_;
  std::int32_t last_response_id_ = 0;
  int beats_missed_ = 0;
  Subscription next_tick_;
};

}  // namespace heddle::yarn
