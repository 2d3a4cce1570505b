#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/text.h"
#include "sim/traces/trace_format.h"

namespace heddle::sim {
namespace {

constexpr std::size_t kSwfFields = 18;
constexpr std::size_t kMostSwfQueues = 10'000;

// Positions in a line, from 0.
constexpr std::size_t kSwfId = 0;
constexpr std::size_t kSwfSubmit = 1;
constexpr std::size_t kSwfRun = 3;
constexpr std::size_t kSwfAllocated = 4;
constexpr std::size_t kSwfRequested = 7;
constexpr std::size_t kSwfEstimate = 8;
constexpr std::size_t kSwfUser = 11;
constexpr std::size_t kSwfQueue = 14;

std::string_view take_word(std::string_view& rest) {
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
  const auto* const begin = std::ranges::find_if_not(rest, is_blank);
  const auto* const end = std::find_if(begin, rest.end(), is_blank);
  rest = {end, rest.end()};
  return {begin, end};
}

Duration from_seconds(double seconds) { return Duration(std::llround(seconds * 1000)); }

class Swf final : public TraceFormat {
 public:
  [[nodiscard]] std::string_view name() const override { return "swf"; }
  [[nodiscard]] std::optional<std::int64_t> cores() const override { return cores_; }
  [[nodiscard]] bool has_dates() const override { return false; }

  Result<std::optional<TraceRow>> read(std::string_view line) override {
    line = trim(line);
    if (line.starts_with(';')) {
      TRY(read_comment(line.substr(1)));
      return std::nullopt;
    }
    TRY(read_fields(line.substr(0, line.find(';'))));
    const std::size_t width = numbers_[kSwfRequested] > 0 ? kSwfRequested : kSwfAllocated;
    for (const std::size_t field : {kSwfSubmit, kSwfRun, kSwfEstimate, width}) {
      if (std::abs(numbers_.at(field)) > kLongestTraceS) return bad_field(field, "is too large");
    }
    if (numbers_.at(width) != std::floor(numbers_.at(width))) {
      return bad_field(width, "is not a whole number of processors");
    }
    TraceRow row{.id = words_[kSwfId],
                 .user = words_[kSwfUser],
                 .other_queue = words_[kSwfQueue],
                 .run = from_seconds(numbers_[kSwfRun]),
                 .limit = from_seconds(numbers_[kSwfEstimate]),
                 .cores = std::llround(numbers_.at(width))};
    if (numbers_[kSwfSubmit] >= 0) row.submitted = Time(from_seconds(numbers_[kSwfSubmit]));
    if (const auto named = queue_names_.find(row.other_queue); named != queue_names_.end()) {
      row.queue = named->second;
    }
    return row;
  }

 private:
  Result<> read_comment(std::string_view comment) {
    const std::size_t colon = comment.find(':');
    if (colon == std::string_view::npos) return {};
    const std::string_view key = trim(comment.substr(0, colon));
    std::string_view rest = comment.substr(colon + 1);
    const std::string_view value = take_word(rest);
    if (key == "Queue" && queue_names_.size() < kMostSwfQueues) {
      // One that is too long stays so, and is refused with its first job.
      queue_names_.emplace(value.substr(0, kLongestTraceName),
                           take_word(rest).substr(0, kLongestTraceName + 1));
    }
    if (key != "MaxProcs" || value == "-1") return {};
    cores_ = parse_number<std::int64_t>(value);
    if (cores_ > 0 && cores_ <= kMostTraceCores) return {};
    return invalid("gives MaxProcs as " + quote(value),
                   compose("write a whole number from 1 to {}", kMostTraceCores));
  }

  Result<> read_fields(std::string_view rest) {
    std::size_t count = 0;
    for (std::string_view word; !(word = take_word(rest)).empty(); ++count) {
      if (count < kSwfFields) words_.at(count) = word;
    }
    if (count != kSwfFields) {
      return invalid(
          compose("has {}, but a job in SWF has {}, with blanks between them",
                  counted(static_cast<std::int64_t>(count), "field"), kSwfFields),
          "mend the line or start it with ';'; from Slurm, export with sacct --parsable2");
    }
    for (std::size_t field = 0; field < kSwfFields; ++field) {
      const std::optional<double> number = parse_number<double>(words_.at(field));
      if (!number || !std::isfinite(*number)) return bad_field(field, "is not a number");
      numbers_.at(field) = *number;
    }
    return {};
  }

  [[nodiscard]] tl::unexpected<Error> bad_field(std::size_t field, std::string_view fault) const {
    return invalid(
        compose("has {} as field {}, which {}", quote(words_.at(field)), field + 1, fault),
        "mend it, or write -1 if it is unknown");
  }

  std::optional<std::int64_t> cores_;
  std::map<std::string, std::string, std::less<>> queue_names_;  // By number.
  std::array<std::string_view, kSwfFields> words_;
  std::array<double, kSwfFields> numbers_{};
};

}  // namespace

std::unique_ptr<TraceFormat> swf_format() { return std::make_unique<Swf>(); }

}  // namespace heddle::sim
