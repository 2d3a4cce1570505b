#pragma once

// A master's resource requests: rows that each say how many containers are still wanted.

#include <vector>

#include "core/model/cluster.h"
#include "yarn/proto/private.pb.h"
#include "yarn/translate/requests.h"

namespace heddle::yarn {

// The "*" rows are the totals, and become groups. Rows for a host or a rack are preferences, and
// are kept in `notes`, since a master sends only the rows that have changed.
Result<std::vector<GroupSpec>> take_asks(const pb::AllocateRequestProto& request,
                                         const WorkerTerms& terms, const pb::ResourceProto& largest,
                                         const std::vector<NodeSpec>& nodes, pb::Notes& notes);

// A row with a new label replaces the old row. This gives the old rows' groups, with a count of 0.
std::vector<GroupSpec> replaced_by(const std::vector<GroupSpec>& asks, const Job& job);

}  // namespace heddle::yarn
