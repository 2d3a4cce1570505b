#include "core/sched/ledger/quotas.h"

#include <algorithm>
#include <ranges>

namespace heddle {
namespace {

std::optional<std::int64_t> resolve(const Quota& quota, const ResourceNames& names, Kind kind,
                                    std::int64_t whole) {
  const std::string& name = names.name(kind);
  if (const auto amount = quota.amounts.find(name); amount != quota.amounts.end()) {
    return whole_units(amount->second * units_per_amount(kind));
  }
  const auto named = quota.fractions.find(name);
  const std::optional<double> fraction =
      named == quota.fractions.end() ? quota.fraction_of_each : named->second;
  if (!fraction) return std::nullopt;
  return whole_units(*fraction * static_cast<double>(whole));
}

// What the open nodes with a label have. Each sum is made when it is first asked for.
class LabelTotals {
 public:
  explicit LabelTotals(const NodeIndex& nodes) : nodes_(nodes) {}

  const Room& of(const LabelAccount& account) {
    const auto [total, is_new] = totals_.try_emplace(account.label);
    for (std::uint32_t id = 0; is_new && id < nodes_.size(); ++id) {
      const NodeIndex::Node& node = nodes_[NodeId{id}];
      if (node.open && account.is_among(node.spec.labels)) total->second += node.capacity;
    }
    return total->second;
  }

 private:
  const NodeIndex& nodes_;
  std::map<std::string, Room> totals_;
};

void resolve_label_limit(const Ledger& ledger, QueueId id, LabelAccount& account,
                         const Room& total) {
  Room above = total;
  for (const QueueId queue : ledger.queue(id).lineage | std::views::drop(1)) {
    for (const LabelAccount& other : ledger.queue(queue).labels) {
      if (other.label == account.label) above.lower_to(other.ceiling);
    }
  }
  const Quota& quota = ledger.cluster.at(id).label_max.at(account.label);
  for (Kind kind = 0; kind < ledger.names.count(); ++kind) {
    if (kind == kSlotKind) continue;
    const std::int64_t most = resolve(quota, ledger.names, kind, above[kind]).value_or(kUnlimited);
    account.limit[kind] = most < total[kind] ? most : kUnlimited;
    account.ceiling[kind] = std::min(above[kind], most);
  }
}

void resolve_limits_in(Ledger& ledger, QueueId id, Partition partition) {
  const QueueSpec& spec = ledger.cluster.at(id);
  PartitionAccount& own = ledger.queue(id).in(partition);
  const Room& above = id == kRootQueue ? ledger.partition_sizes[partition]
                                       : ledger.queue(spec.parent).in(partition).ceiling;
  for (const LabelAccount& account : ledger.queue(id).labels) {
    if (account.label == ledger.label_of(partition)) own.limit = account.limit;
  }
  for (Kind kind = 0; kind < ledger.names.count(); ++kind) {
    if (kind == kSlotKind) continue;
    if (partition == kDefaultPartition) {
      own.limit[kind] = resolve(spec.max, ledger.names, kind, above[kind]).value_or(kUnlimited);
    }
    own.ceiling[kind] = std::min(above[kind], own.limit[kind]);
    own.user_limit[kind] =
        resolve(spec.user_max, ledger.names, kind, own.ceiling[kind]).value_or(kUnlimited);
  }
}

void resolve_limits(Ledger& ledger, QueueId id, LabelTotals& totals) {
  ++ledger.limit_changes;
  for (LabelAccount& account : ledger.queue(id).labels) {
    resolve_label_limit(ledger, id, account, totals.of(account));
  }
  for (Partition partition = 0; partition < ledger.count_partitions(); ++partition) {
    resolve_limits_in(ledger, id, partition);
  }
}

void sum_partitions(Ledger& ledger) {
  std::ranges::fill(ledger.partition_sizes, Room{});
  std::ranges::fill(ledger.partition_totals, Room{});
  ledger.exclusive_total = {};
  if (ledger.cluster.exclusive_labels.empty()) {
    ledger.partition_sizes = ledger.partition_totals = {ledger.nodes.total()};
    return;
  }
  for (const NodeId id : ledger.nodes.ids()) {
    const NodeIndex::Node& node = ledger.nodes[id];
    const Partition partition = ledger.partition_of(node.spec.labels);
    if (node.counts) ledger.partition_sizes[partition] += node.capacity;
    if (!node.open) continue;
    ledger.partition_totals[partition] += node.capacity;
    if (partition == kDefaultPartition && ledger.sites[raw(id)].is_exclusive) {
      ledger.exclusive_total += node.capacity;
    }
  }
}

void resolve_guarantees(Ledger& ledger, Partition partition, Kind kind) {
  const std::size_t count = ledger.queues.size();
  const auto account_of = [&](std::size_t id) -> PartitionAccount& {
    return ledger.queues[id].in(partition);
  };
  const auto ceiling_of = [&](std::size_t id) {
    return std::min(account_of(id).ceiling[kind], ledger.partition_totals[partition][kind]);
  };
  const auto parent_of = [&](std::size_t id) { return raw(ledger.cluster.queues[id].parent); };
  std::vector<std::optional<std::int64_t>> declared(count);
  for (std::size_t id = 1; id < count; ++id) {
    const std::int64_t whole = declared[parent_of(id)].value_or(ceiling_of(parent_of(id)));
    declared[id] =
        resolve(ledger.min_in(static_cast<QueueId>(id), partition), ledger.names, kind, whole);
  }

  std::vector<double> asked(count);
  std::vector<double> of_children(count);
  for (std::size_t id = count - 1; id > 0; --id) {
    asked[id] = declared[id] ? static_cast<double>(*declared[id]) : of_children[id];
    if (const std::int64_t limit = account_of(id).limit[kind]; limit != kUnlimited) {
      asked[id] = std::min(asked[id], static_cast<double>(limit));
    }
    of_children[parent_of(id)] += asked[id];
  }

  std::vector<double> granted(count, static_cast<double>(ceiling_of(0)));
  for (std::size_t id = 1; id < count; ++id) {
    const std::size_t parent = parent_of(id);
    granted[id] = of_children[parent] > granted[parent]
                      ? asked[id] * granted[parent] / of_children[parent]
                      : asked[id];
    account_of(id).guarantee[kind] = whole_units(granted[id]);
  }
}

void resolve_capacities(Ledger& ledger, Partition partition) {
  const std::vector<QueueSpec>& specs = ledger.cluster.queues;
  std::vector<double> weights(specs.size());
  for (std::size_t id = 1; id < specs.size(); ++id) {
    weights[raw(specs[id].parent)] += specs[id].weight;
  }
  ledger.queues[0].in(partition).capacity = ledger.queues[0].in(partition).ceiling;
  for (std::size_t id = 1; id < specs.size(); ++id) {
    const QueueSpec& spec = specs[id];
    PartitionAccount& queue = ledger.queues[id].in(partition);
    const double part = spec.weight > 0 ? spec.weight / weights[raw(spec.parent)] : 0;
    for (Kind kind = 0; kind < kKinds; ++kind) {
      const auto whole =
          static_cast<double>(ledger.queue(spec.parent).in(partition).capacity[kind]);
      queue.capacity[kind] =
          queue.guarantee[kind] > 0 ? queue.guarantee[kind] : whole_units(part * whole);
    }
    queue.capacity.lower_to(queue.ceiling);
  }
}

}  // namespace

void resolve_quotas(Ledger& ledger) {
  for (Kind kind = 0; kind < ledger.names.count(); ++kind) {
    if (kind == kSlotKind) continue;
    const std::int64_t total = ledger.nodes.total()[kind];
    ledger.part_per_unit[kind] = total > 0 ? 1 / static_cast<double>(total) : 0;
  }
  sum_partitions(ledger);
  LabelTotals totals(ledger.nodes);
  for (std::uint32_t id = 0; id < ledger.queues.size(); ++id) {
    resolve_limits(ledger, QueueId{id}, totals);
  }
  resolve_parts(ledger);
}

void resolve_new_queue(Ledger& ledger, QueueId id) {
  LabelTotals totals(ledger.nodes);
  resolve_limits(ledger, id, totals);
}

void resolve_parts(Ledger& ledger) {
  for (Partition partition = 0; partition < ledger.count_partitions(); ++partition) {
    for (Kind kind = 0; kind < ledger.names.count(); ++kind) {
      if (kind != kSlotKind) resolve_guarantees(ledger, partition, kind);
    }
    if (ledger.needs_capacities) resolve_capacities(ledger, partition);
  }
}

}  // namespace heddle
