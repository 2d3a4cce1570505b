#include "sim/report/svg_chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "base/text.h"
#include "base/units.h"

namespace heddle {
namespace {

constexpr double kChartWidth = 560;
constexpr double kChartHeight = 220;
constexpr double kPlotLeft = 58;
constexpr double kPlotRight = kChartWidth - 18;
constexpr double kPlotTop = 14;
constexpr double kPlotBottom = kChartHeight - 24;

// The least of 1, 2, 5, 10, 20 and so on, or of their tenths, that is at least `least`.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

Duration round_time_step(Duration span) {
  constexpr std::int64_t kMostTicks = 6;
  constexpr auto kSeconds = std::to_array<std::int64_t>(
      {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200});
  const Duration least = std::max((span + Duration(kMostTicks - 1)) / kMostTicks, Duration(1));
  if (least < std::chrono::seconds(1)) {
    return Duration(std::llround(round_step(static_cast<double>(least.count()))));
  }
  for (const std::int64_t seconds : kSeconds) {
    if (std::chrono::seconds(seconds) >= least) return std::chrono::seconds(seconds);
  }
  const double days = to_seconds(least) / to_seconds(std::chrono::days(1));
  return std::chrono::days(std::llround(round_step(std::max(days, 1.0))));
}

std::string short_number(double value) {
  if (value >= 1e6) return compose("{:g}M", value / 1e6);
  return value >= 1e4 ? compose("{:g}k", value / 1e3) : compose("{:g}", value);
}

// The upright axis, from 0 to a round number.
class ValueAxis {
 public:
  ValueAxis(double highest, ChartUnit unit, double least_step = 0) {
    if (unit == ChartUnit::kPercent) suffix_ = "%";
    if (unit == ChartUnit::kMib) {
      suffix_ = " MiB";
      for (const char* const larger : {" GiB", " TiB", " PiB"}) {
        if (highest < per_label_ * 2 * kKiB) break;
        per_label_ *= kKiB;
        suffix_ = larger;
      }
    }
    constexpr double kMostSteps = 5;
    const double top = (highest > 0 ? highest : 1) / per_label_ * (1 - 1e-9);  // Sums are inexact.
    step_ = std::max(round_step(top / kMostSteps), least_step);
    steps_ = static_cast<int>(std::ceil(top / step_));
  }

  [[nodiscard]] double y(double value) const {
    return kPlotBottom - ((kPlotBottom - kPlotTop) * value / (per_label_ * step_ * steps_));
  }

  [[nodiscard]] std::string draw() const {
    std::string svg;
    for (int tick = 0; tick <= steps_; ++tick) {
      const double at = y(tick * step_ * per_label_);
      svg += compose(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kPlotLeft, at, kPlotRight);
      svg += compose(R"(<text class="tick" x="{}" y="{:.1f}" text-anchor="end">{}{}</text>)",
                     kPlotLeft - 6, at + 4, short_number(tick * step_), tick == 0 ? "" : suffix_);
    }
    return svg;
  }

 private:
  double per_label_ = 1;
  std::string_view suffix_;
  double step_ = 1;
  int steps_ = 1;
};

std::string label_at(double x, double y, std::string_view text) {
  return compose(R"(<text class="tick" x="{:.1f}" y="{:.1f}" text-anchor="middle">{}</text>)", x, y,
                 html_text(text));
}

std::string whole_svg(std::string_view title, const std::string& inside) {
  return compose("<svg viewBox=\"0 0 {} {}\" role=\"img\" aria-label=\"{}\">{}</svg>\n",
                 kChartWidth, kChartHeight, html_text(title), inside);
}

// Each series with all before it added, if they are stacked.
std::vector<std::vector<double>> outlines_of(const TimeChart& chart) {
  std::vector<std::vector<double>> outlines;
  outlines.reserve(chart.series.size());
  for (const ChartSeries& series : chart.series) {
    std::vector<double> outline = series.values;
    if (chart.is_stacked && !outlines.empty()) {
      std::ranges::transform(outline, outlines.back(), outline.begin(), std::plus());
    }
    outlines.push_back(std::move(outline));
  }
  return outlines;
}

class TimePlot {
 public:
  TimePlot(const TimeChart& chart, const ChartScale& scale)
      : chart_(chart), span_(std::max(scale.span, Duration(1))), axis_(scale.highest, scale.unit) {}

  [[nodiscard]] std::string draw() const {
    std::string svg = axis_.draw();
    const Duration tick = round_time_step(span_);
    for (Duration at{}; at <= span_; at += tick) {
      svg += compose(R"(<path class="grid" d="M{:.1f} {}v4"/>)", x(at), kPlotBottom);
      svg += label_at(x(at), kPlotBottom + 17, at == Duration::zero() ? "0" : format_duration(at));
    }
    // The highest outline is filled first, and each lower one over it.
    const std::vector<std::vector<double>> outlines = outlines_of(chart_);
    for (std::size_t position = outlines.size(); position-- > 0;) {
      const ChartSeries& series = chart_.series[position];
      svg += compose(R"(<path class="{} c{}" d="{}{}"><title>{}</title></path>)",
                     chart_.is_stacked ? "area" : "line", series.colour, stairs(outlines[position]),
                     chart_.is_stacked ? compose("V{}H{}Z", kPlotBottom, kPlotLeft) : "",
                     html_text(series.name));
    }
    if (!chart_.limit.empty()) {
      svg += compose(R"(<path class="limit" d="{}"/>)", stairs(chart_.limit));
    }
    return whole_svg(chart_.title, svg);
  }

 private:
  [[nodiscard]] double x(Duration at) const {
    return kPlotLeft + ((kPlotRight - kPlotLeft) * to_seconds(at) / to_seconds(span_));
  }

  [[nodiscard]] std::string stairs(const std::vector<double>& values) const {
    std::string level = compose("{:.1f}", axis_.y(values.empty() ? 0 : values[0]));
    std::string path = compose("M{} {}", kPlotLeft, level);
    Duration at{};
    for (const double value : values) {
      const std::string next = compose("{:.1f}", axis_.y(std::max(value, 0.0)));
      if (std::exchange(level, next) != next) path += compose("H{:.1f}V{}", x(at), next);
      at += chart_.step;
    }
    return path + compose("H{:.1f}", x(chart_.span));
  }

  const TimeChart& chart_;
  Duration span_;
  ValueAxis axis_;
};

}  // namespace

std::string html_text(std::string_view bytes) {
  std::string text;
  for (const char letter : printable(bytes)) {
    switch (letter) {
      case '&': text += "&amp;"; break;
      case '<': text += "&lt;"; break;
      case '>': text += "&gt;"; break;
      case '"': text += "&quot;"; break;
      default: text += letter;
    }
  }
  return text;
}

double TimeChart::highest() const {
  double most = limit.empty() ? 0 : std::ranges::max(limit);
  for (const std::vector<double>& outline : outlines_of(*this)) {
    if (!outline.empty()) most = std::max(most, std::ranges::max(outline));
  }
  return most;
}

std::string draw_time_chart(const TimeChart& chart, const ChartScale& scale) {
  return TimePlot(chart, scale).draw();
}

std::string draw_bar_chart(std::string_view title, const std::vector<std::string>& labels,
                           const std::vector<ChartSeries>& series) {
  double highest = 0;
  for (const ChartSeries& each : series) highest = std::max(highest, std::ranges::max(each.values));
  const ValueAxis axis(highest, ChartUnit::kPlain, /*least_step=*/1);
  const double slot = (kPlotRight - kPlotLeft) / static_cast<double>(labels.size());
  const double width = slot * 0.8 / static_cast<double>(series.size());
  std::string svg = axis.draw();
  for (std::size_t position = 0; position < labels.size(); ++position) {
    const double middle = kPlotLeft + (slot * (static_cast<double>(position) + 0.5));
    svg += label_at(middle, kPlotBottom + 17, labels[position]);
    double left = middle - (slot * 0.4);
    for (const ChartSeries& each : series) {
      const double value = each.values.at(position);
      // The few that wait longest matter most, so a bar is never too low to see.
      const double top = value > 0 ? std::min(axis.y(value), kPlotBottom - 1.5) : kPlotBottom;
      svg += compose(R"(<path class="bar c{}" d="M{:.1f} {}V{:.1f}h{:.1f}V{}Z">)", each.colour,
                     left, kPlotBottom, top, width - 1, kPlotBottom);
      svg += compose("<title>{}: {:.0f}</title></path>", html_text(each.name), value);
      const std::string count =
          value < 1e3 ? short_number(value) : compose("{:.{}f}k", value / 1e3, value < 1e4 ? 1 : 0);
      if (value > 0) svg += label_at(left + (width / 2), top - 3, count);
      left += width;
    }
  }
  return whole_svg(title, svg);
}

}  // namespace heddle
