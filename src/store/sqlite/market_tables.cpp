#include "store/sqlite/tables.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "base/names.h"
#include "base/text.h"

namespace heddle {
namespace {

constexpr std::size_t kAccountsPerPage = 1024;
constexpr int kAmountBase = 36;
// A tick sums about this many pages of old charges. That is three ticks' worth with 10,000 queues,
// so a backlog after a pause shrinks, and no commit is long.
constexpr std::size_t kPagesSummedAtOnce = 30;
constexpr std::int64_t kNoRate = -1;

using Page = std::vector<Money>;  // Its end may be missing, and is then all 0.
using Pages = std::map<std::int64_t, Page>;

struct PostingHead {
  std::int64_t serial = 0;
  Time at;
};

std::string pack(const Page& page) {
  std::string packed;
  std::array<char, 16> digits{};
  for (const Money amount : page) {
    if (amount != 0) {
      packed.append(digits.data(),
                    std::to_chars(digits.begin(), digits.end(), amount, kAmountBase).ptr);
    }
    packed += ',';
  }
  packed.erase(packed.find_last_not_of(',') + 1);
  return packed;
}

// Takes the first amount off.
Result<Money> take_amount(std::string_view& packed) {
  const std::string_view digits = packed.substr(0, packed.find(','));
  packed.remove_prefix(std::min(digits.size() + 1, packed.size()));
  Money amount = 0;
  if (digits.empty()) return amount;
  const auto [stop, problem] = std::from_chars(digits.begin(), digits.end(), amount, kAmountBase);
  if (problem == std::errc{} && stop == digits.end() && amount >= -kMostMoney &&
      amount <= kMostMoney) {
    return amount;
  }
  return fail({.cause = quote(digits) + " is no amount of money"});
}

Result<Pages> select_pages(Sqlite& database, const char* sql,
                           std::initializer_list<Sqlite::Argument> arguments) {
  Pages pages;
  TRY(database.run(sql, arguments, [&](const Sqlite::Row& row) -> Result<> {
    Page& page = pages[row.integer(0)];
    for (std::string_view rest = row.text(1); !rest.empty();) {
      page.push_back(TRY(take_amount(rest)));
    }
    return {};
  }));
  return pages;
}

Result<Pages> pages_of(Sqlite& database, std::int64_t serial) {
  return select_pages(database, "SELECT page, amounts FROM posted WHERE serial = ?", {serial});
}

Result<> put_pages(Sqlite& database, std::int64_t serial, const Pages& pages) {
  for (const auto& [number, page] : pages) {
    TRY(database.run(
        "INSERT INTO posted VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET amounts = ?3",
        {serial, number, pack(page)}));
  }
  return {};
}

// Returns whether every sum is within kMostMoney.
bool add_page(Page& sum, const Page& more) {
  sum.resize(std::max(sum.size(), more.size()));
  std::ranges::transform(more, sum, sum.begin(), std::plus());
  return std::ranges::all_of(sum, [](Money amount) { return std::abs(amount) <= kMostMoney; });
}

Result<> write_posting(Sqlite& database, const Posting& posting) {
  Pages pages;
  for (const auto& [id, amount] : posting.amounts) {
    Page& page = pages[static_cast<std::int64_t>(raw(id) / kAccountsPerPage)];
    const std::size_t slot = raw(id) % kAccountsPerPage;
    page.resize(std::max(page.size(), slot + 1));
    page[slot] += amount;
  }
  const std::int64_t serial = TRY(database.read_integer("SELECT max(serial) FROM postings")) + 1;
  TRY(database.run(
      "INSERT INTO postings VALUES (?, ?, ?, ?)",
      {serial, posting.at.time_since_epoch().count(), name_of(posting.kind), posting.author}));
  TRY(put_pages(database, serial, pages));
  for (const auto& [number, page] : pages) {
    Pages balances =
        TRY(select_pages(database, "SELECT page, amounts FROM balances WHERE page = ?", {number}));
    add_page(balances[number], page);
    TRY(database.run("INSERT INTO balances VALUES (?1, ?2) ON CONFLICT DO UPDATE SET amounts = ?2",
                     {number, pack(balances[number])}));
  }
  return {};
}

Result<std::optional<PostingHead>> select_head(Sqlite& database, const char* sql) {
  std::optional<PostingHead> head;
  TRY(database.run(sql, {}, [&](const Sqlite::Row& row) -> Result<> {
    head = {.serial = row.integer(0), .at = Time(Duration(row.integer(1)))};
    return {};
  }));
  return head;
}

// The charge takes in the sum of those before it on its day. The sum thus stands where the last of
// them stood, after any credit that paid for it. Returns how many pages that took.
Result<std::size_t> sum_up(Sqlite& database, const PostingHead& charge) {
  const std::optional<PostingHead> earlier =
      TRY(select_head(database,
                      "SELECT serial, at_ms FROM postings WHERE kind = 'day_of_charges' "
                      "ORDER BY serial DESC LIMIT 1"));
  TRY(database.run("UPDATE postings SET kind = 'day_of_charges' WHERE serial = ?",
                   {charge.serial}));
  using std::chrono::days;
  if (!earlier || floor<days>(earlier->at) != floor<days>(charge.at)) return 1;
  Pages sum = TRY(pages_of(database, earlier->serial));
  for (const auto& [number, page] : TRY(pages_of(database, charge.serial))) {
    if (!add_page(sum[number], page)) return sum.size();  // The day gets a second sum.
  }
  TRY(database.run("DELETE FROM posted WHERE serial = ?", {earlier->serial}));
  TRY(database.run("DELETE FROM postings WHERE serial = ?", {earlier->serial}));
  TRY(put_pages(database, charge.serial, sum));
  return std::max<std::size_t>(sum.size(), 1);
}

Result<> sum_old_charges(Sqlite& database, Time before) {
  for (std::size_t pages = 0; pages < kPagesSummedAtOnce;) {
    const std::optional<PostingHead> oldest = TRY(select_head(
        database,
        "SELECT serial, at_ms FROM postings WHERE kind = 'charge' ORDER BY serial LIMIT 1"));
    if (!oldest || oldest->at >= before) break;
    pages += TRY(sum_up(database, *oldest));
  }
  return {};
}

std::optional<Money> rate_from(std::int64_t stored) {
  return stored == kNoRate ? std::nullopt : std::optional(stored);
}

}  // namespace

Result<MarketRecord> load_market(Sqlite& database) {
  MarketRecord record;
  TRY(database.run(
      "SELECT number, queue, ifnull(rate, ?1), ifnull(file_rate, ?1) FROM accounts ORDER BY number",
      {kNoRate}, [&](const Sqlite::Row& row) -> Result<> {
        if (row.integer(0) != std::ssize(record.accounts)) {
          return fail({.cause = compose("account {} is missing", record.accounts.size())});
        }
        record.accounts.push_back({.queue = std::string(row.text(1)),
                                   .rate = rate_from(row.integer(2)),
                                   .file_rate = rate_from(row.integer(3))});
        return {};
      }));
  Pages pages = TRY(select_pages(database, "SELECT page, amounts FROM balances", {}));
  for (std::int64_t number = 0; record.balances.size() < record.accounts.size(); ++number) {
    pages[number].resize(kAccountsPerPage);
    record.balances.insert(record.balances.end(), pages[number].begin(), pages[number].end());
  }
  record.balances.resize(record.accounts.size());
  const auto began =
      TRY(database.find_integer("SELECT value FROM market WHERE name = 'allowance_at_ms'"));
  if (began) record.allowance_at = Time(Duration(*began));
  return record;
}

Result<> write_market(Sqlite& database, const MarketWrites& writes) {
  for (const auto& [id, terms] : writes.accounts) {
    TRY(database.run(
        "INSERT INTO accounts VALUES (?1, ?2, nullif(?3, ?5), nullif(?4, ?5)) "
        "ON CONFLICT DO UPDATE SET rate = excluded.rate, file_rate = excluded.file_rate",
        {std::int64_t{raw(id)}, terms.queue, terms.rate.value_or(kNoRate),
         terms.file_rate.value_or(kNoRate), kNoRate}));
  }
  for (const Posting& posting : writes.postings) TRY(write_posting(database, posting));
  if (writes.allowance_at) {
    TRY(database.run("DELETE FROM market WHERE name = 'allowance_at_ms'"));
    if (const std::optional<Time> began = *writes.allowance_at) {
      TRY(database.run("INSERT INTO market VALUES ('allowance_at_ms', ?)",
                       {began->time_since_epoch().count()}));
    }
  }
  if (writes.sum_before) TRY(sum_old_charges(database, *writes.sum_before));
  return {};
}

Result<std::vector<LedgerEntry>> read_ledger(Sqlite& database, AccountId account) {
  std::vector<LedgerEntry> entries;
  Money balance = 0;
  const auto read_entry = [&](const Sqlite::Row& row) -> Result<> {
    std::string_view rest = row.text(3);
    for (std::size_t ahead = raw(account) % kAccountsPerPage; ahead > 0 && !rest.empty();
         rest.remove_prefix(1)) {
      if (rest.front() == ',') --ahead;
    }
    const Money amount = TRY(take_amount(rest));
    if (amount == 0) return {};
    const std::optional<PostingKind> kind = from_name<PostingKind>(row.text(1));
    if (!kind) return fail({.cause = quote(row.text(1)) + " is no kind of posting"});
    balance += amount;
    entries.push_back({.at = Time(Duration(row.integer(0))),
                       .kind = *kind,
                       .author = std::string(row.text(2)),
                       .amount = amount,
                       .balance = balance});
    return {};
  };
  TRY(
      database.run("SELECT p.at_ms, p.kind, p.author, a.amounts FROM postings p "
                   "CROSS JOIN posted a ON a.serial = p.serial AND a.page = ? ORDER BY p.serial",
                   {static_cast<std::int64_t>(raw(account) / kAccountsPerPage)}, read_entry));
  return entries;
}

}  // namespace heddle
