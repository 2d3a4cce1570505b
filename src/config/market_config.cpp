#include "config/market_config.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "codec/fields.h"
#include "codec/money_files.h"
#include "os/guarded_files.h"

namespace heddle {
namespace {

constexpr Duration kLeastInterval = std::chrono::milliseconds(10);

Result<QueueId> as_market_queue(const Json& value, const ClusterSpec& cluster) {
  std::string path = TRY(as_name(value));
  if (path.starts_with("root.")) path.erase(0, kRootPath.size() + 1);
  const auto found = std::ranges::find(cluster.queues, path, &QueueSpec::path);
  if (found != cluster.queues.end() && !found->is_leaf) {
    return static_cast<QueueId>(found - cluster.queues.begin());
  }
  return invalid(found == cluster.queues.end()
                     ? "there is no queue " + quote(path)
                     : compose("queue {} has no children to weigh", quote(path)),
                 R"(name the parent of the queues that bid, or "root")");
}

Result<std::string> as_file_path(const Json& value) {
  std::string path = TRY(as_bytes(value));
  if (!path.empty() && !path.ends_with('/')) return path;
  return invalid(quote(path) + " names no file", "write a file's path, or leave the key out");
}

Result<std::string> as_spend_pattern(const Json& value) {
  std::string path = TRY(as_file_path(value));
  if (path.find(kQueuePlaceholder) != std::string::npos) return path;
  return invalid(quote(path) + " is the same file for every queue",
                 R"(put %QUEUE% where the queue's name goes, as in "/home/%QUEUE%/.spending")");
}

Result<std::vector<std::string>> as_export_command(const Json& value) {
  if (value.is_string()) return std::vector<std::string>{"/bin/sh", "-c", TRY(as_bytes(value))};
  if (!value.is_array() || value.empty()) {
    return mismatch(value, "a command",
                    R"(write one such as ["yarn", "rmadmin", "-refreshQueues"])");
  }
  std::vector<std::string> words;
  for (const Json& word : value) words.push_back(TRY(as_bytes(word)));
  return words;
}

// Keys that make sense only with others.
Result<> check_market_keys(const Json& table, const MarketSpec& market) {
  for (const char* const key : {"allowance_every", "allowance_ceiling"}) {
    if (!table.contains(key) || table.contains("allowance")) continue;
    return fail({.place = key,
                 .cause = "there is no allowance",
                 .remedy = "add one, such as allowance = 100"});
  }
  if (market.allowance && market.follows_budget_file()) {
    return fail({.place = "allowance",
                 .cause = R"(with charge = "none", the budget file alone says what a queue has)",
                 .remedy = "have the system that writes that file add the allowance"});
  }
  const MarketFiles& files = market.files;
  if (!files.export_command.empty() && (files.shares + files.fair + files.capacity).empty()) {
    return fail({.place = "export_command",
                 .cause = "it runs after an export, and there is none",
                 .remedy = "set shares_file, fair_scheduler_file or capacity_scheduler_file"});
  }
  return {};
}

void close_if_open(QueueSpec& queue) {
  if (!queue.rules.submit_acl) queue.rules.submit_acl.emplace();
  if (!queue.child_template) return;
  QueueSpec child = *queue.child_template;
  close_if_open(child);
  queue.child_template = std::make_shared<const QueueSpec>(std::move(child));
}

}  // namespace

Result<MarketSpec> as_market(const Json& table, const ClusterSpec& cluster) {
  MarketSpec market;
  Allowance allowance;
  Fields fields(table);
  fields.read("queue", market.queue,
              [&](const Json& value) { return as_market_queue(value, cluster); });
  fields.read("interval", market.interval, as_duration(kLeastInterval));
  fields.read("charge", market.charge, as_choice<ChargeMode>);
  fields.read("allowance", allowance.amount, as_money);
  fields.read("allowance_every", allowance.every, as_duration(kLeastInterval));
  fields.read("allowance_ceiling", allowance.ceiling, as_money);
  fields.read("budget_file", market.files.budgets, as_file_path);
  fields.read("spend_file", market.files.spend, as_spend_pattern);
  fields.read("shares_file", market.files.shares, as_file_path);
  fields.read("fair_scheduler_file", market.files.fair, as_file_path);
  fields.read("capacity_scheduler_file", market.files.capacity, as_file_path);
  fields.read("export_command", market.files.export_command, as_export_command);
  TRY(fields.finish());
  if (allowance.amount > 0) market.allowance = allowance;
  TRY(check_market_keys(table, market));
  return market;
}

Result<> check_opening(const ClusterSpec& cluster, QueueId id) {
  const QueueSpec& queue = cluster.at(id);
  if (queue.on_demand && cluster.market && id == cluster.market->queue) {
    return fail({.place = "on_demand",
                 .cause = "its children bid in the market, so each needs an account and cannot be "
                          "made on demand",
                 .remedy = "move on_demand to one of its children, whose budget then pays"});
  }
  if (queue.opening == Opening{}) return {};
  const char* const key = queue.opening.budget ? "budget" : "rate";
  if (!cluster.market) {
    return fail({.place = key,
                 .cause = compose("there is no market for its {}", key),
                 .remedy = "add a [market] table, or give the queue a weight instead"});
  }
  if (id != kRootQueue && queue.parent == cluster.market->queue) return {};
  return fail({.place = key,
               .cause = compose("a {} is only for the children of the market's queue, {}", key,
                                quote(cluster.at(cluster.market->queue).path)),
               .remedy = "move it to one of those, or change queue under [market]"});
}

void close_market_queues(ClusterSpec& cluster) {
  if (!cluster.market) return;
  const QueueId top = cluster.market->queue;
  for (std::uint32_t position = 0; position < cluster.queues.size(); ++position) {
    const QueueId id{position};
    if (id != top && std::ranges::count(cluster.lineage(id), top) > 0) {
      close_if_open(cluster.queues[position]);
    }
  }
}

Result<> load_market_files(ClusterSpec& cluster, const std::string& config_path) {
  if (!cluster.market) return {};
  MarketFiles& files = cluster.market->files;
  std::error_code unknown;
  const std::filesystem::path config = std::filesystem::absolute(config_path, unknown);
  std::set<std::string> taken{config.lexically_normal()};
  for (std::string* const path :
       {&files.budgets, &files.spend, &files.shares, &files.fair, &files.capacity}) {
    if (path->empty()) continue;
    *path = config.parent_path() / *path;
    if (taken.insert(std::filesystem::path(*path).lexically_normal()).second) continue;
    return fail(
        {.place = printable(config_path),
         .cause = compose("the market would overwrite {}, which has another use", quote(*path)),
         .remedy = "give each file under [market] a path of its own"});
  }
  if (files.budgets.empty()) return {};
  const std::optional<std::string> text = TRY(read_plain_file(files.budgets, kMostBudgetFileBytes));
  cluster.market->listed = TRY(BudgetFile::parse(text.value_or(""), files.budgets,
                                                 cluster.at(cluster.market->queue).path))
                               .queues();
  return {};
}

std::vector<std::string> warn_of_market(const ClusterSpec& cluster) {
  if (!cluster.market) return {};
  const MarketSpec& market = *cluster.market;
  std::vector<std::string> warnings;
  std::map<std::string, Opening> strangers = market.listed;
  bool has_weights = false;
  bool has_money = market.allowance.has_value();
  for (const QueueSpec& queue : cluster.queues) {
    if (queue.parent != market.queue || queue.path == kRootPath) continue;
    strangers.erase(queue.path);
    has_money = has_money || market.opening_of(queue.path, queue.opening).budget > 0;
    if (queue.weight == 1 || std::exchange(has_weights, true)) continue;
    warnings.push_back(
        compose("queue {} has a weight, which the market replaces with its rate; remove it",
                quote(queue.path)));
  }
  if (!has_money) {
    warnings.emplace_back(
        "no queue of the market opens with a budget; set one, or use `heddle budget add`");
  }
  if (!strangers.empty()) {
    warnings.push_back(compose(
        "{} lists {}, which is no queue of the market; check the spelling, or add a [[queue]]",
        printable(market.files.budgets), quote(strangers.begin()->first)));
  }
  return warnings;
}

}  // namespace heddle
