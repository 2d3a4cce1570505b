#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/from_yarn/plan.h"

namespace heddle::importer {

// A rule that names nobody is for everybody.
void add_placement(Plan& plan, const QueueMapping& rule, const Setting& from);

// A path that starts with "root.", or with a variable, in heddle's names. Nothing if it cannot be
// one, or has a variable that heddle lacks.
std::optional<std::string> queue_pattern_for(std::string_view yarn_path, const QueueIndex& queues);

}  // namespace heddle::importer
