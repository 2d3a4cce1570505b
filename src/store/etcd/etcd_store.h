#pragma once

#include <memory>

#include "store/etcd/campaign.h"
#include "store/etcd/working_copy.h"
#include "store/store.h"

namespace heddle::etcd {

// A store that reads from `copy`, and commits to etcd first. The campaign must lead.
Result<std::unique_ptr<Store>> open_store(Campaign& campaign, std::unique_ptr<WorkingCopy> copy);

}  // namespace heddle::etcd
