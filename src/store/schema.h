#pragma once

#include "model/error.h"
#include "store/sqlite.h"

namespace heddle {

// Checks that the file is a sound store of ours, and brings it to the present version. A file that
// is damaged, foreign or newer is refused and left untouched.
Result<> prepare_schema(Sqlite& database);

}  // namespace heddle
