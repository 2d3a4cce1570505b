#pragma once

#include <string>
#include <vector>

#include "sim/report/text_report.h"

namespace heddle {

struct SimHeading {
  std::string title;
  std::string source;  // Lines about what was played.
  std::vector<std::string> notes;
};

// A page with no script, that asks for no other file. It has one run, or two side by side, and its
// size does not grow with their jobs or their queues.
std::string render_html(const SimHeading& heading, const std::vector<SimResult>& results);

}  // namespace heddle
