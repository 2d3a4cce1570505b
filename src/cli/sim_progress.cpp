#include "cli/sim_progress.h"

#include "base/text.h"
#include "base/time.h"
#include "cli/output.h"
#include "os/files.h"

namespace heddle {
namespace {

constexpr Duration kBarAppearsAfter{500};
constexpr Duration kBarRedrawnEvery{100};
constexpr std::size_t kBarWidth = 30;

void replace_line(std::string_view text) {
  std::ignore = write_all(STDERR_FILENO, compose("\r{}\x1b[K", text), "");
}

}  // namespace

SimProgress::SimProgress(std::string label)
    : label_(std::move(label)),
      began_(std::chrono::steady_clock::now()),
      next_draw_(began_ + kBarAppearsAfter) {}

SimProgress::~SimProgress() {
  if (is_drawn_) replace_line("");
}

void SimProgress::show(double done) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_ || done <= 0) return;
  next_draw_ = now + kBarRedrawnEvery;
  is_drawn_ = true;
  const std::string filled(static_cast<std::size_t>(done * kBarWidth), '#');
  replace_line(compose("{} [{:<{}}] {:3.0f}%, about {} left", label_, filled, kBarWidth, done * 100,
                       brief_duration(to_seconds(now - began_) * (1 - done) / done)));
}

}  // namespace heddle
