#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/model/accounting.h"
#include "manager/manager.h"

namespace heddle {

struct UsageQuery {
  DayRange days;
  bool by_day = false;
  bool by_user = false;
  bool by_queue = false;
  std::string user;   // Empty for all.
  std::string queue;  // With those beneath it. Empty for all.
};

constexpr std::int64_t kMostUsageRows = 20'000;

// Adds up the use that a reader may see: their own, and that of the queues that they administer.
//
// Each step takes some whole days, from the store and from the running attempts at one instant. So
// an attempt that ends between two steps counts once.
class UsageReport {
 public:
  UsageReport(Manager& manager, User reader, UsageQuery query);

  // Returns whether the report is whole.
  Result<bool> step(Time now);
  // A part of the key that the query does not group by is 0, or empty.
  [[nodiscard]] const UsageSums& rows() const { return rows_; }
  // The scheduler's memory of use instead, with the top queue first and each leaf before its users.
  // Anyone may see a queue's own record, as they may its share. Days and grouping play no part.
  [[nodiscard]] std::vector<std::pair<PastUseKey, PastUse>> recent(Time now);

 private:
  void add(const UsageKey& key, const UsageSum& sum);
  [[nodiscard]] bool is_asked_for(const std::string& queue, const std::string& user) const;
  bool may_see(const std::string& queue, const std::string& user);
  bool administers(const std::string& queue);

  Manager& manager_;
  User reader_;
  UsageQuery query_;  // Its days are those still to be read.
  bool sees_all_ = false;
  std::map<std::string, bool> administered_;
  UsageSums rows_;
};

}  // namespace heddle
