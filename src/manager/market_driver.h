#pragma once

#include <memory>
#include <string>

#include "manager/manager.h"
#include "os/event_loop.h"

namespace heddle {

class MarketFileKeeper;

// Ticks the market on the real clock: reads its files, has the manager charge and reweigh in one
// commit, and only then writes the budget file and the exports. With no market it does nothing.
class MarketDriver {
 public:
  // Makes the first tick before it returns. The manager must outlive it.
  MarketDriver(EventLoop& loop, Manager& manager);
  MarketDriver(const MarketDriver&) = delete;
  ~MarketDriver();

  // Returns what of the new config will not do what its writer may expect.
  Warnings on_reload(const ClusterSpec& before);
  // Of the queue's spend file. With no queue, of all other files.
  [[nodiscard]] Warnings warnings_of(const std::string& queue = "") const;

 private:
  [[nodiscard]] const Market& market() const { return manager_.view().market(); }
  void plan_tick();
  void gather();
  void tick();
  // Brings the files in line with what is durable.
  void publish();

  EventLoop& loop_;
  Manager& manager_;
  std::unique_ptr<MarketFileKeeper> files_;
  Subscription timer_;
  bool is_gathering_ = false;
};

}  // namespace heddle
