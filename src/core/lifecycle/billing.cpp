#include "core/lifecycle/billing.h"

#include <algorithm>

#include "base/text.h"
#include "core/lifecycle/access.h"
#include "core/lifecycle/rules/unenforced.h"

namespace heddle {
namespace {

// Only leaves take jobs, so a parent's own submit_acl says nothing unless a leaf inherits it.
bool may_submit_beneath(const ClusterSpec& cluster, const Ledger& ledger, const User& caller,
                        QueueId top) {
  for (std::uint32_t id = raw(top); id < cluster.queues.size(); ++id) {
    const QueueSpec& queue = cluster.queues[id];
    if (std::ranges::count(ledger.queues[id].lineage, top) == 0) continue;
    if (queue.is_leaf && may_submit(cluster, caller, QueueId{id})) return true;
    if (!queue.on_demand) continue;
    const std::optional<Acl>& acl =
        (queue.child_template ? *queue.child_template : queue).rules.submit_acl;
    if (!acl || is_named_in(*acl, caller)) return true;
  }
  return is_admin_of(cluster, caller, top);
}

}  // namespace

Result<> check_market(const Market& market) {
  if (market.spec() != nullptr) return {};
  return conflict("this cluster has no market",
                  "add a [market] table to the config, and a budget to each queue");
}

Result<AccountId> find_member(const Market& market, std::string_view queue) {
  TRY(check_market(market));
  const AccountId id = TRY(market.find(queue));
  if (market.queue_of(id)) return id;
  return conflict(compose("queue {} has left the market", quote(queue)),
                  "its balance is kept; put the queue back in the config to use it");
}

Result<AccountId> Billing::find_own_account(const User& caller, std::string_view queue) const {
  if (market_.record().accounts.empty()) TRY(check_market(market_));
  const AccountId id = TRY(market_.find(queue));
  const std::optional<QueueId> member = market_.queue_of(id);
  if (member ? may_submit_beneath(cluster(), scheduler_.ledger(), caller, *member)
             : is_admin_of(cluster(), caller, kRootQueue)) {
    return id;
  }
  return forbidden(compose("{} may not submit to queue {}, and so has no say in its budget",
                           quote(caller.name), quote(market_.terms_of(id).queue)),
                   "ask one of its users, or an administrator");
}

Result<Warnings> Billing::set_rate(const User& caller, std::string_view queue,
                                   std::optional<Money> rate) {
  const AccountId id = TRY(find_member(market_, queue));
  TRY(find_own_account(caller, queue));
  market_.set_rate(id, rate);
  const Money balance = market_.record().balances[raw(id)];
  if (const std::optional<Money> in_file = market_.terms_of(id).file_rate) {
    return Warnings{compose("a file gives this queue the rate {}, which counts until it is removed",
                            format_money(*in_file))};
  }
  if (rate <= balance) return warn_of_unenforced_weights(scheduler_.ledger());
  return Warnings{
      compose("a queue bids no more than its balance, which is {}", format_money(balance))};
}

// A member's own admins may not: they would print their own money.
Result<> Billing::add_credit(const User& caller, std::string_view queue, Money amount) {
  const AccountId id = TRY(find_member(market_, queue));
  const MarketSpec& spec = *market_.spec();
  if (!is_admin_of(cluster(), caller, spec.queue)) {
    return forbidden(compose("only the administrators of queue {} may add credit",
                             quote(cluster().at(spec.queue).path)),
                     "ask one of them");
  }
  if (spec.follows_budget_file()) {
    return conflict(R"(with charge = "none", the budgets are read from a file at each tick)",
                    "change the budget in " + quote(spec.files.budgets));
  }
  return market_.credit(id, amount, caller.name);
}

Result<> Billing::set_balance(std::string_view queue, Money balance) {
  market_.set_balances({{market_.terms_of(TRY(find_member(market_, queue))).queue, balance}});
  return {};
}

void Billing::tick(Time now, const TickInputs& inputs) {
  if (market_.spec() == nullptr) return;
  if (inputs.cpu_time) {
    for (auto& [id, live] : jobs_) {
      const bool counts =
          market_.spec()->charge == ChargeMode::kUsed && market_.payer_of(live.queue);
      for (RunningAttempt& running : live.running_in_order()) {
        if (counts) {
          meter_cpu(live, running, inputs.cpu_time(running.id));
        } else {
          running.is_metered = false;
        }
      }
    }
  }
  market_.tick(now, inputs.files);
  reweigh();
}

void Billing::take_new_config() {
  market_.configure(cluster());
  reweigh();
}

// The first reading of an attempt that is older than the interval only says where counting starts,
// so what it used while the manager was down is free. A reading of 0 may be no reading at all.
void Billing::meter_cpu(const LiveJob& live, RunningAttempt& running, CpuTime reading) {
  const std::optional<AccountId> payer = market_.payer_of(live.queue);
  if (!payer) return;
  if (!running.is_metered) {
    running.metered_cpu = CpuTime::zero();
    running.is_metered = running.started >= market_.last_tick().value_or(kNoEnd);
  }
  if (reading <= running.metered_cpu) return;
  const CpuTime used = reading - std::exchange(running.metered_cpu, reading);
  const std::int64_t millicores = scheduler_.ledger().nodes.total()[kCoreKind];
  // Microseconds over millicores are milliseconds over cores.
  if (std::exchange(running.is_metered, true) && millicores > 0) {
    market_.add_cpu(*payer, static_cast<double>(used.count()) / static_cast<double>(millicores));
  }
}

void Billing::reweigh() {
  const std::vector<bool> changed = scheduler_.take_weights(market_);
  if (changed.empty()) return;
  const Ledger& ledger = scheduler_.ledger();
  const auto is_affected = [&](const Task& task) {
    const JobAccount& job = ledger.jobs[task.job];
    return job.job->cpu != CpuClass::kReserved && changed[raw(job.queue)];
  };
  for (std::uint32_t node = 0; node < ledger.tasks.size(); ++node) {
    if (std::ranges::any_of(ledger.tasks[node], is_affected)) {
      round_.reweigh.push_back(NodeId{node});
    }
  }
}

void Billing::close_round(Time now) {
  const Ledger& ledger = scheduler_.ledger();
  for (const QueueId stirred : scheduler_.take_stirred()) {
    const std::optional<AccountId> payer = market_.payer_of(stirred);
    if (!payer) continue;
    const QueueAccount& queue = ledger.queue(market_.queue_of(*payer).value());
    const bool runs = queue.used()[kSlotKind] > 0;
    market_.observe(now, *payer,
                    {.is_busy = runs || queue.pending() != Room{},
                     .runs = runs,
                     .held = ledger.dominant(queue.used()).second});
  }
  round_.writes.market = market_.take_writes(now);
}

}  // namespace heddle
