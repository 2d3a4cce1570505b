// The part of Scheduler that explains.

#include <algorithm>
#include <cmath>

#include "model/units.h"
#include "sched/node_rules.h"
#include "sched/queue_limits.h"
#include "sched/scheduler.h"

namespace heddle {
namespace {

// The resources of which `keep` takes the amount.
Amounts to_amounts(const Books& books, const Room& room, bool (*keep)(std::int64_t)) {
  Amounts amounts;
  for (Kind kind = 0; kind < books.names.count(); ++kind) {
    if (kind == kSlotKind || !keep(room[kind])) continue;
    amounts[books.names.name(kind)] = static_cast<double>(room[kind]) / units_per_amount(kind);
  }
  return amounts;
}

bool is_any(std::int64_t /*amount*/) { return true; }
bool is_some(std::int64_t amount) { return amount > 0; }
bool is_limited(std::int64_t amount) { return amount != kUnlimited; }

Amounts share_amounts(const Books& books, const Parts& parts) {
  Amounts amounts = to_amounts(books, books.nodes.total(), is_any);
  for (auto& [name, amount] : amounts) {
    const double steps = name == kMemory ? 1 : 1000;
    amount = std::round(amount * parts[*books.names.find(name)] * steps) / steps;
  }
  return amounts;
}

WaitReason why_no_node_fits(const Books& books, const JobAccount& job, std::uint32_t group) {
  if (!books.nodes.any_open()) return NoNodes{};
  FitsNoNode reason{.needed = to_amounts(books, job.groups[group].need.shape, is_some),
                    .largest = to_amounts(books, books.nodes.largest(), is_any)};
  for (const auto& [name, amount] : job.job->spec.groups[group].resources) {
    reason.needed[name] = static_cast<double>(amount);
    reason.largest.emplace(name, 0);
  }
  return reason;
}

void count_lack(const Books& books, const Room& free, Kind kind, NoRoom& reason) {
  if (kind == kSlotKind) {
    ++reason.at_max_tasks;
    return;
  }
  NoRoom::Lack& lack = reason.lacks[books.names.name(kind)];
  ++lack.nodes;
  lack.most_free =
      std::max(lack.most_free, static_cast<double>(free[kind]) / units_per_amount(kind));
}

void count_objection(const Books& books, const JobAccount& job, NodeId node, Objection objection,
                     NoRoom& reason) {
  ++reason.objections[objection];
  if (objection != Objection::kCoresAllNamed) return;
  const auto named = job.worker_millicores.find(node);
  if (named != job.worker_millicores.end()) reason.named_cores += to_cores(named->second);
  reason.nameable_cores += to_cores(books.nodes[node].capacity[kCoreKind]);
}

std::optional<Duration> time_until(std::optional<Time> when, Time now) {
  return when ? std::optional(std::max(*when - now, Duration::zero())) : std::nullopt;
}

// Puts each node to the tests that placement does. Nothing if one passes them all.
std::optional<NoRoom> survey_nodes(const Books& books, const Timeline& timeline,
                                   const JobAccount& job, std::uint32_t group, Time now) {
  const Need& need = job.groups[group].need;
  NoRoom reason{.needed = to_amounts(books, need.shape, is_some)};
  for (std::uint32_t id = 0; id < books.nodes.size(); ++id) {
    const NodeId node{id};
    if (!books.nodes[node].open) continue;
    if (const auto objection = find_objection(books, job, group, node)) {
      count_objection(books, job, node, *objection, reason);
      continue;
    }
    reason.hold_lifted = reason.hold_lifted || timeline.is_lifted(node);
    if (const auto kind = need.shape.lack_in(books.nodes[node].free)) {
      count_lack(books, books.nodes[node].free, *kind, reason);
      continue;
    }
    const Hold* const hold = timeline.find_delayed(node, need.shape, job.end_of_task_started(now));
    if (hold == nullptr || need.passes_holds) return std::nullopt;
    const std::optional<Duration> starts_in = time_until(hold->start, now);
    if (reason.held.nodes++ == 0 || starts_in > reason.held.starts_in) {
      reason.held.job = hold->owner;
      reason.held.starts_in = starts_in;
    }
  }
  return reason;
}

}  // namespace

std::optional<WaitReason> Scheduler::check(const std::shared_ptr<const Job>& job, QueueId queue) {
  if (nodes_changed_) take_in_nodes();
  JobAccount account{.job = job, .queue = queue};
  books_.shape_requests(account);
  std::optional<WaitReason> misfit;
  for (std::uint32_t group = 0; group < account.groups.size(); ++group) {
    const Request& request = account.groups[group];
    if (const auto breach = find_lasting_breach(books_, queue, request.need.shape)) {
      // A limit that is a part of the cluster grows with the node that the job waits for.
      const QueueSpec& spec = books_.cluster.at(breach->queue);
      const Quota& quota = breach->limit == Breach::Of::kMax ? spec.max : spec.user_max;
      if (request.fits_a_node || quota.amounts.contains(books_.names.name(breach->kind))) {
        return to_reason(books_, *breach, job->owner.name, request.need.shape);
      }
    }
    if (!request.fits_a_node && !misfit) misfit = why_no_node_fits(books_, account, group);
  }
  return misfit;
}

std::optional<Error> Scheduler::check_move(JobId id, QueueId queue) const {
  const JobSlot* const slot = books_.slots.find(id);
  if (slot == nullptr) return std::nullopt;
  const JobAccount& job = books_.jobs[*slot];
  const std::optional<Breach> breach = find_move_breach(books_, job, queue);
  if (!breach) return std::nullopt;
  const WaitReason reason = to_reason(books_, *breach, job.job->owner.name, job.used);
  const auto* const over = std::get_if<OverLimit>(&reason);
  return Error{.code = ErrorCode::kConflict,
               .place = "queue",
               .cause = state_limit(reason) +
                        (over == nullptr ? ", and the job has started"
                                         : ", and the job's running tasks have " +
                                               format_amount(over->resource, over->needed)),
               .remedy = "move it once there is room, or have an administrator raise the limit"};
}

std::optional<WaitReason> Scheduler::why_waiting(JobId id, Time now) const {
  const JobSlot* const slot = books_.slots.find(id);
  if (slot == nullptr) return std::nullopt;
  const JobAccount& job = books_.jobs[*slot];
  std::optional<WaitReason> found;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    const Request& request = job.groups[group];
    if (request.waiting > 0 && !request.fits_a_node) return why_no_node_fits(books_, job, group);
    if (!request.shape_class) continue;
    std::optional<WaitReason> reason = why_request_waits(*slot, group, now);
    // A group that waits behind another of the same job has that group's reason.
    const auto* const room = reason ? std::get_if<NoRoom>(&*reason) : nullptr;
    if (!found || (room != nullptr && room->own_hold && room->held.job != id))
      found = std::move(reason);
  }
  return found;
}

std::optional<WaitReason> Scheduler::why_request_waits(JobSlot slot, std::uint32_t group,
                                                       Time now) const {
  const JobAccount& job = books_.jobs[slot];
  const Need& need = job.groups[group].need;
  if (const auto breach =
          find_breach(books_, timeline_.holds(), job, need, job.end_of_task_started(now))) {
    return to_reason(books_, *breach, job.job->owner.name, need.shape);
  }
  if (auto held = shared_cores_.check(books_, job.queue, need.shape[kCoreKind])) return *held;
  const std::optional<JobId> first = order_.first_in(job.queue);
  const std::optional<JobId> ahead = first == job.job->id ? std::nullopt : first;
  if (ahead && !books_.cluster.at(job.queue).rules.backfill) return Behind{*ahead};

  std::optional<NoRoom> reason = survey_nodes(books_, timeline_, job, group, now);
  if (!reason) return std::nullopt;
  reason->ahead = ahead;
  for (const Hold& hold : timeline_.holds()) {
    if (hold.owner != job.job->id || hold.group != group) continue;
    reason->own_hold = {.node = books_.nodes[hold.node].spec.name,
                        .starts_in = time_until(hold.start, now)};
  }
  return *std::move(reason);
}

const Shares& Scheduler::shares() const {
  if (!shares_) shares_ = compute_shares(books_);
  return *shares_;
}

std::vector<QueueView> Scheduler::queues() const {
  std::vector<QueueView> views;
  for (const QueueAccount& queue : books_.queues) {
    Room limit = Room::each(kUnlimited);
    for (const QueueId above : queue.lineage) limit.lower_to(books_.queue(above).limit);
    views.push_back({.share = share_amounts(books_, shares().queues[views.size()]),
                     .used = to_amounts(books_, queue.used, is_any),
                     .demand = to_amounts(books_, queue.used + queue.pending, is_any),
                     .min = to_amounts(books_, queue.guarantee, is_some),
                     .max = to_amounts(books_, limit, is_limited),
                     .running_jobs = queue.running_jobs,
                     .pending_jobs = queue.jobs - queue.running_jobs});
  }
  return views;
}

std::optional<JobShare> Scheduler::share_of(JobId id) const {
  const JobSlot* const slot = books_.slots.find(id);
  if (slot == nullptr) return std::nullopt;
  const JobAccount& job = books_.jobs[*slot];
  return JobShare{.share = share_amounts(books_, shares().jobs[*slot]),
                  .used = to_amounts(books_, job.used, is_any),
                  .aged_priority = job.aged_priority};
}

Resources Scheduler::headroom(JobId id) const {
  const JobAccount& job = books_.jobs[books_.slots.at(id)];
  Room room = books_.nodes.total() - books_.queue(kRootQueue).used;
  for (const QueueId above : books_.queue(job.queue).lineage) {
    const QueueAccount& queue = books_.queue(above);
    room.lower_to(queue.limit - queue.used);
    const auto user = queue.users.find(job.job->owner.name);
    if (user != queue.users.end()) room.lower_to(queue.user_limit - user->second.used);
  }
  if (job.job->cpu != CpuClass::kReserved) {
    room[kCoreKind] = books_.nodes.total()[kCoreKind];
    for (const auto& [node, named] : job.worker_millicores) room[kCoreKind] -= named;
  }
  room.raise_to({});
  return {.millicores = room[kCoreKind], .memory_mib = room[kMemoryKind]};
}

}  // namespace heddle
