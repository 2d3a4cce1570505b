#include "cli/history_reader.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/units.h"
#include "codec/history_records.h"

namespace heddle {
namespace {

// Each costs the daemon a pass over a day of ticks.
constexpr std::size_t kMostLedgersRead = 20;

template <class T>
Result<T> get_record(Client& client, const std::string& path) {
  return record::read<T>(write_json(TRY(client.get(path))));
}

Result<std::vector<HistoryJob>> fetch_history_jobs(Client& client, const HistoryFrame& frame,
                                                   std::int64_t most_records) {
  std::vector<HistoryJob> jobs;
  std::int64_t records = 0;
  for (std::optional<std::string> cursor = ""; cursor;) {
    HistoryPage page =
        TRY(get_record<HistoryPage>(client, compose("/history/jobs?from_ms={}&to_ms={}&cursor={}",
                                                    frame.from.time_since_epoch().count(),
                                                    frame.to.time_since_epoch().count(), *cursor)));
    for (HistoryJob& job : page.jobs) {
      records += std::ssize(job.attempts);
      if (jobs.empty() || jobs.back().id != job.id) {
        ++records;
        jobs.push_back(std::move(job));
      } else {
        std::ranges::copy(job.attempts, std::back_inserter(jobs.back().attempts));
      }
    }
    if (records > most_records) {
      return too_large(
          compose("that span has more than the limit of {} jobs and attempts", most_records),
          "choose a shorter one");
    }
    cursor = std::move(page.next);
  }
  return jobs;
}

// Takes back what the replay will do again. Credit that was added meanwhile is there from the
// start.
Result<> rewind_balance(Client& client, HistoryAccount& account, Time from, Time to) {
  const Json ledger = TRY(client.get("/budget/ledger?queue=" + account.queue));
  MoneySum balance = account.balance;
  for (const Json& entry : ledger.at("entries")) {
    const auto kind = from_name<PostingKind>(entry.at("kind").get<std::string>());
    const double at = entry.at("at");
    if (at < to_seconds(from.time_since_epoch()) || at > to_seconds(to.time_since_epoch())) {
      continue;
    }
    if (kind == PostingKind::kCharge || kind == PostingKind::kDayOfCharges ||
        kind == PostingKind::kAllowance) {
      balance -= entry.at("amount_millionths").get<Money>();
    }
  }
  account.balance = static_cast<Money>(std::clamp<MoneySum>(balance, 0, kMostMoney));
  return {};
}

// Of the accounts that paid for the most jobs.
Result<> rewind_balances(Client& client, ClusterHistory& past) {
  std::map<std::string_view, std::int64_t> jobs_beneath;
  for (const HistoryJob& job : past.jobs) {
    const std::string_view path = job.spec.queue;
    for (std::size_t end = path.size(); end != std::string_view::npos;
         end = path.rfind('.', end - 1)) {
      ++jobs_beneath[path.substr(0, end)];
    }
  }
  std::vector<std::pair<std::int64_t, HistoryAccount*>> accounts;
  for (HistoryAccount& account : past.frame.accounts) {
    const auto jobs = jobs_beneath.find(account.queue);
    accounts.emplace_back(jobs == jobs_beneath.end() ? 0 : jobs->second, &account);
  }
  std::ranges::stable_sort(accounts, std::greater(), [](const auto& each) { return each.first; });
  accounts.resize(std::min(accounts.size(), kMostLedgersRead));
  const Time start = sim::start_of(past);
  for (const auto& [jobs, account] : accounts) {
    TRY(rewind_balance(client, *account, start, past.frame.to));
  }
  return {};
}

}  // namespace

Result<ReplayInput> fetch_history(Client& client, Duration span, std::int64_t most_records) {
  ClusterHistory past{
      .frame = TRY(get_record<HistoryFrame>(client, "/history?since=" + format_duration(span)))};
  const std::string toml = TRY(client.get("/config")).at("toml");
  sim::Settings in_force =
      TRY(sim::Settings::load(TRY(parse_toml(toml, "the config in force", kMaxConfigBytes))));
  past.jobs = TRY(fetch_history_jobs(client, past.frame, most_records));
  TRY(rewind_balances(client, past));
  sim::HistoryReplay replay(std::move(past), in_force.cluster());
  return ReplayInput{.in_force = std::move(in_force), .replay = std::move(replay)};
}

}  // namespace heddle
