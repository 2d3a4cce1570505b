#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "yarn/proto/private.pb.h"
#include "yarn/translate/requests.h"

namespace heddle::yarn {

// The scheduling requests of one master that are not met yet.
//
// A request is sent once, and adds to those before it. Masters often send one for each container,
// so requests that differ only in their id share a group: a limit per node then covers them all.
// Grants get the ids in the order in which they were asked for.
class SchedulingRequests {
 public:
  // Sets how many more containers the group is to get, beyond those that the master has heard of.
  using Want = std::function<Result<>(const GroupSpec&)>;
  struct Rejection {
    pb::SchedulingRequestProto request;
    Error why;
  };

  // `running` are the job's groups that have containers already.
  static Result<SchedulingRequests> open(
      const pb::RegisterApplicationMasterRequestProto& registration, WorkerTerms terms,
      const std::vector<GroupSpec>& running);

  // Takes one call's requests, and then tells `want` of every group. A count of 0 withdraws the
  // requests of that priority and id. A request that is rejected changes nothing.
  std::vector<Rejection> take(const pb::AllocateRequestProto& call,
                              const pb::ResourceProto& largest, const Want& want);
  // Counts a container of the group as granted, and gives it its tags and its request's id.
  // One that was granted for a resource request is left as it is.
  void grant(const GroupSpec& group, pb::ContainerProto& container);
  [[nodiscard]] bool empty() const { return kinds_.empty(); }

 private:
  struct Open {
    std::int64_t id = 0;
    std::int64_t count = 0;
  };
  struct Kind {
    pb::SchedulingKey key;
    GroupSpec group;  // Its count is the sum of the open ones.
    std::deque<Open> open;
    std::int64_t last_id = -1;  // For a grant that crossed a withdrawal.
  };

  [[nodiscard]] Result<Kind> kind_of(const pb::SchedulingRequestProto& request,
                                     const pb::ResourceProto& largest) const;
  [[nodiscard]] Result<> check_counts_alone(const pb::SchedulingKey& key) const;
  Result<> add(const pb::SchedulingRequestProto& request, const pb::ResourceProto& largest,
               const Want& want);
  void withdraw(const pb::SchedulingRequestProto& request);

  WorkerTerms terms_;
  std::vector<std::pair<Names, Rules>> registered_;  // For the requests that have all these tags.
  std::map<std::string, Kind> kinds_;                // By GroupSpec::ask.
};

}  // namespace heddle::yarn
