#include "manager/metrics/cluster_metrics.h"

#include <algorithm>
#include <limits>
#include <span>

#include "base/units.h"
#include "manager/metrics/counters.h"

namespace heddle {
namespace {

void add_amounts(Exposition& page, const Amounts& amounts, Exposition::Labels labels = {}) {
  labels.emplace_back("resource", "");
  for (const auto& [resource, amount] : amounts) {
    labels.back().second = resource;
    page.add(resource == kMemory ? amount * kMiB : amount, labels);
  }
}

// By QueueId: since when the longest-waiting of the pending jobs beneath the queue has waited.
std::vector<Time> oldest_waits(const ClusterView& view, Time now) {
  std::vector<Time> since(view.cluster().queues.size(), now);
  view.visit_jobs([&](const Job& /*job*/, const JobStatus& status, QueueId leaf) {
    if (status.state != State::kPending || !status.waiting_since) return;
    for (const QueueId above : view.ledger().queue(leaf).lineage) {
      since[raw(above)] = std::min(since[raw(above)], *status.waiting_since);
    }
  });
  return since;
}

// Those made on demand are named after users, and are part of their parent's figures.
std::vector<std::size_t> declared_queues(const Ledger& ledger) {
  std::vector<std::size_t> ids;
  for (std::size_t id = 0; id < ledger.queues.size(); ++id) {
    if (ledger.cluster.queues[id].origin == QueueOrigin::kDeclared) ids.push_back(id);
  }
  std::ranges::stable_sort(ids, {},
                           [&](std::size_t id) { return ledger.queues[id].lineage.size(); });
  return ids;
}

double seconds_left(const AccountView& account, const Market& market, Time now) {
  if (!account.ticks_left) return std::numeric_limits<double>::infinity();
  if (*account.ticks_left == 0) return 0;
  return std::max(to_seconds(market.next_tick().value_or(now) - now), 0.0) +
         (static_cast<double>(*account.ticks_left - 1) * to_seconds(market.spec()->interval));
}

}  // namespace

void write_cluster(Exposition& page, const ClusterView& view, const Census& census,
                   const MeasuredUse& use) {
  page.gauge("heddle_jobs", "Unfinished jobs, by state.");
  page.add(census.work.pending_jobs, {{"state", "pending"}});
  page.add(census.work.running_jobs, {{"state", "running"}});
  page.gauge("heddle_tasks", "Unfinished tasks, by state.");
  page.add(census.work.pending_tasks, {{"state", "pending"}});
  page.add(census.work.running_tasks, {{"state", "running"}});
  add_each(page.gauge("heddle_nodes", "Nodes, by state."), "state", census.nodes);

  const ResourceNames& names = view.ledger().names;
  add_amounts(page.gauge("heddle_capacity", "What the nodes have. Memory is in bytes."),
              names.to_amounts(census.capacity));
  add_amounts(page.gauge("heddle_allocated", "What running tasks hold. Only reserved cores count."),
              names.to_amounts(census.allocated));
  add_amounts(page.gauge("heddle_used", "What running tasks were measured to use."),
              {{std::string(kCores), use.cores}, {std::string(kMemory), use.memory_mib}});
}

void write_reasons(Exposition& page, const Reasons& reasons) {
  std::map<WaitKind, std::int64_t> jobs;
  for (const Reasons::Count& count : reasons.counts) jobs[count.kind] = count.jobs;
  add_each(page.gauge("heddle_waiting_jobs",
                      "Jobs with waiting tasks, by reason. From a sample if they are many."),
           "reason", jobs);
}

void write_queues(Exposition& page, const ClusterView& view, Time now) {
  const ClusterSpec& cluster = view.cluster();
  std::vector<std::size_t> ids = declared_queues(view.ledger());
  const std::size_t shown = std::min(ids.size(), kMostQueuesInMetrics);
  page.gauge("heddle_queues_omitted", "Declared queues that are too many to have metrics.")
      .add(ids.size() - shown);
  ids.resize(shown);
  const auto labels_of = [&](std::size_t id) {
    return Exposition::Labels{{"queue", cluster.queues[id].path}};
  };

  const std::vector<QueueView> views = view.queues();
  const auto write_amounts = [&](std::string_view name, std::string_view help,
                                 Amounts QueueView::* figure) {
    page.gauge(name, help);
    for (const std::size_t id : ids) add_amounts(page, views[id].*figure, labels_of(id));
  };
  write_amounts("heddle_queue_share", "What the queue is due now.", &QueueView::share);
  write_amounts("heddle_queue_allocated", "What the queue holds.", &QueueView::used);
  write_amounts("heddle_queue_demand", "What the queue holds and waits for.", &QueueView::demand);
  write_amounts("heddle_queue_guarantee", "The queue's min, where it has one.", &QueueView::min);
  write_amounts("heddle_queue_limit", "The queue's max, where it has one.", &QueueView::max);

  const std::vector<Headcount> counts = view.headcounts();
  const auto write_count = [&](std::string_view name, std::string_view help,
                               std::int64_t Headcount::* figure) {
    page.gauge(name, help);
    for (const std::size_t id : ids) page.add(counts[id].*figure, labels_of(id));
  };
  write_count("heddle_queue_running_jobs", "Jobs with a running task.", &Headcount::running_jobs);
  write_count("heddle_queue_pending_jobs", "Jobs with no running task.", &Headcount::pending_jobs);
  write_count("heddle_queue_pending_tasks", "Tasks that wait.", &Headcount::pending_tasks);

  const std::vector<Time> since = oldest_waits(view, now);
  page.gauge("heddle_queue_oldest_wait_seconds", "The longest wait so far of a pending job.");
  for (const std::size_t id : ids) page.add(to_seconds(now - since[id]), labels_of(id));
}

void write_market(Exposition& page, const Market& market, Time now) {
  if (market.spec() == nullptr) return;
  const MarketView view = market.view();
  page.gauge("heddle_market_price_credits", "The price of the whole cluster for an interval.")
      .add(to_credits(view.price));
  page.gauge("heddle_market_interval_seconds", "The time between two ticks.")
      .add(to_seconds(market.spec()->interval));

  const auto shown =
      std::span(view.accounts).first(std::min(view.accounts.size(), kMostQueuesInMetrics));
  const auto write = [&](std::string_view name, std::string_view help, const auto& figure) {
    page.gauge(name, help);
    for (const AccountView& account : shown) page.add(figure(account), {{"queue", account.queue}});
  };
  write("heddle_market_balance_credits", "The queue's balance.",
        [](const AccountView& account) { return to_credits(account.balance); });
  write("heddle_market_bid_credits", "The queue's effective rate, for an interval.",
        [](const AccountView& account) { return to_credits(account.bid); });
  write(
      "heddle_market_share_ratio", "The queue's published share.",
      [](const AccountView& account) { return static_cast<double>(account.share) / kWholeShare; });
  write("heddle_market_time_left_seconds",
        "Until the balance is gone, if each tick takes the whole bid.",
        [&](const AccountView& account) { return seconds_left(account, market, now); });
}

}  // namespace heddle
