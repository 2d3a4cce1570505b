#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/lifecycle/control.h"
#include "store/store.h"

namespace heddle {

// The scheduler's memory of use, as entries of the store. A record is stored with its rates, so it
// needs no write for as long as they foretell its sums. One more entry says until when the rates
// may be believed, so that tasks count through a short outage, but not through a week without
// power.
class StoredUsage {
 public:
  // kRough leaves a record alone while it is wrong by less than half a minute of its own growth.
  enum class Precision : std::uint8_t { kRough, kExact };
  // While tasks run, compare() must be called at least so often.
  static constexpr Duration kRenewal = std::chrono::minutes(5);

  explicit StoredUsage(Store& store) : store_(store) {}

  // Call before the first round of `control`.
  Result<> load_into(Control& control, Time now);
  // Notes what the store lacks.
  void compare(const ClusterView& view, Time now, Precision precision);
  // Commits a part of that which is small enough to go between two rounds.
  Result<> write_some();
  Result<> write_all();
  [[nodiscard]] bool is_written() const { return unwritten_.empty(); }

 private:
  Store& store_;
  // These two are as the store will have them once all is written.
  std::map<PastUseKey, PastUse> records_;
  Time rates_end_;
  std::map<std::string, std::optional<std::string>> unwritten_;
};

}  // namespace heddle
