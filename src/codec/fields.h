#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/names.h"
#include "base/text.h"
#include "base/time.h"
#include "codec/json.h"
#include "core/model/resources.h"

namespace heddle {

// Reads one table of a document that a person or a script wrote. The first error is kept, with its
// place as a key path such as "group[1].memory", and finish() returns it.
class Fields {
 public:
  explicit Fields(const Json& table);

  // If `key` is there, stores `parse(value)` in `target`. `parse` returns a Result.
  template <class Target, class Parse>
  void read(std::string_view key, Target& target, const Parse& parse) {
    const Json* const value = take(key);
    if (value == nullptr) return;
    if (auto parsed = parse(*value)) {
      target = *std::move(parsed);
    } else {
      refuse(key, std::move(parsed.error()));
    }
  }

  // Marks `key` as known. Null if it is absent.
  const Json* take(std::string_view key);
  void refuse(std::string_view key, Error error);

  // An unknown key comes before other errors, since it often causes them.
  [[nodiscard]] Result<> finish() const;

 private:
  const Json& table_;
  std::vector<std::string_view> known_;
  std::optional<Error> error_;
};

// Puts `step` in front of the error's key path.
Error inside(std::string_view step, Error error);

template <class T>
Result<T> inside(std::string_view step, Result<T> result) {
  if (!result) result.error() = inside(step, std::move(result.error()));
  return result;
}

// Parses each element of an array. An error's key path starts with the element's position.
template <class T>
Result<std::vector<T>> parse_each(const Json& list, Result<T> (&parse)(const Json&)) {
  std::vector<T> values;
  for (const Json& element : list) {
    Result<T> value = parse(element);
    if (!value) return fail(inside(compose("[{}]", values.size()), value.error()));
    values.push_back(*std::move(value));
  }
  return values;
}

template <class T>
using Parser = std::function<Result<T>(const Json&)>;

// UTF-8, not empty, and at most 256 bytes.
Result<std::string> as_name(const Json& value);
Result<std::vector<std::string>> as_names(const Json& value);
// For labels, tags and nodes: one name or a list of them, without commas. Repeats are dropped.
Result<std::vector<std::string>> as_name_set(const Json& value);
// Anything but NUL.
Result<std::string> as_bytes(const Json& value);
Result<std::vector<std::string>> as_command(const Json& value);
Result<std::string> as_absolute_path(const Json& value);
Result<bool> as_bool(const Json& value);
Result<std::int64_t> as_millicores(const Json& value);
Result<std::int64_t> as_memory_mib(const Json& value);
Result<std::int64_t> as_priority(const Json& value);
Result<double> as_preempt_cost(const Json& value);
Parser<double> as_number(double least, double most);
Parser<std::int64_t> as_integer(std::int64_t least, std::int64_t most);
Parser<std::int64_t> as_size(std::int64_t least_bytes);
Parser<Duration> as_duration(Duration least);

// The position of the value among `names`.
Result<std::size_t> as_one_of(const Json& value, const std::vector<std::string_view>& names);

template <Named Enum>
Result<Enum> as_choice(const Json& value) {
  constexpr auto kNames = names_of(Enum{});
  return static_cast<Enum>(TRY(as_one_of(value, {kNames.begin(), kNames.end()})));
}

constexpr std::int64_t kMostOfAResource = 1'000'000'000;
// Not empty, and all ASCII letters, digits and `marks`.
bool is_word(std::string_view text, std::string_view marks);

// Any name will do for a resource, so one that looks like a slip for cores, memory or gpu is
// refused: it would otherwise limit nothing, or wait for ever.
Result<> check_resource_name(std::string_view name);
// { gpu = 2 }. A count of 0 is left out.
Result<NamedResources> as_named_resources(const Json& value);

// "expected <wanted>, but this is <the value>".
tl::unexpected<Error> mismatch(const Json& value, std::string_view wanted, std::string remedy);

}  // namespace heddle
