// The part of codec/fields.h that reads named resources.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "codec/fields.h"

namespace heddle {
namespace {

constexpr std::size_t kLongestResourceName = 64;
constexpr std::int64_t kMostGpus = 1024;  // Each is numbered.

// Equal but for one letter, or for the order of letters.
bool is_slip_for(std::string_view word, std::string_view right) {
  while (!word.empty() && right.starts_with(word.front())) {
    word.remove_prefix(1);
    right.remove_prefix(1);
  }
  while (!word.empty() && right.ends_with(word.back())) {
    word.remove_suffix(1);
    right.remove_suffix(1);
  }
  return (word.size() <= 1 && right.size() <= 1) || std::ranges::is_permutation(word, right);
}

std::optional<std::string_view> resource_meant_by(std::string_view name) {
  std::string word = to_lower(name);
  std::ranges::replace(word, '-', '_');
  const auto is_among = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
  };
  if (is_slip_for(word, kCores) || is_among({"cpu", "cpus", "vcore", "vcpu", "vcpus"})) {
    return kCores;
  }
  if (is_slip_for(word, kMemory) ||
      is_among({"mem", "ram", "memory_mb", "memory_mib", "memory_gb", "memory_gib"})) {
    return kMemory;
  }
  // One letter away from "gpu" are real things, such as "tpu".
  if (name != kGpu && is_among({"gpu", "gpus", "gup", "yarn.io/gpu", "nvidia.com/gpu"})) {
    return kGpu;
  }
  return std::nullopt;
}

Result<std::int64_t> read_resource(std::string_view name, const Json& count) {
  if (const auto meant = resource_meant_by(name); meant && meant != kGpu) {
    return invalid(quote(name) + " is not a named resource",
                   compose("set {}, outside of resources", *meant));
  }
  TRY(check_resource_name(name));
  return as_integer(0, name == kGpu ? kMostGpus : kMostOfAResource)(count);
}

}  // namespace

Result<> check_resource_name(std::string_view name) {
  // These are the names that Hadoop's clients can load.
  const std::size_t slash = name.find('/');
  const bool has_domain = slash != std::string_view::npos;
  const std::string_view own = name.substr(has_domain ? slash + 1 : 0);
  if (!is_word(own, "_-.") || std::isalpha(static_cast<unsigned char>(own[0])) == 0 ||
      (has_domain && !is_word(name.substr(0, slash), "-.")) || name.size() > kLongestResourceName) {
    return invalid(quote(name) + " cannot be the name of a resource",
                   compose("use up to {} ASCII letters, digits, '_', '-' and '.', a letter first",
                           kLongestResourceName));
  }
  if (name == "tasks") {
    return invalid("'tasks' is not a resource",
                   "limit cores or memory, or set max_running_jobs or max_tasks");
  }
  const auto meant = resource_meant_by(name);
  if (!meant) return {};
  return invalid("unknown resource " + quote(name), compose("did you mean '{}'?", *meant));
}

Result<NamedResources> as_named_resources(const Json& value) {
  if (!value.is_object()) return mismatch(value, "a table of counts", "write it as { gpu = 1 }");
  if (value.size() > kMostNamedResources) {
    return invalid(compose("there are {} named resources here, and the limit is {}", value.size(),
                           kMostNamedResources),
                   "name fewer");
  }
  NamedResources resources;
  for (const auto& [name, written] : value.get_ref<const Json::object_t&>()) {
    const std::int64_t count = TRY(inside(name, read_resource(name, written)));
    if (count > 0) resources.emplace(name, count);
  }
  return resources;
}

}  // namespace heddle
