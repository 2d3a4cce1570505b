#include "yarn/rm/masters/master_launch.h"

#include "yarn/ipc/tokens.h"
#include "yarn/records/credentials.h"
#include "yarn/records/ids.h"
#include "yarn/translate/nodes.h"
#include "yarn/translate/requests.h"

namespace heddle::yarn {

std::string MasterLaunch::request_for_master(const Launch& launch) {
  pb::ContainerLaunchContextProto context = submission_of(*launch.job).master();
  pb::CredentialsProto credentials =
      parse_credentials(context.credentials()).value_or(pb::CredentialsProto());
  pb::CredentialsKVProto& entry = *credentials.add_tokens();
  *entry.mutable_token() = master_token(site_, attempt_id(*launch.job, launch.master_number));
  entry.set_alias(entry.token().kind());
  context.set_credentials(write_credentials(credentials));
  if (manager_ == nullptr) return launch_request(site_, node_id(site_, {}), context);
  const ClusterView& view = manager_->view();
  const RunningAttempt* const attempt = view.find_running(launch.attempt);
  const std::string node = attempt == nullptr ? "" : view.spec_of_node(attempt->node).name;
  return launch_request(site_, node_id(site_, view, node), context);
}

}  // namespace heddle::yarn
