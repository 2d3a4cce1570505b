#include "referee/sweep.h"

#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <optional>

#include "base/text.h"
#include "referee/generator/generator.h"
#include "referee/player.h"
#include "referee/properties/reasons.h"
#include "referee/referee.h"

namespace heddle::referee {
namespace {

constexpr int kMostCpuSeconds = 120;  // For one seed, with room for the sanitizers.

Result<Verdict> play_and_judge(Model model, bool audit) {
  // Most watched jobs end early, so streams are first played for a short time. A longer run begins
  // with the same events.
  Millis until = model.family == Family::kStreams ? 4 * kMinute : model.until;
  for (;; until *= 4) {
    until = std::min(until, model.until);
    const Log log = TRY(play(model, until, audit));
    Verdict verdict = judge(model, log);
    if (verdict.is_open && until < model.until && !log.is_runaway) continue;
    if (const std::optional<Advice> advice = verdict.advice) {
      model.jobs[advice->job].time_limit = advice->time_limit;
      check_advice(*advice, log, TRY(play(model, advice->at, audit)), verdict);
    }
    return verdict;
  }
}

// Writes a line for each seed: the property and the text of each fault, with a tab after each.
[[noreturn]] void work_through(std::uint64_t first, std::uint64_t last, bool audit,
                               std::FILE* out) noexcept {
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    const itimerval limit{.it_value = {.tv_sec = kMostCpuSeconds}};
    setitimer(ITIMER_VIRTUAL, &limit, nullptr);
    std::string line;
    for (const Fault& fault : try_seed(seed, audit)) {
      line += compose("{}\t{}\t", fault.property, fault.what);
    }
    std::ranges::replace(line, '\n', ' ');
    std::fputs((line + '\n').c_str(), out);
    std::fflush(out);
  }
  _exit(0);
}

// Reads one such line, unless the child has ended.
std::optional<std::vector<Fault>> read_faults(std::FILE* in) {
  std::vector<std::string> fields(1);
  for (int letter = std::fgetc(in); letter != '\n'; letter = std::fgetc(in)) {
    if (letter == EOF) return std::nullopt;
    if (letter == '\t') {
      fields.emplace_back();
    } else {
      fields.back() += static_cast<char>(letter);
    }
  }
  std::vector<Fault> faults;
  for (std::size_t at = 0; at + 1 < fields.size(); at += 2) {
    faults.push_back({fields[at], fields[at + 1]});
  }
  return faults;
}

Fault fault_of_death(int status) {
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGVTALRM) {
    return {"hang", compose("the run took over {} s of CPU", kMostCpuSeconds)};
  }
  return {"crash", "the process died; standard error may say why"};
}

}  // namespace

std::vector<Fault> try_seed(std::uint64_t seed, bool audit) {
  const Result<Verdict> verdict = play_and_judge(generate(seed), audit);
  if (!verdict) return {{"bad-scenario", describe(verdict.error())}};
  return verdict->faults;
}

void sweep(std::uint64_t first, std::uint64_t last, bool audit,
           const std::function<void(std::uint64_t seed, const std::vector<Fault>&)>& report) {
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    std::array<int, 2> ends{};
    ensure(pipe(ends.data()) == 0, "a pipe can be made");
    std::fflush(nullptr);
    const pid_t child = fork();
    ensure(child >= 0, "a process can be made");
    close(ends[child == 0 ? 0 : 1]);
    std::FILE* const stream = child == 0 ? fdopen(ends[1], "w") : fdopen(ends[0], "r");
    ensure(stream != nullptr, "a pipe can be opened");
    if (child == 0) work_through(seed, last, audit, stream);
    for (; const auto faults = read_faults(stream); ++seed) {
      if (!faults->empty()) report(seed, *faults);
    }
    std::fclose(stream);
    int status = 0;
    waitpid(child, &status, 0);
    if (seed <= last) report(seed, {fault_of_death(status)});
  }
}

std::string describe_failure(std::uint64_t seed, const std::vector<Fault>& faults) {
  std::string line =
      compose("seed {} ({})", seed, kFamilyNames.at(static_cast<std::size_t>(family_of(seed))));
  for (const Fault& fault : faults) line += compose(" [{}] {}", fault.property, fault.what);
  return line;
}

}  // namespace heddle::referee
