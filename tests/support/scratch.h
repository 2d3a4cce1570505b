#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle::testing {

// The value, or an exception that fails the test with the error's text.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(describe(result.error()));
  return take_value(std::move(result));
}

// Polls until the condition holds. The limit only keeps a failing test from hanging.
bool eventually(const std::function<bool()>& condition,
                std::chrono::seconds limit = std::chrono::seconds(120));

// A folder that every user may enter, removed with all in it.
class Scratch {
 public:
  // By default on a real disk: /tmp may be memory, which would count against a task's limit.
  explicit Scratch(const std::string& parent = "/var/tmp");
  Scratch(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(std::string_view name) const;
  // Returns the file's path.
  std::string write(std::string_view name, std::string_view content, mode_t mode = 0644) const;
  // Empty if the file is not there.
  [[nodiscard]] std::string read(std::string_view name) const;

 private:
  std::string path_;
};

// A program that was built beside this one.
std::string built(std::string_view name);

}  // namespace heddle::testing
