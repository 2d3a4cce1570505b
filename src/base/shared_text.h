#pragma once

#include <memory>
#include <string>
#include <utility>

namespace heddle {

// A text that never changes, so that its copies share it. It is for what many records say alike,
// where an allocation for each would cost more than the rest of the record.
class SharedText {
 public:
  SharedText() = default;
  SharedText(std::string text)
      : text_(text.empty() ? nullptr : std::make_shared<const std::string>(std::move(text))) {}

  [[nodiscard]] const std::string& str() const {
    static const std::string kEmpty;
    return text_ ? *text_ : kEmpty;
  }
  [[nodiscard]] bool empty() const { return text_ == nullptr; }
  bool operator==(const SharedText& other) const { return str() == other.str(); }

  // It is about to be copied, which changes the count of owners just before the text.
  void prefetch() const { __builtin_prefetch(text_.get()); }

 private:
  std::shared_ptr<const std::string> text_;
};

}  // namespace heddle
