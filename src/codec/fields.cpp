#include "codec/fields.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/units.h"
#include "core/model/job.h"

namespace heddle {
namespace {

constexpr std::size_t kLongestName = 256;
constexpr std::size_t kLargestNameSet = 1000;
constexpr double kMostPreemptCost = 1e9;
constexpr double kLeastCores = 0.01;  // The kernel's smallest quota is 1 ms in 100.
constexpr double kMostCores = 1e6;

// A bare number goes on to the unit's parser, which says that the unit is missing.
Result<std::string> with_unit(const Json& value, std::string_view kind, std::string_view example) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number()) return value.dump();
  return mismatch(value, kind, compose("write one such as \"{}\"", example));
}

}  // namespace

Fields::Fields(const Json& table) : table_(table) {
  if (!table.is_object()) error_ = mismatch(table, "a table of keys", "see the docs").value();
}

const Json* Fields::take(std::string_view key) {
  known_.push_back(key);
  const auto found = table_.find(key);
  return found == table_.end() || found->is_null() ? nullptr : &*found;
}

void Fields::refuse(std::string_view key, Error error) {
  if (!error_) error_ = inside(key, std::move(error));
}

Result<> Fields::finish() const {
  if (table_.is_object()) {
    for (const auto& [key, value] : table_.get_ref<const Json::object_t&>()) {
      if (std::ranges::find(known_, key) != known_.end()) continue;
      const auto meant = nearest(key, known_);
      return fail({.place = printable(key),
                   .cause = "unknown key " + quote(key),
                   .remedy = meant ? compose("did you mean '{}'?", *meant)
                                   : "the keys here are " + join(known_, ", ")});
    }
  }
  if (error_) return fail(*error_);
  return {};
}

Error inside(std::string_view step, Error error) {
  const bool needs_dot = !error.place.empty() && !error.place.starts_with('[');
  error.place = compose("{}{}{}", printable(step), needs_dot ? "." : "", error.place);
  return error;
}

tl::unexpected<Error> mismatch(const Json& value, std::string_view wanted, std::string remedy) {
  std::string found = value.is_array() ? "a list" : "a table";
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    found = "the text " + quote(text);
    if (parse_number<double>(text) && wanted.find("number") != std::string_view::npos) {
      remedy = "remove the quotes";
    }
  } else if (value.is_primitive()) {
    found = value.is_number_float() ? compose("{}", value.get<double>()) : value.dump();
  }
  return invalid(compose("expected {}, but this is {}", wanted, found), std::move(remedy));
}

bool is_word(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           marks.find(letter) != std::string_view::npos;
  });
}

Result<std::string> as_bytes(const Json& value) {
  std::optional<std::string> bytes = bytes_from_json(value);
  if (!bytes) return mismatch(value, "text", "put it in quotes");
  if (bytes->find('\0') != std::string::npos) {
    return invalid("the text holds a NUL byte, which no program can be given", "remove it");
  }
  return *std::move(bytes);
}

Result<std::string> as_name(const Json& value) {
  std::string name = TRY(as_bytes(value));
  if (name.empty() || name.size() > kLongestName || !is_utf8(name)) {
    return invalid(quote(name) + " is not a valid name",
                   compose("use 1 to {} bytes of UTF-8 text", kLongestName));
  }
  return name;
}

Result<std::vector<std::string>> as_names(const Json& value) {
  if (!value.is_array()) return mismatch(value, "a list of names", R"(write it as ["ann", "bo"])");
  std::vector<std::string> names;
  for (const Json& name : value) names.push_back(TRY(as_name(name)));
  return names;
}

Result<std::vector<std::string>> as_name_set(const Json& value) {
  if (!value.is_array() && !value.is_string()) {
    return mismatch(value, "a name or a list of names", R"(write it as ["a", "b"])");
  }
  if (value.size() > kLargestNameSet) {
    return invalid(
        compose("the list has {} names, and the limit is {}", value.size(), kLargestNameSet),
        "name fewer");
  }
  std::vector<std::string> names;
  for (const Json& written : value) {  // A lone value yields itself.
    std::string name = TRY(as_name(written));
    if (name.find(',') != std::string::npos) {
      return invalid(quote(name) + " is several names in one", R"(write them as ["a", "b"])");
    }
    if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
  }
  return names;
}

Result<std::size_t> as_one_of(const Json& value, const std::vector<std::string_view>& names) {
  const auto* const written = value.get_ptr<const std::string*>();
  const auto found = written == nullptr ? names.end() : std::ranges::find(names, *written);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  const auto meant = written == nullptr ? std::nullopt : nearest(*written, names);
  return mismatch(value, "one of " + join(names, ", "),
                  meant ? compose("did you mean '{}'?", *meant) : "write one of these, in quotes");
}

Result<std::string> as_absolute_path(const Json& value) {
  std::string path = TRY(as_bytes(value));
  if (path.starts_with('/')) return path;
  return invalid(quote(path) + " is not an absolute path", "start it with /");
}

Result<bool> as_bool(const Json& value) {
  if (!value.is_boolean()) return mismatch(value, "true or false", "write one, without quotes");
  return value.get<bool>();
}

Result<std::int64_t> as_millicores(const Json& value) {
  if (!value.is_number()) return mismatch(value, "a number of cores", "write one such as 2 or 0.5");
  const auto cores = value.get<double>();
  if (std::isnan(cores) || cores < kLeastCores || cores > kMostCores) {
    return invalid(compose("{} cores is out of range", cores),
                   compose("write a number from {} to {}", kLeastCores, kMostCores));
  }
  return std::llround(cores * 1000);
}

Result<std::int64_t> as_memory_mib(const Json& value) {
  return to_mib_rounded_up(TRY(as_size(kMiB)(value)));
}

Result<std::int64_t> as_priority(const Json& value) {
  return as_integer(-kMaxPriority, kMaxPriority)(value);
}

Result<double> as_preempt_cost(const Json& value) { return as_number(0, kMostPreemptCost)(value); }

Parser<double> as_number(double least, double most) {
  return [=](const Json& value) -> Result<double> {
    std::string remedy = compose("write a number from {} to {}", least, most);
    if (!value.is_number()) return mismatch(value, "a number", std::move(remedy));
    const auto number = value.get<double>();
    if (number >= least && number <= most) return number;
    return invalid(compose("{} is out of range", number), std::move(remedy));
  };
}

Parser<std::int64_t> as_integer(std::int64_t least, std::int64_t most) {
  return [=](const Json& value) -> Result<std::int64_t> {
    std::string remedy = compose("write a whole number from {} to {}", least, most);
    const double number = value.is_number() ? value.get<double>() : NAN;
    if (number != std::floor(number)) return mismatch(value, "a whole number", std::move(remedy));
    if (number < static_cast<double>(least) || number > static_cast<double>(most)) {
      return invalid(compose("{} is out of range", number), std::move(remedy));
    }
    return static_cast<std::int64_t>(number);
  };
}

Parser<std::int64_t> as_size(std::int64_t least_bytes) {
  return [=](const Json& value) -> Result<std::int64_t> {
    const std::string written = TRY(with_unit(value, "a size", "4GiB"));
    const std::int64_t bytes = TRY(parse_size(written));
    if (bytes >= least_bytes) return bytes;
    return invalid(quote(written) + " is too small", "write at least " + format_size(least_bytes));
  };
}

Parser<Duration> as_duration(Duration least) {
  return [=](const Json& value) -> Result<Duration> {
    const std::string written = TRY(with_unit(value, "a duration", "1h30m"));
    const Duration span = TRY(parse_duration(written));
    if (span >= least) return span;
    return invalid(quote(written) + " is too short", "write at least " + format_duration(least));
  };
}

Result<std::vector<std::string>> as_command(const Json& value) {
  if (!value.is_array()) {
    return mismatch(value, "a list of arguments",
                    R"(write it as ["python", "train.py"], or ["sh", "-c", "..."] for a shell)");
  }
  return parse_each(value, as_bytes);
}

}  // namespace heddle
