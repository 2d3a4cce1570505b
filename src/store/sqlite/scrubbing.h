#pragma once

#include "base/error.h"
#include "store/sqlite/sqlite.h"

namespace heddle {

// SQLite reuses its write-ahead log from the start, so old pages stay in the rest of the file. This
// overwrites them. It does not shorten the file, which holds the room for later commits. Returns
// false if a reader still needs some of them. No other connection may be writing.
Result<bool> scrub_write_ahead_log(Sqlite& database);

}  // namespace heddle
