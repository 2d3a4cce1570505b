#include "yarn/rest/target.h"

#include "base/text.h"
#include "net/http/query.h"

namespace heddle::rest {
namespace {

// The numbers of an id such as application_1700000000000_0001. None if it has another form.
std::vector<std::int64_t> numbers_in(std::string_view id, std::string_view kind,
                                     std::size_t count) {
  const std::vector<std::string_view> parts = split(id, '_');
  if (parts.size() != count + 1 || parts[0] != kind || join(parts, "_") != id) return {};
  std::vector<std::int64_t> numbers;
  for (std::size_t at = 1; at <= count; ++at) {
    const bool is_wide = at == 1 || at == 4;  // The timestamp, and a container's number.
    const std::int64_t number = is_wide ? parse_number<std::int64_t>(parts[at]).value_or(-1)
                                        : parse_number<std::int32_t>(parts[at]).value_or(-1);
    if (number < 0) return {};
    numbers.push_back(number);
  }
  return numbers;
}

pb::ApplicationAttemptIdProto attempt_from(const std::vector<std::int64_t>& numbers) {
  pb::ApplicationAttemptIdProto id;
  id.mutable_application()->set_cluster_timestamp(numbers[0]);
  id.mutable_application()->set_number(static_cast<std::int32_t>(numbers[1]));
  if (numbers.size() > 2) id.set_number(static_cast<std::int32_t>(numbers[2]));
  return id;
}

template <class Enum>
Result<Enum> parse_enum(std::string_view written, std::string_view what, Enum first, Enum last,
                        const std::string& (*name_of_value)(Enum)) {
  std::vector<std::string> names;
  for (int value = first; value <= last; ++value) {
    names.push_back(short_name(name_of_value(static_cast<Enum>(value))));
    if (names.back() == to_upper(written)) return static_cast<Enum>(value);
  }
  return invalid(compose("{} is not {}", quote(written), what), "choose from " + join(names, ", "));
}

}  // namespace

Result<Target> Target::parse(std::string_view written) {
  const SplitTarget pieces = split_target(written);
  Target target;
  for (const std::string_view step : split(pieces.path, '/')) {
    target.steps_.push_back(TRY(percent_decode(step)));
  }
  for (const auto& [written_key, value] : pieces.parameters) {
    if (value.empty()) continue;
    const std::string key = TRY(form_decode(written_key));
    target.parameters_[key].push_back(TRY(form_decode(value)));
  }
  return target;
}

std::string Target::text(const std::string& key) const {
  const auto found = parameters_.find(key);
  return found == parameters_.end() ? "" : found->second.front();
}

std::vector<std::string> Target::words(const std::string& key) const {
  std::vector<std::string> words;
  const auto found = parameters_.find(key);
  if (found == parameters_.end()) return words;
  const std::string all = join(found->second, ",");
  for (const std::string_view word : split(all, ',')) {
    const std::size_t first = word.find_first_not_of(' ');
    if (first == std::string_view::npos) continue;
    words.emplace_back(word.substr(first, word.find_last_not_of(' ') + 1 - first));
  }
  return words;
}

Result<std::optional<std::int64_t>> Target::number(const std::string& key,
                                                   std::int64_t least) const {
  const std::string written = text(key);
  const std::optional<std::int64_t> number = parse_number<std::int64_t>(written);
  if (written.empty() || number >= least) return number;
  return fail({.place = key,
               .cause = quote(written) + (number ? " is out of range" : " is not a number"),
               .remedy = compose("write a whole number from {} up", least)});
}

Result<pb::ApplicationIdProto> parse_application_id(std::string_view written) {
  const std::vector<std::int64_t> numbers = numbers_in(written, "application", 2);
  if (!numbers.empty()) return attempt_from(numbers).application();
  return invalid(quote(written) + " is not an application id",
                 "write one such as application_1700000000000_0001");
}

Result<pb::ApplicationAttemptIdProto> parse_attempt_id(const pb::ApplicationIdProto& application,
                                                       std::string_view written) {
  if (const auto number = parse_number<std::int32_t>(written)) {
    return attempt_from({application.cluster_timestamp(), application.number(), *number});
  }
  const std::vector<std::int64_t> numbers = numbers_in(written, "appattempt", 3);
  if (!numbers.empty() && numbers[0] == application.cluster_timestamp() &&
      numbers[1] == application.number()) {
    return attempt_from(numbers);
  }
  return invalid(quote(written) + " is not the id of an attempt of this application",
                 "take an appAttemptId from its /appattempts");
}

Result<pb::ContainerIdProto> parse_container_id(std::string_view written) {
  const std::vector<std::int64_t> numbers = numbers_in(written, "container", 4);
  if (numbers.empty()) {
    return invalid(quote(written) + " is not a container id",
                   "write one such as container_1700000000000_0001_01_000001");
  }
  pb::ContainerIdProto id;
  *id.mutable_attempt() = attempt_from(numbers);
  id.set_number(numbers[3]);
  return id;
}

Result<> check_timeout_type(std::string_view written) {
  if (to_upper(written) == "LIFETIME") return {};
  return invalid(quote(written) + " is not a type of timeout", "write LIFETIME");
}

std::string short_name(const std::string& in_proto) {
  for (const std::string_view prefix : {"APP_ATTEMPT_", "APP_", "C_", "NS_"}) {
    if (in_proto.starts_with(prefix)) return in_proto.substr(prefix.size());
  }
  return in_proto;
}

Result<pb::YarnApplicationStateProto> parse_application_state(std::string_view written) {
  return parse_enum<pb::YarnApplicationStateProto>(
      written, "a state of an application", pb::YarnApplicationStateProto_MIN,
      pb::YarnApplicationStateProto_MAX, pb::YarnApplicationStateProto_Name);
}

Result<pb::FinalApplicationStatusProto> parse_final_status(std::string_view written) {
  return parse_enum<pb::FinalApplicationStatusProto>(
      written, "a final status", pb::FinalApplicationStatusProto_MIN,
      pb::FinalApplicationStatusProto_MAX, pb::FinalApplicationStatusProto_Name);
}

Result<pb::NodeStateProto> parse_node_state(std::string_view written) {
  return parse_enum<pb::NodeStateProto>(written, "a state of a node", pb::NodeStateProto_MIN,
                                        pb::NodeStateProto_MAX, pb::NodeStateProto_Name);
}

}  // namespace heddle::rest
