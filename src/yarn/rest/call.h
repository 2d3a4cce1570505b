#pragma once

#include <functional>
#include <optional>

#include "auth/authentication.h"
#include "yarn/records/parse_message.h"
#include "yarn/rest/census.h"
#include "yarn/rest/reply.h"
#include "yarn/rest/target.h"
#include "yarn/rm/clients/client_protocol.h"

namespace heddle::rest {

// What the routes need of the daemon that serves them, besides its manager.
struct Daemon {
  const Timers& clock;
  const Authenticator& auth;
  Time started;
};

// One request. It is copied for an answer that comes later.
struct Call {
  Daemon daemon;
  yarn::ClientProtocol& clients;
  EndCounts& ends;
  std::optional<User> caller;  // None for a read with no token.
  yarn::Login login;
  std::string named_token;  // The request's.
  User reader;              // Whose applications are shown: the caller's, or everyone's.
  std::string client;       // Who takes turns with others.
  std::string url;          // Without the query.
  Target target;
  std::vector<std::string> names;  // What stands in the path for the route's "{}"s.
  Reply reply;

  [[nodiscard]] const yarn::Cluster& cluster() const { return clients.cluster(); }
  [[nodiscard]] const ClusterView& view() const { return cluster().manager.view(); }
  // The one that the path names.
  [[nodiscard]] Result<JobRecord> application() const;
  // Whether the caller may see what the job wrote.
  [[nodiscard]] bool is_insider(const Job& job) const;

  // Calls ApplicationClientProtocol, so that the rules and the facts are those of RPC. `then`
  // gets the answer, now or later, and responds unless it returns an error.
  template <class Answer>
  [[nodiscard]] Handled ask(const char* method, const google::protobuf::MessageLite& request,
                            std::function<Handled(const Call&, const Answer&)> then) const {
    return ask_for_bytes(
        method, request,
        [then = std::move(then)](const Call& call, const std::string& bytes) -> Handled {
          return then(call, TRY(yarn::parse_message<Answer>(bytes)));
        });
  }
  // For a call whose answer says nothing that is needed.
  [[nodiscard]] Handled change(const char* method, const google::protobuf::MessageLite& request,
                               std::function<Handled(const Call&)> then) const {
    return ask_for_bytes(method, request,
                         [then = std::move(then)](const Call& call, const std::string& /*answer*/) {
                           return then(call);
                         });
  }
  [[nodiscard]] Handled ask_for_bytes(
      const char* method, const google::protobuf::MessageLite& request,
      std::function<Handled(const Call&, const std::string&)> then) const;

  // Calls `step` until it says that it has responded, with other work in between.
  [[nodiscard]] Handled in_steps(std::function<Result<bool>(const Call&)> step) const;
};

Handled get_info(const Call& call);
Handled get_user_info(const Call& call);
Handled get_metrics(const Call& call);
Handled get_scheduler(const Call& call);
Handled get_queue_access(const Call& call);
Handled list_nodes(const Call& call);
Handled get_node(const Call& call);
Handled get_labels(const Call& call);
Handled get_labels_of_node(const Call& call);
Handled get_labels_by_node(const Call& call);
Handled get_nodes_by_label(const Call& call);

Handled list_apps(const Call& call);
Handled get_statistics(const Call& call);
Handled get_app(const Call& call);
Handled get_state(const Call& call);
Handled get_priority(const Call& call);
Handled get_queue(const Call& call);
Handled get_timeouts(const Call& call);
Handled get_timeout(const Call& call);
Handled list_attempts(const Call& call);
Handled get_attempt(const Call& call);
Handled list_containers(const Call& call);
Handled get_container(const Call& call);

Handled new_application(const Call& call, const Json& body);
Handled submit(const Call& call, const Json& body);
Handled put_state(const Call& call, const Json& body);
Handled put_priority(const Call& call, const Json& body);
Handled put_queue(const Call& call, const Json& body);
Handled put_timeout(const Call& call, const Json& body);
Handled signal_container(const Call& call, const Json& body);

Handled get_token(const Call& call, const Json& body);
Handled renew_token(const Call& call, const Json& body);
Handled cancel_token(const Call& call, const Json& body);

}  // namespace heddle::rest
