#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "agent_link/agent_end/manager_list.h"
#include "agent_link/agent_end/membership.h"
#include "agent_link/agent_end/uplink.h"
#include "net/grpc/rpc.h"
#include "net/http/http.h"

namespace heddle::agent_link {

struct DialSettings {
  std::string name;
  std::vector<std::string> managers;
  std::optional<std::string> token;
  std::string membership_file;
  std::function<void()> on_welcome;
  // Trying again is not likely to help. Returns whether the agent goes on all the same.
  std::function<bool(const Error&)> on_refusal;
};

// Keeps an agent in a session with whichever manager leads, and its certificate fresh.
class Dialer {
 public:
  static Result<std::unique_ptr<Dialer>> open(EventLoop& loop, LocalNode& node,
                                              DialSettings settings);

  // Does nothing if it has started.
  void start();
  // With no session these do nothing, since the next one starts with the whole report.
  void tell_ended(AttemptId id, const Outcome& outcome);
  void tell_condition();
  // For a request of one of this node's tasks.
  Subscription forward(const HttpRequest& request, const Respond& respond);

  // The address of the manager that it is in session with.
  [[nodiscard]] std::optional<std::string> leader() const;
  // As that manager gave it.
  [[nodiscard]] const YarnContact& yarn() const { return yarn_; }

 private:
  Dialer(EventLoop& loop, LocalNode& node, DialSettings settings, Membership membership);

  Result<> check_start();
  void try_next();
  void connect();
  Result<> dial();
  Result<> enroll();
  void open_session();
  void on_message(std::string_view bytes);
  void on_welcome();
  void end_session(const Error& why);
  void plan_renewal(Duration least_delay);
  Result<> renew();
  void save();
  void complain(const Error& error);

  EventLoop& loop_;
  LocalNode& node_;
  DialSettings settings_;
  Membership membership_;
  std::string process_;
  std::string token_authority_;
  bool must_enroll_ = false;
  YarnContact yarn_;
  ManagerList managers_;
  ManagerList::Try try_;
  std::minstd_rand chance_;
  std::optional<rpc::Channel> channel_;
  std::shared_ptr<rpc::Stream> stream_;
  std::unique_ptr<Uplink> uplink_;
  Subscription step_;
  Subscription renewal_;
  std::set<std::string> complaints_;
};

}  // namespace heddle::agent_link
