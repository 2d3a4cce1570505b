#pragma once

// Money as people write it: in documents, and in the two files of Hadoop's dynamic scheduler.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "codec/json.h"
#include "core/model/market.h"

namespace heddle {

constexpr std::size_t kMostSpendFileBytes = 4096;
constexpr std::size_t kMostBudgetFileBytes = std::size_t{16} * 1024 * 1024;

// A number, or text for one with more digits than a double has.
Result<Money> as_money(const Json& value);

// One number. No error repeats any of the text.
Result<Money> parse_spend_file(std::string_view text);

// Lines of "<queue> <budget>" or "<queue> <budget> <rate>". A queue goes by its path or its own
// name.
class BudgetFile {
 public:
  struct Account {
    std::string queue;
    Money budget = 0;
    Money rate = 0;
  };

  // `market` is the path of the market's queue. An error's place is the file and the line.
  static Result<BudgetFile> parse(std::string_view text, std::string_view path,
                                  std::string_view market);

  // By path.
  [[nodiscard]] const std::map<std::string, Opening>& queues() const { return queues_; }
  // The file with these accounts' figures. Lines keep their order and their number of fields, and
  // those of other queues stay as they are.
  [[nodiscard]] std::string updated(const std::vector<Account>& accounts) const;

 private:
  struct Line {
    std::string text;
    std::string name;   // As written.
    std::string queue;  // Empty for a line that names none.
    std::string comment;
  };

  std::vector<Line> lines_;
  std::map<std::string, Opening> queues_;
};

}  // namespace heddle
