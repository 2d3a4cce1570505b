#include "cli/filters.h"

#include <ctime>

#include "base/text.h"
#include "base/url_escape.h"
#include "os/event_loop.h"

namespace heddle {

Duration local_offset(Time time) {
  const auto whole = static_cast<std::time_t>(to_seconds(time.time_since_epoch()));
  std::tm parts{};
  ::localtime_r(&whole, &parts);
  return std::chrono::seconds(parts.tm_gmtoff);
}

Result<std::string> filter_query(const Options& options, const ZoneOffset& zone) {
  std::string query;
  for (auto [name, value] : options.filters) {
    if (name == "limit") continue;
    if (name == "since" || name == "until") {
      Result<Period> period = parse_period(value, wall_time(), zone);
      if (!period) period.error().place = "--" + name;
      value = format_utc(name == "since" ? TRY(period).begin : TRY(period).end);
    }
    query += compose("{}={}&", name, escape_for_url(value));
  }
  return query;
}

Result<std::string> job_filter_query(const Options& options) {
  for (const auto& [name, value] : options.filters) {
    if (value.empty() || (name == "state" && split(value, ',').empty())) {
      return fail({.place = "--" + name,
                   .cause = "it is empty",
                   .remedy = "give a value, or leave the flag out"});
    }
  }
  return filter_query(options, local_offset);
}

std::string filter_flags_text(const Options& options) {
  std::vector<std::string> flags;
  flags.reserve(options.filters.size());
  for (const auto& [name, value] : options.filters) {
    flags.push_back(compose("--{} {}", name, quote(value)));
  }
  return join(flags, " ");
}

Error blame_filter(Error error, const Options& options) {
  if (options.filters.contains(error.place)) error.place.insert(0, "--");
  return error;
}

}  // namespace heddle
