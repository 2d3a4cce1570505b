#include "core/sched/ledger/label_limits.h"

#include <algorithm>

namespace heddle {
namespace {

std::optional<Breach> check_label(QueueId queue, const LabelAccount& account, const Room& taken,
                                  const Room& room) {
  const Room left = account.limit - taken;
  const std::optional<Kind> kind = room.lack_in(left);
  if (!kind) return std::nullopt;
  return Breach{.limit = Breach::Of::kLabelMax,
                .queue = queue,
                .kind = *kind,
                .lack = room[*kind] - left[*kind],
                .label = &account,
                .needed = room[*kind]};
}

std::optional<Breach> check_label_with_holds(const Ledger& ledger, const std::vector<Hold>& holds,
                                             QueueId queue, const LabelAccount& account,
                                             const JobAccount& job, const Need& need, Time until) {
  Room taken = account.used;
  if (auto breach = check_label(queue, account, taken, need.shape)) return breach;
  for (const Hold& hold : holds) {
    if (!is_bound_by(ledger, hold, queue, job, need, until) ||
        !account.is_among(ledger.nodes[hold.node].spec.labels)) {
      continue;
    }
    taken += hold.room;
    if (auto breach = check_label(queue, account, taken, need.shape)) {
      breach->held_for = hold.owner;
      return breach;
    }
  }
  return std::nullopt;
}

// What must start together with a task of the group, on nodes with the label.
Room asked_at_once(const JobAccount& job, std::uint32_t group, const LabelAccount& account) {
  Room room;
  for (std::uint32_t each = 0; each < job.groups.size(); ++each) {
    const GroupSpec& wanted = job.job->spec.groups[each];
    if (!account.is_among(wanted.labels)) continue;
    if (job.gang_size > 0) {
      room += job.groups[each].need.shape * wanted.count;
    } else if (each == group || (each == 0 && job.job->is_worker(group))) {
      room += job.groups[each].need.shape;
    }
  }
  return room;
}

// The first breach that `check(queue, account)` finds, from the leaf up.
template <class Check>
std::optional<Breach> first_label_breach(const Ledger& ledger, QueueId leaf, const Check& check) {
  if (!ledger.queue(leaf).limits_labels) return std::nullopt;
  for (const QueueId queue : ledger.queue(leaf).lineage) {
    for (const LabelAccount& account : ledger.queue(queue).labels) {
      if (std::optional<Breach> breach = check(queue, account)) return breach;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Breach> find_label_breach(const Ledger& ledger, const std::vector<Hold>& holds,
                                        const JobAccount& job, const Need& need, Time until,
                                        const std::vector<std::string>& labels) {
  return first_label_breach(ledger, job.queue, [&](QueueId queue, const LabelAccount& account) {
    return account.is_among(labels)
               ? check_label_with_holds(ledger, holds, queue, account, job, need, until)
               : std::nullopt;
  });
}

std::optional<Breach> find_asked_label_breach(const Ledger& ledger, const std::vector<Hold>& holds,
                                              const JobAccount& job, std::uint32_t group,
                                              const Need& need, Time until) {
  if (job.gang_size == 0) {
    return find_label_breach(ledger, holds, job, need, until, job.job->spec.groups[group].labels);
  }
  return first_label_breach(ledger, job.queue, [&](QueueId queue, const LabelAccount& account) {
    Need whole = need;
    whole.shape = asked_at_once(job, group, account);
    return check_label_with_holds(ledger, holds, queue, account, job, whole, until);
  });
}

std::optional<Breach> find_lasting_label_breach(const Ledger& ledger, const JobAccount& job,
                                                std::uint32_t group) {
  return first_label_breach(ledger, job.queue, [&](QueueId queue, const LabelAccount& account) {
    return check_label(queue, account, {}, asked_at_once(job, group, account));
  });
}

std::optional<Breach> find_label_breach_of(const Ledger& ledger, const JobAccount& job,
                                           std::span<const Spot> spots, QueueId leaf,
                                           std::span<const QueueId> counted_in) {
  return first_label_breach(ledger, leaf, [&](QueueId queue, const LabelAccount& account) {
    Room room;
    for (const auto& [group, node] : spots) {
      if (account.is_among(ledger.nodes[node].spec.labels)) room += job.groups[group].need.shape;
    }
    return std::ranges::count(counted_in, queue) == 0
               ? check_label(queue, account, account.used, room)
               : std::nullopt;
  });
}

Room pending_with_label(const JobAccount& job, const std::string& label) {
  Room room;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    const Request& request = job.groups[group];
    if (request.is_listed && std::ranges::count(job.job->spec.groups[group].labels, label) > 0) {
      room += request.need.shape * request.waiting;
    }
  }
  return room;
}

}  // namespace heddle
