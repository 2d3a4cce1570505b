#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control/control.h"
#include "model/node_link.h"
#include "os/event_loop.h"
#include "os/listeners.h"
#include "store/store.h"

namespace heddle {

// Called once: when the change is durable, or when it has been refused and nothing changed.
template <class T = void>
using Reply = std::function<void(Result<T>)>;

struct Changed {
  JobRecord record;  // As it now is.
  Warnings warnings;
};

// The protocol that jobs' masters speak.
class MasterProtocol {
 public:
  virtual ~MasterProtocol() = default;
  // What a launch's request means on the node.
  virtual Program translate(const Launch& launch) = 0;
  virtual void on_job_over(JobId id) = 0;
};

// Drives Control from the real clock, the store and the agent. Everything that arrives in one turn
// of the event loop shares one round, and so one commit.
class Manager {
 public:
  // The store, the node and the protocol must outlive the manager.
  static Result<std::unique_ptr<Manager>> open(EventLoop& loop, ClusterSpec cluster, Store& store,
                                               NodeLink& node, MasterProtocol& protocol);

  void submit(const User& caller, JobSpec spec, const Reply<Admitted>& reply);
  void cancel(const User& caller, JobId id, Urgency urgency, const Reply<>& reply);
  void change_job(const User& caller, JobId id, const JobChange& wanted,
                  const Reply<Changed>& reply);
  void note_checkpoint(const User& caller, AttemptId id, const Reply<>& reply);
  void set_preempt_cost(const User& caller, AttemptId id, double cost,
                        const Reply<Warnings>& reply);
  // Queues are not stored: they come from the config at each start.
  Result<> reconfigure(ClusterSpec cluster);

  // For any other request, once the caller has checked the right to make it.
  void change(const std::function<Result<>(Control&, Time)>& make, const Reply<>& reply);

  void dump_threads(AttemptId id) { node_.dump_threads(id); }

  void on_attempt_ended(AttemptId id, const Outcome& outcome);
  // Takes a fresh report from the node.
  void on_node_changed();
  // Runs the round that is due, if one is, without waiting for the event loop.
  void flush();

  // Views show only what is durable.
  Result<JobRecord> get_job(const User& caller, JobId id);
  Result<std::vector<JobRecord>> list_jobs(const User& caller, JobQuery query);
  [[nodiscard]] Store& store() const { return store_; }
  [[nodiscard]] const Control& control() const { return *control_; }
  // Of the attempts that are running.
  [[nodiscard]] Usage usage(AttemptId id) const { return node_.usage(id); }
  [[nodiscard]] Usage usage(JobId id) const;
  // Set while changes cannot be stored.
  [[nodiscard]] const std::optional<Error>& store_failure() const { return store_failure_; }

  // Calls after each commit that changed the job.
  [[nodiscard]] Subscription watch(JobId id, std::function<void()> call);

 private:
  Manager(EventLoop& loop, ClusterSpec cluster, Store& store, NodeLink& node,
          MasterProtocol& protocol);

  Result<> restore();
  template <class T>
  void reply_when_durable(Result<T> result, const Reply<T>& reply);
  void request_round();
  void run_round();
  void carry_out(const Round& round);
  void recover_from(const Error& error);

  EventLoop& loop_;
  ClusterSpec cluster_;
  Store& store_;
  NodeLink& node_;
  MasterProtocol& protocol_;
  NodeId node_id_{};
  std::unique_ptr<Control> control_;
  std::vector<Reply<>> unanswered_;
  Listeners<JobId> watchers_;
  std::optional<Error> store_failure_;
  Subscription due_round_;
  Subscription wake_;
};

}  // namespace heddle
