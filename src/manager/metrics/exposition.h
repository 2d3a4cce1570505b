#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace heddle {

struct Histogram {
  explicit Histogram(std::vector<double> upper_bounds)
      : bounds(std::move(upper_bounds)), counts(bounds.size() + 1) {}

  void observe(double value);

  std::vector<double> bounds;        // Rising.
  std::vector<std::int64_t> counts;  // Of each bucket alone. The last has no bound.
  double sum = 0;
};

// A page in Prometheus's text format, version 0.0.4.
class Exposition {
 public:
  using Labels = std::vector<std::pair<std::string_view, std::string_view>>;

  // Each begins the metric to which add() then adds.
  Exposition& gauge(std::string_view name, std::string_view help);
  Exposition& counter(std::string_view name, std::string_view help);
  void add(double value, const Labels& labels = {});
  void add(std::integral auto value, const Labels& labels = {}) {
    add(static_cast<double>(value), labels);
  }

  void histogram(std::string_view name, std::string_view help, const Histogram& histogram);

  [[nodiscard]] std::string take() { return std::move(text_); }

 private:
  Exposition& begin(std::string_view name, std::string_view type, std::string_view help);
  void write_sample(std::string_view suffix, double value, const Labels& labels);

  std::string name_;
  std::string text_;
};

}  // namespace heddle
