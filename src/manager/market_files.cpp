#include "manager/market_files.h"

#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "codec/money_files.h"
#include "core/market/publication.h"
#include "os/child_run.h"
#include "os/guarded_files.h"
#include "os/log.h"

namespace heddle {
namespace {

constexpr Duration kExportCommandLimit = std::chrono::minutes(1);
constexpr const char* kExportCommandKey = "export_command";
constexpr const char* kLeftOutKey = "budget_file";

using Listed = std::map<std::string, Opening>;

// `folder` is the administrator's part of the path, and `rest` a user's.
Result<std::optional<Money>> read_spend_file(const std::string& folder, const std::string& rest) {
  const std::optional<std::string> text = TRY(read_users_file(folder, rest, kMostSpendFileBytes));
  if (!text) return std::nullopt;
  Result<Money> rate = parse_spend_file(*text);
  if (rate) return *rate;
  rate.error().place = printable(folder + rest);
  return fail(rate.error());
}

Result<Listed> read_budget_file(const std::string& path, const std::string& market) {
  const std::optional<std::string> text = TRY(read_plain_file(path, kMostBudgetFileBytes));
  if (text) return TRY(BudgetFile::parse(*text, path, market)).queues();
  return fail({.place = printable(path),
               .cause = "the budget file is missing",
               .remedy = "write it, with lines of <queue> <budget>"});
}

std::optional<Error> find_left_out(const Market& market, const Listed& listed) {
  for (const AccountId id : market.members()) {
    const std::string& queue = market.terms_of(id).queue;
    if (listed.contains(queue)) continue;
    return Error{
        .place = printable(market.spec()->files.budgets),
        .cause = compose("queue {} is not listed, so its last budget stands", quote(queue)),
        .remedy = "add a line for it"};
  }
  return std::nullopt;
}

// A file that cannot be understood is left alone, since it may hold other queues' lines.
Result<bool> write_budget_file(const std::string& path, const MarketView& market) {
  const std::optional<std::string> text = TRY(read_plain_file(path, kMostBudgetFileBytes));
  const BudgetFile file = TRY(BudgetFile::parse(text.value_or(""), path, market.queue));
  std::vector<BudgetFile::Account> accounts;
  accounts.reserve(market.accounts.size());
  for (const AccountView& account : market.accounts) {
    accounts.push_back({.queue = account.queue, .budget = account.balance, .rate = account.rate});
  }
  TRY(publish_file(path, file.updated(accounts)));
  return false;  // It is no export.
}

std::string shares_line(const MarketView& market) { return shares_string(market) + "\n"; }

template <class T>
std::optional<Error> problem_in(const Result<T>& result) {
  return result ? std::nullopt : std::optional(result.error());
}

std::optional<Error> failure_of_export(const Result<ChildResult>& ran) {
  if (ran && ran->status == 0) return std::nullopt;
  return Error{
      .place = kExportCommandKey,
      .cause = ran ? compose("it exited with status {}", ran->status) : describe(ran.error()),
      .remedy = "see the daemon's log; it runs again after the next tick"};
}

}  // namespace

bool MarketFileKeeper::read(const Market& market, std::function<void()> all_in) {
  const MarketSpec& spec = *market.spec();
  if (spec.follows_budget_file()) {
    start_read(
        {.file = spec.files.budgets},
        [path = spec.files.budgets, queue = market.path()] {
          return read_budget_file(path, queue);
        },
        [this](const Listed& listed) { listed_ = listed; });
  }
  if (const std::string& pattern = spec.files.spend; !pattern.empty()) {
    const std::string folder =
        pattern.substr(0, pattern.rfind('/', pattern.find(kQueuePlaceholder)) + 1);
    for (const AccountId id : market.members()) {
      const std::string& queue = market.terms_of(id).queue;
      const std::string rest = boost::algorithm::replace_all_copy(
          pattern.substr(folder.size()), kQueuePlaceholder, own_name(queue));
      start_read(
          {.queue = queue, .file = folder + rest}, [=] { return read_spend_file(folder, rest); },
          [this, queue](std::optional<Money> rate) { spend_rates_[queue] = rate; });
    }
  }
  if (awaited_.empty()) return false;
  all_in_ = std::move(all_in);
  return true;
}

// One that still hangs from an earlier tick is neither started again nor waited for.
template <class Read, class Keep>
void MarketFileKeeper::start_read(const Subject& subject, const Read& read, const Keep& keep) {
  const bool started = reads_.start(subject.file, [=, this]() -> BlockingPool::Report {
    return [this, subject, keep, found = read()] {
      note(subject, problem_in(found));
      if (found) keep(*found);
      if (awaited_.erase(subject) > 0 && awaited_.empty()) std::exchange(all_in_, {})();
    };
  });
  if (started) awaited_.insert(subject);
}

FileFigures MarketFileKeeper::take(const Market& market) {
  for (const Subject& subject : std::exchange(awaited_, {})) {
    note(subject, Error{.place = printable(subject.file),
                        .cause = "reading the file takes too long",
                        .remedy = "check its file system"});
  }
  const MarketSpec& spec = *market.spec();
  FileFigures figures{.rates = std::exchange(spend_rates_, {})};
  const std::optional<Listed> listed = std::exchange(listed_, std::nullopt);
  if (!spec.follows_budget_file()) return figures;
  if (listed) note({.file = kLeftOutKey}, find_left_out(market, *listed));
  // The budget file's rate counts where there is no spend file.
  for (const AccountId id : market.members()) {
    const std::string& queue = market.terms_of(id).queue;
    const auto spent = figures.rates.find(queue);
    const bool lacks_spend_file =
        spec.files.spend.empty() || (spent != figures.rates.end() && !spent->second);
    if (!listed || !listed->contains(queue)) {
      if (lacks_spend_file && !listed) figures.rates.erase(queue);
      continue;
    }
    figures.balances[queue] = listed->at(queue).budget.value();
    if (lacks_spend_file) figures.rates[queue] = listed->at(queue).rate;
  }
  return figures;
}

void MarketFileKeeper::write(const Market& market) {
  const MarketSpec& spec = *market.spec();
  const MarketFiles& files = spec.files;
  export_command_ = files.export_command;
  const bool writes_back = !files.budgets.empty() && !spec.follows_budget_file();
  if (!writes_back && (files.shares + files.fair + files.capacity).empty()) return;
  const auto view = std::make_shared<const MarketView>(market.view());
  if (writes_back) {
    start_write(files.budgets,
                [path = files.budgets, view] { return write_budget_file(path, *view); });
  }
  for (const auto& form :
       {std::pair(files.shares, &shares_line), std::pair(files.fair, &fair_scheduler_xml),
        std::pair(files.capacity, &capacity_scheduler_xml)}) {
    if (form.first.empty()) continue;
    start_write(form.first, [form, view] { return publish_file(form.first, form.second(*view)); });
  }
}

void MarketFileKeeper::start_write(const std::string& file, Writer writer) {
  const bool started = writes_.start(file, [=, this]() -> BlockingPool::Report {
    return [this, file, exported = writer()] {
      --writes_out_;
      note({.file = file}, problem_in(exported));
      owes_command_ = owes_command_ || exported.value_or(false);
      if (auto next = next_writes_.extract(file)) start_write(file, std::move(next.mapped()));
      if (writes_out_ == 0) run_export_command();
    };
  });
  if (started) {
    ++writes_out_;
  } else {
    next_writes_[file] = std::move(writer);
  }
}

// One runs at a time. After a failure it runs again at the next tick.
void MarketFileKeeper::run_export_command() {
  if (!owes_command_ || is_commanding_ || export_command_.empty()) return;
  owes_command_ = false;
  is_commanding_ = true;
  command_ = run_child(
      loop_, export_command_, kExportCommandLimit, [this](const Result<ChildResult>& ran) {
        is_commanding_ = false;
        const std::optional<Error> problem = failure_of_export(ran);
        // All may read warnings, and the output may not be for all.
        if (note({.file = kExportCommandKey}, problem) && ran) {
          log_info("its output: " + printable(ran->output));
        }
        if (problem) {
          owes_command_ = true;
        } else if (writes_out_ == 0) {
          command_ = loop_.after(Duration::zero(), [this] { run_export_command(); });
        }
      });
}

void MarketFileKeeper::wait(Duration longest) {
  reads_.wait(longest);
  writes_.wait(longest);
}

void MarketFileKeeper::forget() {
  warnings_.clear();
  spend_rates_.clear();
  listed_.reset();
  awaited_.clear();
}

bool MarketFileKeeper::note(const Subject& subject, const std::optional<Error>& problem) {
  if (!problem) {
    warnings_.erase(subject);
    return false;
  }
  std::string warning = describe(*problem);
  if (!subject.queue.empty()) {
    warning = compose("queue {} keeps its last good rate: {}", quote(subject.queue), warning);
  }
  if (std::exchange(warnings_[subject], warning) == warning) return false;
  log_warning(warning);
  return true;
}

std::vector<std::string> MarketFileKeeper::warnings_of(const std::string& queue) const {
  std::vector<std::string> found;
  for (auto each = warnings_.lower_bound({.queue = queue});
       each != warnings_.end() && each->first.queue == queue; ++each) {
    found.push_back(each->second);
  }
  return found;
}

}  // namespace heddle
