#pragma once

#include <map>

#include "referee/properties/property.h"

namespace heddle::referee {

// How long a watched job may take, not counting the time in which it has an excuse. Jobs that
// arrive after it, and the length of a stream, play no part.
Millis progress_bound(const Model& model, std::size_t job);

// Each watched job that is runnable ends within its bound. For one with a master, its workers do.
class Progress : public Property {
 public:
  using Property::Property;

  void before(const Entry& entry) override;
  void after_instant(Millis next) override;
  void at_end() override;

 private:
  struct Clock {
    Millis bound = 0;
    Millis spent = 0;
  };

  [[nodiscard]] bool has_work_left(std::size_t job) const;
  [[nodiscard]] bool has_excuse(std::size_t job) const;
  [[nodiscard]] bool has_own_excuse(std::size_t job) const;
  [[nodiscard]] bool is_outranked(std::size_t job) const;
  [[nodiscard]] bool is_share_used_for_ever(std::size_t job) const;
  [[nodiscard]] bool is_guarantee_wanted(std::size_t job) const;
  // The tasks that never end, and those within guarantees that are not the job's own.
  [[nodiscard]] std::vector<Task> immovable_tasks(std::size_t job) const;

  std::map<std::size_t, Clock> clocks_;  // By job.
};

}  // namespace heddle::referee
