#include "sim/snapshot.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "codec/json_values.h"
#include "core/market/publication.h"

namespace heddle::sim {
namespace {

Json amounts_json(const Amounts& amounts) {
  Json object{{"cores", 0}, {"memory_mib", 0}};
  for (const auto& [name, amount] : amounts) {
    object[name == kMemory ? "memory_mib" : name] = plain_number(std::round(amount * 1000) / 1000);
  }
  return object;
}

auto namer_of(const History& history) {
  return [&history](JobId id) { return "job " + quote(history.of(id).name); };
}

// A job under notice may have nothing that waits yet.
Json why_json(const ClusterView& view, const History& history, JobId id, Time now) {
  if (const auto why = why_waiting(view, history, id, now)) return *why;
  const std::optional<Notice> notice = view.last_notice(id);
  if (!notice || notice->called_off) return nullptr;
  return compose("it has notice to give up room at {} for {}",
                 format_duration(notice->kill_at.time_since_epoch()),
                 describe_taker(*notice, namer_of(history)));
}

}  // namespace

std::optional<std::string> why_waiting(const ClusterView& view, const History& history, JobId id,
                                       Time now) {
  if (!view.is_unfinished(id)) return std::nullopt;
  const std::optional<WaitReason> reason = view.why_waiting(id, now);
  if (!reason) return std::nullopt;
  std::string why = explain(*reason, namer_of(history));
  if (const std::optional<Notice> notice = view.last_notice(id)) {
    why += "; it was preempted for " + describe_taker(*notice, namer_of(history));
  }
  return why;
}

Json take_snapshot(const ClusterView& view, const History& history, Time now) {
  Json queues = Json::object();
  const std::vector<QueueView> views = view.queues();
  for (std::size_t position = 0; position < views.size(); ++position) {
    if (view.cluster().queues[position].is_vacant()) continue;
    const QueueView& queue = views[position];
    const PastUse past = view.past_use_of(static_cast<QueueId>(position), now);
    queues[view.cluster().queues[position].path] = {{"share", amounts_json(queue.share)},
                                                    {"used", amounts_json(queue.used)},
                                                    {"demand", amounts_json(queue.demand)},
                                                    {"used_cluster_hours", plain_hours(past.used)},
                                                    {"due_cluster_hours", plain_hours(past.due)},
                                                    {"budget", nullptr},
                                                    {"rate", nullptr}};
  }
  Json shares;
  Json price;
  if (view.market().spec() != nullptr) {
    const MarketView market = view.market().view();
    shares = shares_string(market);
    price = plain_number(to_credits(market.price));
    for (const AccountView& account : market.accounts) {
      queues[account.queue].update({{"budget", plain_number(to_credits(account.balance))},
                                    {"rate", plain_number(to_credits(account.bid))}});
    }
  }
  Json jobs = Json::object();
  for (std::uint64_t number = 1; number <= history.jobs.size(); ++number) {
    const JobId id{number};
    const JobHistory& job = history.of(id);
    const JobShare share = view.share_of(id).value_or(JobShare{.aged_priority = job.priority});
    jobs[job.name] = {{"state", name_of(job.state)},
                      {"queue", job.queue},
                      {"priority", job.priority},
                      {"aged_priority", share.aged_priority},
                      {"share", amounts_json(share.share)},
                      {"used", amounts_json(share.used)},
                      {"why", why_json(view, history, id, now)}};
  }
  return {{"queues", std::move(queues)},
          {"jobs", std::move(jobs)},
          {"shares", std::move(shares)},
          {"price", std::move(price)}};
}

}  // namespace heddle::sim
