#pragma once

#include <string>

#include "base/error.h"

namespace heddle {

// Room on the disk that only the store can use. It is allocated to SQLite's write-ahead log,
// beyond that file's end, so commits go on for a while after others have filled the disk.
class StoreRoom {
 public:
  // `path` is that of a store that is open.
  explicit StoreRoom(std::string path);

  // Fails while the disk is full.
  Result<> check();

 private:
  std::string path_;
  bool is_allocated_ = false;
};

}  // namespace heddle
