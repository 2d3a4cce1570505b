#pragma once

// Charts as inline SVG. They have no colours of their own: the page styles the classes `c0` to `c9`
// with `area`, `line` or `bar`, and `limit`, `grid` and `tick`.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace heddle {

// For the text of an element, or of an attribute in double quotes.
std::string html_text(std::string_view bytes);

struct ChartSeries {
  std::string name;
  std::size_t colour = 0;
  std::vector<double> values;
};

enum class ChartUnit : std::uint8_t { kPlain, kMib, kPercent };

// Two charts with the same scale can be compared by eye.
struct ChartScale {
  Duration span{};
  double highest = 0;
  ChartUnit unit = ChartUnit::kPlain;
};

// Each value holds for one step, and the last until `span`.
struct TimeChart {
  std::string title;
  Duration step{1};
  Duration span{};
  std::vector<ChartSeries> series;
  bool is_stacked = true;     // Otherwise they are lines.
  std::vector<double> limit;  // A dashed line, if there is one.

  [[nodiscard]] double highest() const;
};

std::string draw_time_chart(const TimeChart& chart, const ChartScale& scale);
// A group of bars for each label, with one bar for each series.
std::string draw_bar_chart(std::string_view title, const std::vector<std::string>& labels,
                           const std::vector<ChartSeries>& series);

}  // namespace heddle
