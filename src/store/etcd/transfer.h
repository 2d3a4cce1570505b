#pragma once

// Whole stores, between SQLite files and etcd.

#include <optional>
#include <string>

#include "base/error.h"
#include "core/model/etcd_settings.h"

namespace heddle {

// No daemon may be using the file. It stays, marked so that none will. If this is interrupted,
// managers refuse the prefix until it has been repeated.
Result<> move_store(const std::string& path, const EtcdSettings& settings);
// Refuses a file with a store that has not moved, which a manager on etcd would leave behind.
Result<> check_moved(const std::string& path);

// Each writes the store, as it was at one moment, to a new SQLite file that only its owner can
// read. The store may be in use.
Result<> back_up_etcd(const EtcdSettings& settings, const std::string& target);
// Returns where the store has moved to since, if it has.
Result<std::optional<std::string>> back_up_file(const std::string& path, const std::string& target);

}  // namespace heddle
