#include "auth/principals/name_rules.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <optional>

#include "auth/principals/principal.h"
#include "base/text.h"

namespace heddle {

// Text, and then perhaps the value with some number.
struct TemplatePiece {
  std::string text;
  std::optional<std::size_t> value;
};

namespace {

constexpr std::size_t kLongestRule = 4096;
constexpr std::size_t kLongestRuleOutput = 4 * kLongestPrincipal;
constexpr std::string_view kRuleForm =
    "write DEFAULT, or RULE:[COMPONENTS:FORMAT](PATTERN)s/FROM/TO/ with an optional g and /L";

// A rule in its pieces.
struct WrittenRule {
  std::string_view text;
  std::optional<std::string_view> components;  // DEFAULT has none.
  std::string_view format;
  std::optional<std::string_view> match;
  std::optional<std::string_view> from;
  std::string_view to;
  bool repeats = false;
  bool lowers = false;
};

bool take_word(std::string_view& rest, std::string_view word) {
  if (!rest.starts_with(word)) return false;
  rest.remove_prefix(word.size());
  return true;
}

// No piece can hold the mark that ends it, escaped or not.
std::optional<std::string_view> take_until(std::string_view& rest, char mark) {
  const std::size_t end = rest.find(mark);
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view piece = rest.substr(0, end);
  rest.remove_prefix(end + 1);
  return piece;
}

bool take_rule_body(std::string_view& rest, WrittenRule& rule) {
  rule.components = take_until(rest, ':');
  const auto format = take_until(rest, ']');
  if (!rule.components || !format) return false;
  rule.format = *format;
  if (take_word(rest, "(")) {
    rule.match = take_until(rest, ')');
    if (!rule.match) return false;
  }
  if (!take_word(rest, "s/")) return true;
  rule.from = take_until(rest, '/');
  const auto to = take_until(rest, '/');
  rule.to = to.value_or("");
  rule.repeats = take_word(rest, "g");
  return rule.from && to;
}

Result<std::vector<WrittenRule>> read_written_rules(std::string_view text) {
  std::vector<WrittenRule> rules;
  for (std::string_view rest = trim(text); !rest.empty(); rest = trim(rest)) {
    const std::string_view start = rest;
    WrittenRule& rule = rules.emplace_back();
    if (!take_word(rest, "DEFAULT") && !(take_word(rest, "RULE:[") && take_rule_body(rest, rule))) {
      return invalid(quote(start) + " is not a rule", std::string(kRuleForm));
    }
    take_word(rest, "/");
    rule.lowers = take_word(rest, "L") && rule.components;
    rule.text = start.substr(0, start.size() - rest.size());
    if (rule.text.size() > kLongestRule) {
      return invalid(compose("the rule {} is longer than {} bytes", quote(rule.text), kLongestRule),
                     "split it");
    }
  }
  return rules;
}

using Template = std::vector<TemplatePiece>;

bool is_decimal(char letter) { return letter >= '0' && letter <= '9'; }

// Java's replacements differ from formats: a backslash escapes, and a number ends before the digit
// that would make it too large.
Result<Template> read_template(std::string_view text, std::size_t highest, bool is_replacement) {
  const std::string_view whole = text;
  Template pieces(1);
  while (!text.empty()) {
    if (!take_word(text, "$")) {
      if (is_replacement && take_word(text, "\\") && text.empty()) {
        return invalid(quote(whole) + " ends in a backslash", "remove it");
      }
      pieces.back().text += text.front();
      text.remove_prefix(1);
      continue;
    }
    auto digits =
        static_cast<std::size_t>(std::ranges::find_if_not(text, is_decimal) - text.begin());
    const auto number = [&] {
      return parse_number<std::size_t>(text.substr(0, digits)).value_or(highest + 1);
    };
    while (is_replacement && digits > 1 && number() > highest) --digits;
    if (number() > highest) {
      return invalid(compose("{} has a $ that stands for nothing", quote(whole)),
                     compose("follow it with a number from 0 to {}", highest));
    }
    pieces.back().value = number();
    pieces.emplace_back();
    text.remove_prefix(digits);
  }
  return pieces;
}

// Stops once the output is too long.
template <class Values>
void fill_template(const Template& pieces, const Values& values, std::string& output) {
  for (const TemplatePiece& piece : pieces) {
    if (output.size() > kLongestRuleOutput) return;
    output += piece.text;
    if (!piece.value) continue;
    const auto& value = values.at(*piece.value);
    output.append(value.begin(), value.end());
  }
}

Result<std::unique_ptr<RE2>> compile_pattern(std::string_view text) {
  auto pattern = std::make_unique<RE2>(std::string(text), RE2::Quiet);
  // RE2 would read these in a class as plain letters, and so match other names than Java does.
  const bool intersects = text.find("&&") != std::string_view::npos;
  const std::size_t first_class = text.find('[');
  const bool nests =
      first_class != std::string_view::npos &&
      RE2::PartialMatch(std::string(text), R"(^(?:\\.|[^\\])*?\[(?:\\.|[^\]\\])*\[)");
  if (pattern->ok() && !intersects && !nests) return pattern;
  return invalid(compose("the pattern {} cannot be used: {}", quote(text),
                         pattern->ok() ? "it combines classes" : printable(pattern->error())),
                 "write it without look-around, back-references, possessive repeats, or one class "
                 "within another");
}

std::size_t next_letter(const std::string& text, std::size_t at) {
  do {
    ++at;
  } while (at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U);
  return at;
}

}  // namespace

struct NameRules::Rule {
  std::string text;
  std::optional<std::size_t> components;
  Template format;
  std::unique_ptr<RE2> match;
  std::unique_ptr<RE2> from;
  Template to;
  bool repeats = false;
  bool lowers = false;

  static Result<std::shared_ptr<const Rule>> compile(const WrittenRule& written) {
    auto rule = std::make_shared<Rule>();
    rule->text = written.text;
    rule->repeats = written.repeats;
    rule->lowers = written.lowers;
    if (!written.components) return rule;
    rule->components = parse_number<std::uint16_t>(*written.components);
    if (!rule->components) {
      return invalid(quote(*written.components) + " is no number of components", "write 1 or 2");
    }
    rule->format = TRY(read_template(written.format, *rule->components, false));
    if (written.match) rule->match = TRY(compile_pattern(*written.match));
    if (!written.from) return rule;
    rule->from = TRY(compile_pattern(*written.from));
    rule->to = TRY(read_template(written.to, rule->groups(), true));
    return rule;
  }

  [[nodiscard]] std::size_t groups() const {
    return static_cast<std::size_t>(from->NumberOfCapturingGroups());
  }

  // As Java does it, where an empty match may follow another match at once.
  [[nodiscard]] std::string substitute(const std::string& base) const {
    std::vector<re2::StringPiece> found(groups() + 1);
    std::string output;
    std::size_t copied = 0;
    for (std::size_t at = 0; at <= base.size() && output.size() <= kLongestRuleOutput;) {
      if (!from->Match(base, at, base.size(), RE2::UNANCHORED, found.data(),
                       static_cast<int>(found.size()))) {
        break;
      }
      const auto start = static_cast<std::size_t>(found[0].data() - base.data());
      output.append(base, copied, start - copied);
      fill_template(to, found, output);
      copied = start + found[0].size();
      at = found[0].empty() ? next_letter(base, copied) : copied;
      if (!repeats) break;
    }
    return output.append(base, copied);
  }

  [[nodiscard]] std::optional<std::string> apply(const Principal& principal,
                                                 const std::string& default_realm) const {
    if (!components) {
      if (principal.realm.empty() || principal.realm != default_realm) return std::nullopt;
      return principal.name;
    }
    if (*components != (principal.host.empty() ? 1U : 2U)) return std::nullopt;
    std::string base;
    fill_template(format,
                  std::array<std::string_view, 3>{principal.realm, principal.name, principal.host},
                  base);
    if (base.size() > kLongestRuleOutput) return base;
    if (match && !RE2::FullMatch(base, *match)) return std::nullopt;
    if (from) base = substitute(base);
    return lowers ? to_lower(base) : base;
  }
};

Result<std::vector<std::string>> split_name_rules(std::string_view text) {
  std::vector<std::string> texts;
  for (const WrittenRule& rule : TRY(read_written_rules(text))) texts.emplace_back(rule.text);
  return texts;
}

Result<NameRules> NameRules::parse(const std::vector<std::string>& texts,
                                   std::string default_realm) {
  NameRules rules;
  rules.default_realm_ = std::move(default_realm);
  for (const std::string& text : texts) {
    for (const WrittenRule& written : TRY(read_written_rules(text))) {
      auto rule = Rule::compile(written);
      if (!rule) {
        return invalid(compose("in the rule {}, {}", quote(written.text), rule.error().cause),
                       rule.error().remedy);
      }
      rules.rules_.push_back(*std::move(rule));
    }
  }
  return rules;
}

Result<std::string> NameRules::user_of(std::string_view principal) const {
  const Result<Principal> parsed = parse_principal(principal);
  if (!parsed) return forbidden(parsed.error().cause, "log in as NAME@REALM or NAME/HOST@REALM");
  if (parsed->host.empty() && parsed->realm.empty()) return parsed->name;
  for (const auto& rule : rules_) {
    const std::optional<std::string> user = rule->apply(*parsed, default_realm_);
    if (!user) continue;
    if (const Result<Principal> simple = parse_principal(*user); simple && simple->name == *user) {
      return *user;
    }
    return forbidden(compose("the rule {} makes {} of {}, which is no user's name",
                             quote(rule->text), quote(*user), quote(principal)),
                     "have an administrator mend auth_to_local under [kerberos]");
  }
  return forbidden(compose("no rule says which user {} is", quote(principal)),
                   "have an administrator add one to auth_to_local under [kerberos]");
}

}  // namespace heddle
