#pragma once

#include <memory>
#include <string>

#include "model/error.h"
#include "store/store.h"

namespace heddle {

// Makes the file if it is not there.
Result<std::unique_ptr<Store>> open_sqlite_store(const std::string& path);

}  // namespace heddle
