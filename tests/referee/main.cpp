// referee FIRST LAST [--audit]  prints a line for each seed that fails, and counts by property.
// referee --show SEED           prints that seed's scenario, for `heddle sim FILE --events`.

#include <cstdio>
#include <map>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "referee/generator/generator.h"
#include "referee/sweep.h"
#include "referee/toml_writer.h"

namespace heddle::referee {
namespace {

void print_line(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

int run_seeds(std::uint32_t first, std::uint32_t last, bool audit) {
  std::map<std::string, int> by_property;
  int failed = 0;
  sweep(first, last, audit, [&](std::uint64_t seed, const std::vector<Fault>& faults) {
    print_line(describe_failure(seed, faults));
    ++failed;
    for (const Fault& fault : faults) ++by_property[fault.property];
  });
  for (const auto& [property, seeds] : by_property) {
    print_line(compose("{:>8}  {}", seeds, property));
  }
  print_line(compose("of seeds {} to {}, {} failed", first, last, failed));
  return failed == 0 ? 0 : 1;
}

int run_command(std::vector<std::string_view> words) {
  const bool audit = std::erase(words, "--audit") > 0;
  if (const auto last = parse_number<std::uint32_t>(words.size() == 2 ? words[1] : "")) {
    if (words[0] == "--show") {
      const Model model = generate(*last);
      std::fputs(to_toml(model, model.until).c_str(), stdout);
      return 0;
    }
    const auto first = parse_number<std::uint32_t>(words[0]);
    if (first && *first <= *last) return run_seeds(*first, *last, audit);
  }
  std::fputs("usage: referee FIRST LAST [--audit], or referee --show SEED\n", stderr);
  return 2;
}

}  // namespace
}  // namespace heddle::referee

int main(int count, char** words) {
  return heddle::referee::run_command({words + 1, words + count});
}
