#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/time.h"
#include "faults/chance.h"

namespace heddle::faults {

using namespace std::chrono_literals;

// How often each thing happened. The names are literals.
using Coverage = std::map<std::string_view, std::int64_t>;
using Trace = std::function<void(const std::string& line)>;

// What all parts of one world share: the true time, what is due, chance, and the record of the run.
class Stage {
 public:
  explicit Stage(std::uint64_t seed, Trace trace = {}) : chance(seed), trace_(std::move(trace)) {}

  [[nodiscard]] Duration now() const { return now_; }
  // Calls that are due together come in the order in which they were asked for.
  void after(Duration delay, std::function<void()> call);
  // Makes the calls that are due before the span is over, unless a promise is broken. It may be
  // called from inside one of them.
  void run_for(Duration span);

  void count(std::string_view what) { ++coverage_[what]; }
  // Counts it, and traces it.
  void note(std::string_view who, std::string_view what);
  template <class... Args>
  void trace(std::string_view who, fmt::format_string<const Args&...> pattern,
             const Args&... arguments) {
    if (trace_) write(who, compose(pattern, arguments...));
  }
  // The first is kept, and ends the run.
  void violate(const std::string& promise);

  [[nodiscard]] const std::string& violation() const { return violation_; }
  [[nodiscard]] const Coverage& coverage() const { return coverage_; }

  Chance chance;

 private:
  struct Due {
    Duration when{};
    std::uint64_t order = 0;
    std::function<void()> call;
  };

  void write(std::string_view who, std::string_view what);

  Trace trace_;
  Duration now_{};
  std::uint64_t asked_ = 0;
  std::vector<Due> heap_;
  Coverage coverage_;
  std::string violation_;
};

}  // namespace heddle::faults
