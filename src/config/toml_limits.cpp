#include "config/toml_limits.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"

namespace heddle {
namespace {

constexpr std::size_t kDeepestToml = 64;
constexpr std::size_t kLongestKeyPath = 1024;
// Each value's line is kept under its whole path. This many bytes for each value that is allowed.
constexpr std::size_t kUsualKeyPath = 64;

// The position after the string that starts at `at`, in any of the four forms.
std::size_t end_of_toml_string(std::string_view content, std::size_t at) {
  const char mark = content[at];
  const std::string triple(3, mark);
  const std::string_view closing = content.substr(at, content.substr(at, 3) == triple ? 3 : 1);
  at += closing.size();
  while (at < content.size() && content.substr(at, closing.size()) != closing) {
    at += mark == '"' && content[at] == '\\' ? 2U : 1U;
  }
  // A long string may end in quotes of its own.
  return closing.size() == 1 ? at + 1 : content.find_first_not_of(mark, at);
}

// Follows just enough of the grammar to know the path of the value that it is at.
class TomlGauge {
 public:
  explicit TomlGauge(std::size_t most_values) : most_values_(most_values) {}

  void take_string(std::size_t bytes) { path_.bytes += is_in_key_ ? bytes : 0; }

  void take(char letter) {
    if (letter == '\n' && open_.empty()) {
      path_ = table_;
      is_in_key_ = true;
    } else if (letter == ',' && !open_.empty()) {
      begin_entry();
    } else if ((letter == ']' || letter == '}') && !open_.empty()) {
      open_.pop_back();
      is_in_key_ = false;
    } else if (is_in_key_) {
      take_in_key(letter);
    } else if (letter == '[' || letter == '{') {
      open_.push_back({.path = path_, .is_table = letter == '{'});
      begin_entry();
    }
  }

  [[nodiscard]] Result<> check() const {
    if (std::max(path_.depth, open_.size()) > kDeepestToml) {
      return invalid(compose("keys, tables and lists are nested deeper than the limit of {} levels",
                             kDeepestToml),
                     "put quotes around a key whose dots belong to its name, and close each list");
    }
    if (path_.bytes > kLongestKeyPath) {
      return invalid(
          compose("a key, with those of its tables, is longer than the limit of {} bytes",
                  kLongestKeyPath),
          "write key = value, with a shorter key");
    }
    if (values_ <= most_values_ && path_bytes_ <= most_values_ * kUsualKeyPath) return {};
    return fail({.code = ErrorCode::kTooLarge,
                 .cause = compose("the file has more than the limit of {} values, with keys of {} "
                                  "bytes on average",
                                  most_values_, kUsualKeyPath),
                 .remedy = "keep data in files of its own, and use count for similar tasks"});
  }

 private:
  struct Path {
    std::size_t depth = 0;
    std::size_t bytes = 0;
  };
  struct Open {
    Path path;
    bool is_table = false;
  };

  void take_in_key(char letter) {
    if (letter == '[') {  // A table's header.
      path_ = {};
    } else if (letter == '.') {
      descend();
    } else if (letter == '=' || letter == ']') {
      descend();
      is_in_key_ = false;
      if (letter == ']') table_ = path_;
    } else if (static_cast<unsigned char>(letter) > ' ') {
      ++path_.bytes;
    }
  }

  void begin_entry() {
    path_ = open_.back().path;
    is_in_key_ = open_.back().is_table;
    if (!is_in_key_) descend();
  }

  void descend() {
    ++path_.depth;
    ++values_;
    path_bytes_ += path_.bytes + path_.depth;
  }

  std::size_t most_values_;
  Path table_;  // Of the last header.
  Path path_;
  std::vector<Open> open_;
  bool is_in_key_ = true;
  std::size_t values_ = 0;
  std::size_t path_bytes_ = 0;
};

}  // namespace

Result<> check_toml_size(std::string_view content, std::size_t most_values) {
  TomlGauge gauge(most_values);
  for (std::size_t at = 0; at < content.size();) {
    const std::size_t begin = at;
    if (content[at] == '#') {
      at = content.find('\n', at);
    } else if (content[at] == '"' || content[at] == '\'') {
      at = std::min(end_of_toml_string(content, at), content.size());
      gauge.take_string(at - begin);
    } else {
      gauge.take(content[at++]);
    }
    if (Result<> checked = gauge.check(); !checked) {
      checked.error().place =
          std::to_string(std::ranges::count(content.substr(0, begin), '\n') + 1);
      return checked;
    }
  }
  return {};
}

}  // namespace heddle
