#pragma once

// YARN's node label expressions and placement constraints, as the rules of a group.

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/error.h"
#include "core/model/job.h"
#include "yarn/proto/records.pb.h"

namespace heddle::yarn {

using Names = std::set<std::string>;
using WireNames = google::protobuf::RepeatedPtrField<std::string>;

// "a && b" gives both, and an empty expression none.
Result<Names> parse_labels(std::string_view expression);
Result<Names> parse_tags(const WireNames& tags);

// heddle's tags are the whole cluster's. So a container has each of its tags twice: plain, for the
// namespace `all`, and in this form, for its own application's.
std::string private_tag(std::string_view application, std::string_view tag);

struct Rules {
  std::optional<Names> labels;  // If a partition is named, even the default one.
  Names avoid;
  Names with;
  bool one_per_rack = false;
  std::optional<std::int64_t> max_per_node;
  // The last two count the tasks of one group, so no other may have these allocation tags.
  Names counted;
};

// For the containers of `application` that have `tags`. Refuses what the rules cannot say.
Result<Rules> to_rules(const pb::PlacementConstraintProto& constraint, std::string_view application,
                       const Names& tags);
// Both are to hold.
Result<> add_rules(Rules& rules, const Rules& more);

}  // namespace heddle::yarn
