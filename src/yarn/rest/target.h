#pragma once

// What a URL says: its path and query, decoded, and the ids in them.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "yarn/proto/records.pb.h"

namespace heddle::rest {

namespace pb = yarn::pb;

// As in YARN, a parameter that no route knows is passed over, and an empty one is as good as none.
class Target {
 public:
  static Result<Target> parse(std::string_view written);

  [[nodiscard]] const std::vector<std::string>& steps() const { return steps_; }
  [[nodiscard]] std::string text(const std::string& key) const;
  // From each time that the key is given, split at commas.
  [[nodiscard]] std::vector<std::string> words(const std::string& key) const;
  [[nodiscard]] Result<std::optional<std::int64_t>> number(const std::string& key,
                                                           std::int64_t least) const;

 private:
  std::vector<std::string> steps_;
  std::map<std::string, std::vector<std::string>> parameters_;
};

Result<pb::ApplicationIdProto> parse_application_id(std::string_view written);
// Or the attempt's number alone, which is its `id` in a list of attempts.
Result<pb::ApplicationAttemptIdProto> parse_attempt_id(const pb::ApplicationIdProto& application,
                                                       std::string_view written);
Result<pb::ContainerIdProto> parse_container_id(std::string_view written);

// YARN has only LIFETIME.
Result<> check_timeout_type(std::string_view written);

// The REST API's name for a value of an enum, which lacks the prefix that it has in a .proto file.
std::string short_name(const std::string& in_proto);
Result<pb::YarnApplicationStateProto> parse_application_state(std::string_view written);
Result<pb::FinalApplicationStatusProto> parse_final_status(std::string_view written);
Result<pb::NodeStateProto> parse_node_state(std::string_view written);

}  // namespace heddle::rest
