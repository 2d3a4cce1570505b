#pragma once

#include <functional>
#include "core/lifecycle/cluster_view.h"
#include "core/model/history.h"
#include "os/identity.h"
#include "store/store.h"

namespace heddle {

HistoryFrame history_frame(const ClusterView& view, Time from, Time to);

// One page of the jobs of a span, as they stood at its end. Each page reads a bounded number of
// rows, so it may be empty before the last. An empty `cursor` asks for the first. The store has a
// job's groups only as numbers, and `name_ids` adds their names.
using NameIds = std::function<Result<User>(const User&)>;
Result<HistoryPage> read_history_page(Store& store, const ClusterSpec& cluster, Time from, Time to,
                                      std::string_view cursor,
                                      const NameIds& name_ids = with_names);

}  // namespace heddle
