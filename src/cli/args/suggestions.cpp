#include "cli/args/suggestions.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "base/text.h"

namespace heddle {
namespace {

constexpr std::size_t kMostMeanings = 3;
constexpr std::size_t kLongestMistypedWord = 40;

struct Synonym {
  std::string_view words;  // With spaces between them, and no leading dashes.
  std::string_view meant;
  std::string_view value;
};

// What users of other schedulers and tools type.
constexpr auto kSynonyms = std::to_array<Synonym>({
    {"ls list ps squeue qstat sacct", "jobs"},
    {"kill stop rm delete abort scancel qdel", "cancel"},
    {"sbatch qsub batch", "submit"},
    {"srun", "run"},
    {"sinfo hosts", "nodes"},
    {"describe inspect info", "show"},
    {"tail cat output", "logs"},
    {"update modify", "set"},
    {"version", "--version"},
    {"gpu gpus gres", "--resources", " gpu=N"},
    {"c cpus ncpus cpus-per-task threads", "--cores"},
    {"m ram mem-per-cpu", "--memory"},
    {"t time timeout walltime", "--time-limit"},
    {"n tasks ntasks array replicas", "--count"},
    {"p q partition", "--queue"},
    {"j job-name", "--name"},
    {"chdir cwd", "--workdir"},
    {"retry", "--retries"},
    {"constraint", "--labels"},
    {"u owner", "--user"},
    {"t status", "--state"},
    {"w host nodelist", "--node"},
    {"force kill", "--now"},
    {"n lines", "--tail"},
});

std::string_view without_dashes(std::string_view word) {
  return word.substr(std::min(word.find_first_not_of('-'), word.size()));
}

// A swap of two neighbours counts as one.
std::size_t count_typos(std::string_view typed, std::string_view name) {
  std::vector<std::vector<std::size_t>> cost(typed.size() + 1,
                                             std::vector<std::size_t>(name.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), std::size_t{0});
  for (std::size_t i = 1; i <= typed.size(); ++i) {
    cost[i][0] = i;
    for (std::size_t j = 1; j <= name.size(); ++j) {
      const std::size_t change = typed[i - 1] == name[j - 1] ? 0 : 1;
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + change});
      if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] && typed[i - 2] == name[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

// Lower is likelier. Nothing if the two are unrelated.
std::optional<int> unlikeliness(std::string_view typed, std::string_view name) {
  if (typed == name) return 0;
  if (typed.size() >= 2 && name.starts_with(typed)) return 1;
  const std::size_t typos = count_typos(typed, name);
  if (typed.size() >= 3 && typos == 1) return 2;
  if (std::ranges::count(split(name, '-'), typed) > 0) return 3;  // "shares" for "cpu-shares".
  if (typed.size() >= 6 && typos == 2) return 4;
  return std::nullopt;
}

}  // namespace

std::vector<std::string> likely_meanings(std::string_view word,
                                         const std::vector<std::string>& known) {
  std::string typed = to_lower(without_dashes(word));
  if (typed.size() > kLongestMistypedWord) return {};
  std::ranges::replace(typed, '_', '-');
  for (const Synonym& synonym : kSynonyms) {
    if (std::ranges::count(split(synonym.words, ' '), typed) > 0 &&
        std::ranges::count(known, synonym.meant) > 0) {
      return {std::string(synonym.meant).append(synonym.value)};
    }
  }
  std::vector<std::string> meanings;
  std::optional<int> best;
  for (const std::string& name : known) {
    const std::optional<int> rank = unlikeliness(typed, without_dashes(name));
    if (!rank || (best && *rank > *best)) continue;
    if (rank != best) meanings.clear();
    best = rank;
    meanings.push_back(name);
  }
  if (meanings.size() > kMostMeanings) meanings.clear();
  return meanings;
}

}  // namespace heddle
