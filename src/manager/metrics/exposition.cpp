#include "manager/metrics/exposition.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace heddle {
namespace {

std::string sample_text(double value) {
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  return compose("{}", value);
}

std::string label_text(std::string_view value) {
  std::string text;
  for (const char letter : printable(value)) {
    if (letter == '\\' || letter == '"') text += '\\';
    text += letter;
  }
  return text;
}

}  // namespace

void Histogram::observe(double value) {
  ++counts[static_cast<std::size_t>(std::ranges::lower_bound(bounds, value) - bounds.begin())];
  sum += value;
}

Exposition& Exposition::gauge(std::string_view name, std::string_view help) {
  return begin(name, "gauge", help);
}

Exposition& Exposition::counter(std::string_view name, std::string_view help) {
  return begin(name, "counter", help);
}

void Exposition::add(double value, const Labels& labels) { write_sample("", value, labels); }

void Exposition::histogram(std::string_view name, std::string_view help,
                           const Histogram& histogram) {
  begin(name, "histogram", help);
  double count = 0;
  for (std::size_t i = 0; i < histogram.counts.size(); ++i) {
    count += static_cast<double>(histogram.counts[i]);
    const std::string bound =
        i < histogram.bounds.size() ? sample_text(histogram.bounds[i]) : "+Inf";
    write_sample("_bucket", count, {{"le", bound}});
  }
  write_sample("_sum", histogram.sum, {});
  write_sample("_count", count, {});
}

Exposition& Exposition::begin(std::string_view name, std::string_view type, std::string_view help) {
  name_ = name;
  text_ += compose("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  return *this;
}

void Exposition::write_sample(std::string_view suffix, double value, const Labels& labels) {
  text_.append(name_).append(suffix);
  char before = '{';
  for (const auto& [label, text] : labels) {
    text_ += compose("{}{}=\"{}\"", std::exchange(before, ','), label, label_text(text));
  }
  text_ += compose("{} {}\n", labels.empty() ? "" : "}", sample_text(value));
}

}  // namespace heddle
