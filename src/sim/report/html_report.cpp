#include "sim/report/html_report.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <span>

#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "base/units.h"
#include "sim/report/svg_chart.h"

namespace heddle {
namespace {

using sim::Gauge;

constexpr std::size_t kQueueColours = 8;                 // And one more for all other queues.
constexpr std::size_t kPlainColour = kQueueColours + 1;  // For what is no queue.
constexpr std::size_t kMostHtmlRows = 200;

constexpr std::string_view kReportStyle = R"css(
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --faint: #59636e; --rule: #dde1e6;
        --plain: #34495e }
.c0 { --c: #3b7dd8 } .c1 { --c: #ee9336 } .c2 { --c: #2fa37c } .c3 { --c: #d9576b }
.c4 { --c: #9270d4 } .c5 { --c: #5cc0dc } .c6 { --c: #c4b231 } .c7 { --c: #a9714b }
.c8 { --c: #98a1ab } .c9 { --c: var(--plain) }
@media (prefers-color-scheme: dark) {
  :root { --paper: #14171c; --ink: #e4e8ed; --faint: #9ba5b1; --rule: #30363e; --plain: #dbe6f3 }
}
body { max-width: 1180px; margin: 0 auto; padding: 16px 20px 48px; background: var(--paper);
       color: var(--ink); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 8px 0; font-size: 24px }
h2 { margin: 28px 0 2px; font-size: 17px }
p, ul { margin: 4px 0 }
p, figcaption { color: var(--faint) }
.charts { display: grid; gap: 0 28px;
          grid-template-columns: repeat(auto-fill, minmax(min(440px, 100%), 1fr)) }
.charts > * { min-width: 0 }
figure { margin: 6px 0 0 }
figcaption { font-weight: 600 }
svg { display: block; width: 100% }
.area, .bar { fill: var(--c) }
.line { fill: none; stroke: var(--c); stroke-width: 2 }
.limit { fill: none; stroke: var(--ink); stroke-dasharray: 5 4 }
.grid { stroke: var(--rule) }
.tick { fill: var(--faint); font-size: 11px }
.legend { display: flex; flex-wrap: wrap; gap: 0 16px; padding: 0; list-style: none; font-size: 13px }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; background: var(--c) }
.legend .dashed { width: 18px; height: 4px; border-top: 1px dashed var(--ink) }
.scroll { overflow-x: auto }
table { min-width: min(340px, 100%); border-collapse: collapse;
        font-variant-numeric: tabular-nums }
th, td { padding: 3px 0 3px 22px; border-bottom: 1px solid var(--rule); text-align: right;
         white-space: pre }
th { color: var(--faint); font-size: 12px }
tr > :first-child { padding-left: 0; text-align: left }
)css";

struct GaugeFigure {
  const char* title;
  const char* remark;
  Gauge gauge;
  std::optional<Gauge> limit;
  ChartUnit unit = ChartUnit::kPlain;
};

constexpr auto kGaugeFigures = std::to_array<GaugeFigure>({
    {"Cores reserved", "By queue. Shared and idle tasks reserve none.", Gauge::kCores,
     Gauge::kOfferedCores},
    {"Memory taken", "By queue.", Gauge::kMemoryMib, Gauge::kOfferedMemoryMib, ChartUnit::kMib},
    {"Waiting tasks", "By queue.", Gauge::kWaitingTasks},
    {"The market's price", "Of the whole cluster, in credits for an interval.", Gauge::kPrice},
    {"The market's shares", "As published at each tick.", Gauge::kSharePercent, std::nullopt,
     ChartUnit::kPercent},
});

// Longer ones make one more bar.
constexpr auto kWaitBounds = std::to_array<Duration>(
    {std::chrono::seconds(1), std::chrono::seconds(10), std::chrono::minutes(1),
     std::chrono::minutes(10), std::chrono::hours(1), std::chrono::hours(6), std::chrono::days(1)});

std::string html_table(const std::vector<std::string>& head,
                       std::span<const std::vector<std::string>> rows) {
  std::string html = "<div class=\"scroll\"><table>\n";
  const auto add = [&](const std::vector<std::string>& row, std::string_view tag) {
    html += "<tr>";
    for (std::size_t column = 0; column < std::max(row.size(), head.size()); ++column) {
      std::string text = column < row.size() ? html_text(row[column]) : "";
      boost::replace_first(text, " -&gt; ", " → ");
      html += compose("<{0}>{1}</{0}>", tag, text);
    }
    html += "</tr>\n";
  };
  if (!head.empty()) add(head, "th");
  for (const auto& row : rows.first(std::min(rows.size(), kMostHtmlRows))) add(row, "td");
  html += "</table></div>\n";
  if (rows.size() <= kMostHtmlRows) return html;
  return html + compose("<p>And {} more, which --json has.</p>\n", rows.size() - kMostHtmlRows);
}

std::string html_table(const Table& table) {
  return html_table(table.rows().at(0), std::span(table.rows()).subspan(1));
}

std::string html_list(std::string_view heading, const std::vector<std::string>& items) {
  if (items.empty()) return "";
  std::string html = compose("<h2>{}</h2>\n<ul>\n", html_text(heading));
  for (const std::string& item : items) html += compose("<li>{}</li>\n", html_text(item));
  return html + "</ul>\n";
}

std::string html_remarks(const std::string& heading, const std::vector<sim::Remark>& remarks) {
  const std::size_t shown = std::min(remarks.size(), sim::History::kMostRemarks);
  std::vector<std::string> items;
  items.reserve(shown);
  for (const sim::Remark& remark : std::span(remarks).first(shown)) {
    items.push_back(compose("{}: {}", remark.job, remark.text));
  }
  return html_list(
      heading + (shown < sim::History::kMostRemarks ? "" : compose(" (the first {})", shown)),
      items);
}

std::string html_legend(const std::map<std::size_t, std::string>& names, bool has_limit) {
  std::string html = "<ul class=\"legend\">";
  for (const auto& [colour, name] : names) {
    html += compose("<li><i class=\"c{}\"></i>{}</li>", colour, html_text(name));
  }
  return html + (has_limit ? "<li><i class=\"dashed\"></i>capacity</li>" : "") + "</ul>\n";
}

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// The queues that show most, in any figure of any run. Each keeps its colour throughout.
std::map<std::string, std::size_t> choose_colours(const std::vector<SimResult>& results) {
  std::map<std::string, double> largest_part;
  for (const SimResult& result : results) {
    for (const auto& [gauge, by_queue] : result.curves.gauges) {
      double whole = 0;
      for (const auto& [queue, values] : by_queue) whole += sum_of(values);
      for (const auto& [queue, values] : by_queue) {
        if (queue.empty() || whole <= 0) continue;
        largest_part[queue] = std::max(largest_part[queue], sum_of(values) / whole);
      }
    }
  }
  std::vector<std::pair<std::string, double>> ranked(largest_part.begin(), largest_part.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) { return each.second; });
  ranked.resize(std::min(ranked.size(), kQueueColours));
  std::ranges::sort(ranked);
  std::map<std::string, std::size_t> colours;
  for (const auto& [queue, part] : ranked) colours.emplace(queue, colours.size());
  return colours;
}

class HtmlReport {
 public:
  explicit HtmlReport(const std::vector<SimResult>& results)
      : results_(results), colours_(choose_colours(results)) {}

  [[nodiscard]] std::string render() const {
    std::string html = "<div class=\"charts\">\n" + totals() + waits() + "</div>\n";
    // One run's figures go two abreast. Those of two runs fill the width already.
    if (!compares()) html += "<div class=\"charts\">\n";
    for (const GaugeFigure& figure : kGaugeFigures) html += over_time(figure);
    if (!compares()) html += "</div>\n";
    if (const Table queues = queues_table(results_); queues.rows().size() > 1) {
      html += "<h2>Queues</h2>\n<p>Each with all that is beneath it.</p>\n" + html_table(queues);
    }
    for (const SimResult& result : results_) {
      const std::string under = compares() ? " under " + result.label : "";
      if (result.summary.contains("market")) {
        html += compose("<h2>Accounts{}</h2>\n", html_text(under));
        html += html_table(accounts_table(result));
      }
      html += html_remarks("Rejected" + under, result.rejections);
      html += html_remarks("Still waiting at the end" + under, result.left_waiting);
      html += html_list("Warnings" + under, result.warnings);
    }
    return html;
  }

 private:
  [[nodiscard]] bool compares() const { return results_.size() > 1; }

  [[nodiscard]] std::string totals() const {
    const Table table = totals_table(results_);
    const auto rows = std::span(table.rows()).subspan(1);
    return compose("<section>\n<h2>Totals</h2>\n{}</section>\n",
                   compares() ? html_table(rows[0], rows.subspan(1)) : html_table({}, rows));
  }

  [[nodiscard]] std::string waits() const {
    std::vector<std::string> labels;
    labels.reserve(kWaitBounds.size() + 1);
    std::string lower = "0";
    for (const Duration bound : kWaitBounds) {
      labels.push_back(compose("{}–{}", lower, format_duration(bound)));
      lower = format_duration(bound);
    }
    labels.push_back("over " + lower);
    std::vector<ChartSeries> series;
    series.reserve(results_.size());
    std::map<std::size_t, std::string> names;
    for (const SimResult& result : results_) {
      const std::size_t colour = &result == &results_.back() ? kPlainColour : kQueueColours;
      names[colour] = result.label;
      std::vector<double> counts(labels.size());
      for (const Duration wait : result.waits) {
        ++counts[static_cast<std::size_t>(std::ranges::lower_bound(kWaitBounds, wait) -
                                          kWaitBounds.begin())];
      }
      series.push_back({.name = result.label, .colour = colour, .values = std::move(counts)});
    }
    return compose(
        "<section>\n<h2>Waits</h2>\n<p>Jobs, by the time from submission to first start.</p>\n"
        "<figure>{}</figure>\n{}</section>\n",
        draw_bar_chart("The distribution of waits", labels, series),
        compares() ? html_legend(names, /*has_limit=*/false) : "");
  }

  [[nodiscard]] TimeChart chart_of(const GaugeFigure& figure, const SimResult& result) const {
    const sim::Curves& curves = result.curves;
    TimeChart chart{.title = figure.title + (compares() ? " under " + result.label : ""),
                    .step = curves.step,
                    .span = curves.span,
                    .is_stacked = figure.gauge != Gauge::kPrice};
    if (figure.limit && curves.gauges.contains(*figure.limit)) {
      chart.limit = curves.gauges.at(*figure.limit).at("");
    }
    if (!curves.gauges.contains(figure.gauge)) return chart;
    ChartSeries others{.name = "other queues", .colour = kQueueColours};
    for (const auto& [queue, values] : curves.gauges.at(figure.gauge)) {
      if (sum_of(values) <= 0) continue;
      if (queue.empty()) {
        chart.series.push_back({.name = "price", .colour = kPlainColour, .values = values});
      } else if (const auto colour = colours_.find(queue); colour != colours_.end()) {
        chart.series.push_back({.name = queue, .colour = colour->second, .values = values});
      } else {
        others.values.resize(values.size());
        std::ranges::transform(values, others.values, others.values.begin(), std::plus());
      }
    }
    if (!others.values.empty()) chart.series.push_back(std::move(others));
    return chart;
  }

  // Nothing if it is 0 throughout.
  [[nodiscard]] std::string over_time(const GaugeFigure& figure) const {
    std::vector<TimeChart> charts;
    charts.reserve(results_.size());
    ChartScale scale{.unit = figure.unit};
    std::map<std::size_t, std::string> names;
    for (const SimResult& result : results_) {
      const TimeChart& chart = charts.emplace_back(chart_of(figure, result));
      scale.span = std::max(scale.span, chart.span);
      scale.highest = std::max(scale.highest, chart.highest());
      for (const ChartSeries& series : chart.series) names[series.colour] = series.name;
    }
    if (names.empty()) return "";
    std::string html = compose("<section>\n<h2>{}</h2>\n<p>{}</p>\n<div class=\"charts\">\n",
                               figure.title, figure.remark);
    for (std::size_t run = 0; run < charts.size(); ++run) {
      html += "<figure>";
      if (compares()) {
        html += compose("<figcaption>{}</figcaption>", html_text(results_[run].label));
      }
      html += draw_time_chart(charts[run], scale) + "</figure>\n";
    }
    html += "</div>\n";
    if (charts[0].is_stacked) html += html_legend(names, figure.limit.has_value());
    return html + "</section>\n";
  }

  const std::vector<SimResult>& results_;
  std::map<std::string, std::size_t> colours_;
};

}  // namespace

std::string render_html(const SimHeading& heading, const std::vector<SimResult>& results) {
  std::string html = compose(
      "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" "
      "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<title>{0} - heddle sim</title>\n<style>{1}</style>\n</head>\n<body>\n<h1>{0}</h1>\n",
      html_text(heading.title), kReportStyle);
  for (const std::string_view line : split(heading.source, '\n')) {
    html += compose("<p>{}</p>\n", html_text(line));
  }
  return html + HtmlReport(results).render() + html_list("About the input", heading.notes) +
         "</body>\n</html>\n";
}

}  // namespace heddle
