#include "os/files.h"

#include <filesystem>

#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

TEST(ReplaceFile, PrivateFileTakesNothingFromALeftOverDraft) {
  using std::filesystem::perms;
  const Scratch scratch;
  std::filesystem::permissions(scratch.write("token.new", "an older and longer one"), perms::all);

  must(replace_file(scratch / "token", "secret"));

  EXPECT_EQ(must(read_file(scratch / "token")), "secret");
  EXPECT_EQ(std::filesystem::status(scratch / "token").permissions(),
            perms::owner_read | perms::owner_write);
}

}  // namespace
}  // namespace heddle::testing
