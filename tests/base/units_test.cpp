#include "base/units.h"

#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(Units, SizesArePowersOf1024) {
  for (const char* const written : {"4GiB", "4G", "4g", "4Gi", "4 gib", " 4096MiB ", "4.0G"}) {
    EXPECT_EQ(must(parse_size(written)), 4 * kGiB) << written;
  }
  EXPECT_EQ(must(parse_size("1.5k")), 1536);
  EXPECT_EQ(format_size(1536 * kMiB), "1.5 GiB");
}

TEST(Units, WrongSizesNameTheirFault) {
  EXPECT_THAT(refusal(parse_size("4GB")), HasSubstr("write 4GiB"));
  EXPECT_THAT(refusal(parse_size("512")), HasSubstr("no unit"));
  EXPECT_THAT(refusal(parse_size("4gigs")), HasSubstr("unknown unit"));
  EXPECT_THAT(refusal(parse_size("-4G")), HasSubstr("negative"));
  EXPECT_THAT(refusal(parse_size("1,5G")), HasSubstr("comma"));
  EXPECT_THAT(refusal(parse_size("99999999999999999999T")), HasSubstr("too large"));
  for (const char* const written : {"", "G", "1.2.3G", "4G4G"}) {
    EXPECT_FALSE(parse_size(written)) << written;
  }
}

TEST(Units, DurationsAddUpTheirPartsAndReadBack) {
  EXPECT_EQ(must(parse_duration("250ms")), 250ms);
  EXPECT_EQ(must(parse_duration("1h30m")), 90min);
  EXPECT_EQ(must(parse_duration("1.5h")), 90min);
  EXPECT_EQ(must(parse_duration("7d 1s")), 168h + 1s);
  EXPECT_EQ(format_duration(25h + 1500ms), "1d1h1s500ms");
  EXPECT_THAT(refusal(parse_duration("1h30")), HasSubstr("no unit"));
  EXPECT_THAT(refusal(parse_duration("1,5h")), HasSubstr("comma"));
  EXPECT_THAT(refusal(parse_duration("2 weeks")), HasSubstr("unknown unit"));
  EXPECT_THAT(refusal(parse_duration("99999d")), HasSubstr("too long"));
}

TEST(Text, ControlCharactersAndBrokenUtf8AreEscaped) {
  EXPECT_EQ(printable("é\n\x1b[0m\xff\xc2\x9b"), "é\\n\\x1b[0m\\xff\\xc2\\x9b");
}

TEST(Text, NearestSuggestsOnlyWhatIsClose) {
  const std::vector<std::string_view> keys{"cpu", "cpu_shares", "memory", "time_limit"};
  EXPECT_EQ(nearest("memroy", keys), "memory");
  EXPECT_EQ(nearest("mxa", {"min", "max"}), "max");
  EXPECT_EQ(nearest("shares", keys), "cpu_shares");
  EXPECT_EQ(nearest("cpu-shares", keys), "cpu_shares");
  EXPECT_EQ(nearest("elephant", keys), std::nullopt);
}

}  // namespace heddle::testing
