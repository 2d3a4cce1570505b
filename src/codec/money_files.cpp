#include "codec/money_files.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "codec/fields.h"
#include "core/model/queue.h"

namespace heddle {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kBlanks = " \t";

// Without their ends, whichever system's those are.
Result<std::vector<std::string_view>> lines_in(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    return invalid("the file is not UTF-8 text", "save it with the encoding UTF-8");
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return lines;
}

// Up to a '#'.
std::vector<std::string_view> words_in(std::string_view line) {
  std::vector<std::string_view> words;
  for (const std::string_view piece : split(line.substr(0, line.find('#')), kBlanks[0])) {
    std::ranges::copy(split(piece, kBlanks[1]), std::back_inserter(words));
  }
  return words;
}

Result<Money> read_credits(std::string_view what, std::string_view written) {
  Result<Money> amount = parse_money(written);
  if (!amount) {
    amount.error().cause = compose("{}{} {}", what, quote(written), amount.error().cause);
  }
  return amount;
}

Result<Opening> read_budget_line(const std::vector<std::string_view>& words) {
  if (words.size() < 2 || words.size() > 3) {
    return invalid("the line has " + counted(std::ssize(words), "field"),
                   "write <queue> <budget> or <queue> <budget> <rate>, with spaces between");
  }
  if (!is_word(words[0], "_-.")) {
    return invalid(quote(words[0]) + " cannot be a queue",
                   "write its name as the config does, with no quotes and only a space after it");
  }
  Opening opening{.budget = TRY(read_credits("the budget ", words[1]))};
  if (words.size() == 3) opening.rate = TRY(read_credits("the rate ", words[2]));
  return opening;
}

std::string path_in_market(std::string_view name, std::string_view market) {
  if (name.starts_with("root.")) return std::string(name.substr(kRootPath.size() + 1));
  const bool is_path = market == kRootPath || name.find('.') != std::string_view::npos;
  return is_path ? std::string(name) : compose("{}.{}", market, name);
}

std::string budget_line(std::string_view name, const BudgetFile::Account& account, bool with_rate) {
  const std::string line = compose("{} {}", name, format_money(account.budget));
  return with_rate ? compose("{} {}", line, format_money(account.rate)) : line;
}

}  // namespace

Result<Money> as_money(const Json& value) {
  if (value.is_string()) return read_credits("", value.get_ref<const std::string&>());
  if (!value.is_number()) return mismatch(value, "a number of credits", "write one such as 45");
  // The shortest digits that give the double are those that were written.
  return read_credits("",
                      value.is_number_float() ? compose("{}", value.get<double>()) : value.dump());
}

Result<Money> parse_spend_file(std::string_view text) {
  std::vector<std::string_view> words;
  for (const std::string_view line : TRY(lines_in(text))) {
    std::ranges::copy(words_in(line), std::back_inserter(words));
  }
  if (words.size() != 1) {
    return invalid(words.empty() ? "the file is empty" : "the file has more than a number in it",
                   "write one number, such as 45 or 0.5");
  }
  Result<Money> rate = parse_money(words[0]);
  if (!rate) rate.error().cause.insert(0, "the rate ");
  return rate;
}

Result<BudgetFile> BudgetFile::parse(std::string_view text, std::string_view path,
                                     std::string_view market) {
  BudgetFile file;
  const auto read_lines = [&]() -> Result<> {
    for (const std::string_view written : TRY(lines_in(text))) {
      Line& line = file.lines_.emplace_back(Line{.text = std::string(written)});
      const std::vector<std::string_view> words = words_in(written);
      if (words.empty()) continue;
      line.name = words[0];
      line.queue = path_in_market(words[0], market);
      line.comment = written.substr(std::min(written.find('#'), written.size()));
      if (!file.queues_.emplace(line.queue, TRY(read_budget_line(words))).second) {
        return invalid(compose("queue {} is listed twice", quote(line.queue)),
                       "remove one of its lines");
      }
    }
    return {};
  };
  Result<> read = read_lines();
  if (read) return file;
  read.error().place = printable(path);
  if (!file.lines_.empty()) read.error().place += compose(":{}", file.lines_.size());
  return fail(read.error());
}

std::string BudgetFile::updated(const std::vector<Account>& accounts) const {
  std::map<std::string_view, const Account*> by_queue;
  for (const Account& account : accounts) by_queue[account.queue] = &account;
  std::string text;
  bool any_has_rate = false;
  for (const Line& line : lines_) {
    const auto account = by_queue.find(line.queue);
    if (account == by_queue.end()) {
      text += line.text + "\n";
      continue;
    }
    const bool has_rate = queues_.at(line.queue).rate.has_value();
    any_has_rate = any_has_rate || has_rate;
    text += compose("{}{}{}\n", budget_line(line.name, *account->second, has_rate),
                    line.comment.empty() ? "" : " ", line.comment);
  }
  for (const Account& account : accounts) {
    if (queues_.contains(account.queue)) continue;
    text += budget_line(account.queue, account, any_has_rate) + "\n";
  }
  return text;
}

}  // namespace heddle
