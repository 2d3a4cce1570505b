#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/model/records.h"
#include "store/store.h"

namespace heddle {

// What is left empty rules nothing out.
struct JobFilter {
  std::string text;  // An id, or part of a name, a user or an application id, in either case.
  std::vector<State> states;
  std::string queue;  // With those beneath it.
  std::string user;
  std::string name;           // A NamePattern.
  std::optional<Time> since;  // Submitted then or later.
  std::optional<std::set<JobId>> among;
  JobQuery reach;  // From within_reach().
  JobId after{};
  std::optional<JobId> before;
  bool oldest_first = false;
  std::int64_t offset = 0;
  std::int64_t limit = 0;
};

struct JobMatches {
  std::int64_t total = 0;
  std::vector<JobId> page;
};

// What a search needs to know of each job, small enough to be read through for every search.
class JobIndex {
 public:
  // In order of id.
  void add(const Job& job, State state);
  // Passes over the batch's new jobs, and whatever else was not added.
  void update(const Batch& batch);
  [[nodiscard]] JobMatches find(const JobFilter& filter) const;

 private:
  using Numbers = std::map<std::string, std::uint32_t>;

  struct Row {
    JobId id{};
    std::uint32_t uid = 0;
    std::uint32_t user = 0;
    std::uint32_t queue = 0;
    State state = State::kPending;
    bool is_gone = false;
    Time submitted;
    std::string name;
    std::string text;
  };

  void describe_in(Row& row, const Job& job);
  Row* find_row(JobId id);

  std::vector<Row> rows_;
  std::size_t gone_ = 0;
  Numbers users_;
  Numbers queues_;
};

}  // namespace heddle
