#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "store/store.h"

namespace heddle {

class Sqlite;

// Makes the file if it is not there.
Result<std::unique_ptr<Store>> open_sqlite_store(const std::string& path);

// What makes a database durable when its own file does not.
class Replica {
 public:
  virtual ~Replica() = default;
  // Makes the open transaction durable, and then commits it.
  virtual Result<> commit() = 0;
  // The transaction has been rolled back.
  virtual void forget() = 0;
  // As Store::scrub(). `has_dropped` says whether a commit has dropped secrets since the last call.
  virtual Result<bool> scrub(bool has_dropped) = 0;
  [[nodiscard]] virtual bool is_held() const = 0;
  [[nodiscard]] virtual std::optional<Error> warning() const = 0;
};

std::unique_ptr<Store> replicated_store(std::shared_ptr<Sqlite> database,
                                        std::unique_ptr<Replica> replica);

}  // namespace heddle
