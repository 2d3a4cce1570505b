#include "sched/quotas.h"

#include <algorithm>
#include <cmath>

namespace heddle {
namespace {

// Rounds down, but not for the error in a product such as 0.29 x 100.
std::int64_t whole_units(double amount) {
  return static_cast<std::int64_t>(std::min(amount + 1e-6, static_cast<double>(kUnlimited)));
}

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

void resolve_limits(Books& books, Kind kind) {
  for (std::size_t id = 0; id < books.queues.size(); ++id) {
    const QueueSpec& spec = books.cluster.queues[id];
    QueueAccount& queue = books.queues[id];
    const std::int64_t above =
        id == 0 ? books.nodes.total()[kind] : books.queue(spec.parent).ceiling[kind];
    queue.limit[kind] = resolve(spec.max, books.names, kind, above).value_or(kUnlimited);
    queue.ceiling[kind] = std::min(above, queue.limit[kind]);
    queue.user_limit[kind] =
        resolve(spec.user_max, books.names, kind, queue.ceiling[kind]).value_or(kUnlimited);
  }
}

void resolve_guarantees(Books& books, Kind kind) {
  const std::size_t count = books.queues.size();
  const auto parent_of = [&](std::size_t id) { return raw(books.cluster.queues[id].parent); };
  std::vector<std::optional<std::int64_t>> declared(count);
  for (std::size_t id = 1; id < count; ++id) {
    const std::int64_t whole =
        declared[parent_of(id)].value_or(books.queues[parent_of(id)].ceiling[kind]);
    declared[id] = resolve(books.cluster.queues[id].min, books.names, kind, whole);
  }

  std::vector<double> asked(count);
  std::vector<double> of_children(count);
  for (std::size_t id = count - 1; id > 0; --id) {
    asked[id] = declared[id] ? static_cast<double>(*declared[id]) : of_children[id];
    if (const std::int64_t limit = books.queues[id].limit[kind]; limit != kUnlimited) {
      asked[id] = std::min(asked[id], static_cast<double>(limit));
    }
    of_children[parent_of(id)] += asked[id];
  }

  std::vector<double> granted(count, static_cast<double>(books.queues[0].ceiling[kind]));
  for (std::size_t id = 1; id < count; ++id) {
    const std::size_t parent = parent_of(id);
    granted[id] = of_children[parent] > granted[parent]
                      ? asked[id] * granted[parent] / of_children[parent]
                      : asked[id];
    books.queues[id].guarantee[kind] = whole_units(granted[id]);
  }
}

}  // namespace

void resolve_quotas(Books& books) {
  for (Kind kind = 0; kind < books.names.count(); ++kind) {
    if (kind == kSlotKind) continue;
    const std::int64_t total = books.nodes.total()[kind];
    books.part_per_unit[kind] = total > 0 ? 1 / static_cast<double>(total) : 0;
    resolve_limits(books, kind);
    resolve_guarantees(books, kind);
  }
}

}  // namespace heddle
