#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "config/from_yarn/plan.h"

// The ways in which the two schedulers write resources.
namespace heddle::importer {

enum class Form : std::uint8_t { kPercent, kWeight, kAmount };

struct Portion {
  Form form = Form::kPercent;
  double value = 0;
};

struct Portions {
  std::optional<Portion> of_each;
  std::map<std::string, Portion> by_resource;  // By heddle's names.

  [[nodiscard]] Portion of(const std::string& resource) const;
  // Leaves weights out.
  [[nodiscard]] Quota as_quota() const;
};

// "4096 mb, 2 vcores", "50%", "50% cpu, 40% memory" or "memory-mb=4096, vcores=2".
std::optional<Read<Quota>> read_fair_resources(const Given& given, Plan& plan);
// "25", "2w" or "[memory=10Gi,vcores=50%]".
std::optional<Read<Portions>> read_capacity(const Given& given, Plan& plan);
// "memory-mb=8Gi,vcores=4".
std::optional<Read<Quota>> read_amounts(const Given& given, Plan& plan);

// Sets max_task, from a size in MB and a number of cores unless there is a `largest` for both.
void set_max_task(Queue& queue, const Given& memory, const Given& cores,
                  std::optional<Read<Quota>> largest, Report& report);

}  // namespace heddle::importer
