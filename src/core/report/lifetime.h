#pragma once

#include <optional>
#include <string>

#include "core/lifecycle/cluster_view.h"

namespace heddle {

// For a job that was cancelled at the end of its lifetime, a sentence that says so and names the
// setting. No cause is stored with a cancel, so it goes by the times.
std::optional<std::string> explain_end_of_lifetime(const ClusterView& view, const JobRecord& record,
                                                   Time now);

}  // namespace heddle
