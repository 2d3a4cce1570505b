#include "base/dates.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "base/text.h"
#include "base/units.h"

namespace heddle {
namespace {

namespace chrono = std::chrono;
using Date = chrono::year_month_day;

constexpr std::size_t kLongestDate = 64;

Date date_of(Time time) {
  return {chrono::sys_days(chrono::floor<chrono::days>(time.time_since_epoch()))};
}

Time midnight_of(Date date) { return Time(chrono::sys_days(date).time_since_epoch()); }

Period instant(Time time) { return {.begin = time, .end = time}; }

Period whole_day(Date date) {
  return {.begin = midnight_of(date), .end = midnight_of(date) + chrono::days(1)};
}

Period whole_months(chrono::year_month first, int count) {
  return {.begin = midnight_of(first / 1), .end = midnight_of((first + chrono::months(count)) / 1)};
}

bool take_mark(std::string_view& rest, std::string_view marks) {
  if (rest.empty() || marks.find(rest.front()) == std::string_view::npos) return false;
  rest.remove_prefix(1);
  return true;
}

// Of at most `most` digits.
std::optional<unsigned> take_digits(std::string_view& rest, std::size_t most) {
  const std::size_t count = std::min({rest.find_first_not_of("0123456789"), rest.size(), most});
  const std::optional<unsigned> number = parse_number<unsigned>(rest.substr(0, count));
  rest.remove_prefix(count);
  return number;
}

// "14:30", "14:30:05" or "14:30:05.250".
std::optional<Duration> take_time_of_day(std::string_view& rest) {
  const std::optional<unsigned> hour = take_digits(rest, 2);
  const std::optional<unsigned> minute = take_mark(rest, ":") ? take_digits(rest, 2) : std::nullopt;
  std::optional<double> second = 0;
  if (take_mark(rest, ":")) {
    const std::size_t count = std::min(rest.find_first_not_of("0123456789."), rest.size());
    second = parse_number<double>(rest.substr(0, count));
    rest.remove_prefix(count);
  }
  if (!hour || !minute || !second || *hour > 23 || *minute > 59 || *second >= 61) {
    return std::nullopt;
  }
  return chrono::hours(*hour) + chrono::minutes(*minute) + Duration(std::llround(*second * 1000));
}

// "z", "utc", "+01", "+0100" or "-08:00".
std::optional<Duration> read_zone(std::string_view rest) {
  take_mark(rest, " ");
  if (rest == "z" || rest == "utc") return Duration::zero();
  const int sign = rest.starts_with('-') ? -1 : 1;
  const std::optional<unsigned> hour = take_mark(rest, "+-") ? take_digits(rest, 2) : std::nullopt;
  take_mark(rest, ":");
  const std::optional<unsigned> minute = rest.empty() ? 0U : take_digits(rest, 2);
  if (!hour || !minute || !rest.empty() || *hour > 23 || *minute > 59) return std::nullopt;
  return sign * (chrono::hours(*hour) + chrono::minutes(*minute));
}

// Reads in one time zone.
class PeriodReader {
 public:
  PeriodReader(Time now, const ZoneOffset& zone) : now_(now), zone_(zone) {}

  [[nodiscard]] std::optional<Period> read(std::string_view text) const {
    for (const auto form : {&PeriodReader::word, &PeriodReader::calendar, &PeriodReader::ago}) {
      if (const std::optional<Period> period = (this->*form)(text)) return period;
    }
    // A small number is more likely a count of days that lacks its unit.
    const std::optional<double> seconds = parse_number<double>(text);
    if (seconds && (*seconds == 0 || (*seconds >= 1e8 && *seconds < 1e11))) {
      return instant(Time(Duration(std::llround(*seconds * 1000))));
    }
    return time_on(today(), text);
  }

 private:
  [[nodiscard]] Duration offset_at(Time time) const { return zone_ ? zone_(time) : Duration(); }
  [[nodiscard]] Date today() const { return date_of(now_ + offset_at(now_)); }

  // From what the zone's clocks show.
  [[nodiscard]] Period from_zone(Period shown) const {
    const auto convert = [&](Time time) { return time - offset_at(time - offset_at(time)); };
    return {.begin = convert(shown.begin), .end = convert(shown.end)};
  }

  [[nodiscard]] std::optional<Period> word(std::string_view text) const {
    const chrono::year_month month = today().year() / today().month();
    if (text == "now") return instant(now_);
    if (text == "today") return from_zone(whole_day(today()));
    if (text == "yesterday") {
      return from_zone(whole_day(chrono::sys_days(today()) - chrono::days(1)));
    }
    if (text == "this month") return from_zone(whole_months(month, 1));
    if (text == "last month") return from_zone(whole_months(month - chrono::months(1), 1));
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Period> calendar(std::string_view rest) const {
    const chrono::year year(static_cast<int>(take_digits(rest, 4).value_or(0)));
    if (year < chrono::year(1970)) return std::nullopt;
    if (rest.empty()) return from_zone(whole_months(year / 1, 12));
    const bool is_marked = take_mark(rest, "-/");
    if (!is_marked && rest.size() != 4) return std::nullopt;
    const chrono::month month(take_digits(rest, 2).value_or(0));
    if (!month.ok()) return std::nullopt;
    if (rest.empty()) return from_zone(whole_months(year / month, 1));
    if (take_mark(rest, "-/") != is_marked) return std::nullopt;
    const Date date = year / month / chrono::day(take_digits(rest, 2).value_or(0));
    if (!date.ok()) return std::nullopt;
    if (rest.empty()) return from_zone(whole_day(date));
    return take_mark(rest, "t ") ? time_on(date, rest) : std::nullopt;
  }

  [[nodiscard]] std::optional<Period> time_on(Date date, std::string_view rest) const {
    const std::optional<Duration> time = take_time_of_day(rest);
    if (!time) return std::nullopt;
    if (rest.empty()) return from_zone(instant(midnight_of(date) + *time));
    const std::optional<Duration> offset = read_zone(rest);
    if (!offset) return std::nullopt;
    return instant(midnight_of(date) + *time - *offset);
  }

  [[nodiscard]] std::optional<Period> ago(std::string_view rest) const {
    constexpr auto kUnits =
        std::to_array<std::pair<std::string_view, Duration>>({{"second", chrono::seconds(1)},
                                                              {"minute", chrono::minutes(1)},
                                                              {"hour", chrono::hours(1)},
                                                              {"day", chrono::days(1)},
                                                              {"week", chrono::weeks(1)},
                                                              {"w", chrono::weeks(1)}});
    if (rest.ends_with(" ago")) rest.remove_suffix(4);
    if (const Result<Duration> span = parse_duration(rest); span && rest != "0") {
      return instant(now_ - *span);
    }
    const std::optional<unsigned> count = take_digits(rest, 4);
    take_mark(rest, " ");
    if (rest.ends_with('s')) rest.remove_suffix(1);
    const auto* const unit =
        std::ranges::find(kUnits, rest, [](const auto& it) { return it.first; });
    if (!count || unit == kUnits.end()) return std::nullopt;
    return instant(now_ - (*count * unit->second));
  }

  Time now_;
  const ZoneOffset& zone_;
};

}  // namespace

Result<Period> parse_period(std::string_view written, Time now, const ZoneOffset& zone) {
  if (written.size() <= kLongestDate) {
    const std::string text = to_lower(join(split(written, ' '), " "));
    if (const std::optional<Period> period = PeriodReader(now, zone).read(text)) {
      return Period{.begin = std::max(period->begin, Time()), .end = std::max(period->end, Time())};
    }
  }
  return invalid(quote(written) + " is not a date or a time",
                 "write one like 2026-03-01, 2026-03, '2026-03-01 14:30', yesterday or 7d");
}

std::string format_utc(Time time) {
  const std::int64_t ms = (time - midnight_of(date_of(time))).count();
  return compose("{}T{:02}:{:02}:{:02}.{:03}Z", format_utc_date(time), ms / 3'600'000,
                 ms / 60'000 % 60, ms / 1000 % 60, ms % 1000);
}

std::string format_utc_date(Time time) {
  const Date date = date_of(time);
  return compose("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                 static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

}  // namespace heddle
