#pragma once

#include <chrono>
#include <string>

namespace heddle {

// A progress bar on standard error. It appears only once a run has lasted, and erases itself.
class SimProgress {
 public:
  explicit SimProgress(std::string label);
  SimProgress(const SimProgress&) = delete;
  ~SimProgress();

  // `done` is from 0 to 1.
  void show(double done);

 private:
  std::string label_;
  std::chrono::steady_clock::time_point began_;
  std::chrono::steady_clock::time_point next_draw_;
  bool is_drawn_ = false;
};

}  // namespace heddle
