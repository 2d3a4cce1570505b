#include "base/dates.h"

#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

constexpr Time kSecondOfMarch(1'772'418'600s);  // 2026-03-02 02:30 UTC.

std::string period_text(std::string_view written, const ZoneOffset& zone = {}) {
  const Result<Period> period = parse_period(written, kSecondOfMarch, zone);
  if (!period) return describe(period.error());
  const std::string begin = format_utc(period->begin).substr(0, 16);
  return period->begin == period->end ? begin : begin + " " + format_utc(period->end).substr(0, 16);
}

}  // namespace

TEST(Dates, AreReadAsPeopleWriteThem) {
  for (const auto& [written, meant] : std::vector<std::pair<std::string, std::string>>{
           {"2024", "2024-01-01T00:00 2025-01-01T00:00"},
           {"2025-12", "2025-12-01T00:00 2026-01-01T00:00"},
           {"2024-02-29", "2024-02-29T00:00 2024-03-01T00:00"},
           {"2026/3/1", "2026-03-01T00:00 2026-03-02T00:00"},
           {"20260301", "2026-03-01T00:00 2026-03-02T00:00"},
           {" 2026-03-01  14:30 ", "2026-03-01T14:30"},
           {"2026-03-01T14:30:59.5+05:30", "2026-03-01T09:00"},
           {"2026-03-01 14:30 -08", "2026-03-01T22:30"},
           {"1:15", "2026-03-02T01:15"},
           {"Yesterday", "2026-03-01T00:00 2026-03-02T00:00"},
           {"last month", "2026-02-01T00:00 2026-03-01T00:00"},
           {"1h30m", "2026-03-02T01:00"},
           {"2d ago", "2026-02-28T02:30"},
           {"3 days ago", "2026-02-27T02:30"},
           {"2w", "2026-02-16T02:30"},
           {"9999 weeks", "1970-01-01T00:00"},
           {"1772418600", "2026-03-02T02:30"},
           {"2001010100", "2033-05-29T20:08"},
           {"0", "1970-01-01T00:00"}}) {
    EXPECT_EQ(period_text(written), meant) << written;
  }
  EXPECT_EQ(format_utc(kSecondOfMarch + 7042ms), "2026-03-02T02:30:07.042Z");
}

TEST(Dates, FollowTheTimeZoneThroughAChangeOfClocks) {
  const Time spring(1'772'964'000s);  // 2026-03-08 02:00 in California.
  const ZoneOffset california = [&](Time time) { return time < spring ? -8h : -7h; };
  EXPECT_EQ(period_text("today", california), "2026-03-01T08:00 2026-03-02T08:00");
  EXPECT_EQ(period_text("2026-03-08", california), "2026-03-08T08:00 2026-03-09T07:00");
  EXPECT_EQ(period_text("2026-03-08T12:00Z", california), "2026-03-08T12:00");
}

TEST(Dates, ThatCannotBeAreRefused) {
  for (const char* const written :
       {"", "7", "-5d", "2026-02-29", "2026-13", "2026-03-01 24:00", "2026-03-01T", "03/01/2026",
        "2026-03-01x", "1e99", "nan", "soon", "12:00+25", "1969-12-31"}) {
    EXPECT_THAT(period_text(written), HasSubstr("is not a date or a time; write")) << written;
  }
}

}  // namespace heddle::testing
