#include "manager/stored_usage.h"

#include <algorithm>
#include <cmath>

#include "codec/record.h"

namespace heddle {

void describe_record(auto visit, record::Of<PastUse> auto& past) {
  VISIT_MEMBERS(past, used, due, use_rate, due_rate);
  visit("at_ms", past.at);
  visit("half_life_ms", past.half_life);
}

namespace {

// A record's entry is named by this, its queue's path, a '/' and its user's name in hex.
constexpr std::string_view kUseEntries = "use/";
// It sorts after the records, so it is written last and never vouches for rates that are outdated.
constexpr const char* kRatesEndEntry = "use_rates_end";

constexpr Duration kShortOutage = std::chrono::minutes(5);
constexpr double kRoughSeconds = 30;
constexpr double kRoundingError = 1e-9;
constexpr std::size_t kUseEntriesPerCommit = 1000;

struct UseEntry {
  std::string queue;
  std::string user;
  PastUse past;
};

void describe_record(auto visit, record::Of<UseEntry> auto& entry) {
  VISIT_MEMBERS(entry, queue, user, past);
}

std::string use_entry_name(const PastUseKey& key) {
  return compose("{}{}/{}", kUseEntries, key.first, to_hex(key.second));
}

// Whether `stored` gives the sums of `actual`, now and until the next comparison at the latest.
bool foretells(const PastUse& stored, const PastUse& actual, Time now, double slack_s) {
  if (stored.half_life != actual.half_life) return false;
  const double slack = slack_s * std::max(actual.use_rate, actual.due_rate);
  const auto agrees_at = [&](Time time) {
    const PastUse told = stored.as_of(time);
    const PastUse real = actual.as_of(time);
    return std::max(std::abs(told.used - real.used), std::abs(told.due - real.due)) <=
           slack + (kRoundingError * (1 + real.used + real.due));
  };
  return agrees_at(now) && agrees_at(now + StoredUsage::kRenewal);
}

}  // namespace

Result<> StoredUsage::load_into(Control& control, Time now) {
  for (const auto& [name, written] : TRY(store_.entries(kRatesEndEntry))) {
    rates_end_ = TRY(record::read<Time>(written));
  }
  for (const auto& [name, written] : TRY(store_.entries(kUseEntries))) {
    const UseEntry entry = TRY(record::read<UseEntry>(written));
    const PastUseKey key{entry.queue, entry.user};
    records_[key] = entry.past;
    control.recall_use(key, entry.past, std::min(now, rates_end_));
  }
  return {};
}

void StoredUsage::compare(const ClusterView& view, Time now, Precision precision) {
  const double slack_s = precision == Precision::kRough ? kRoughSeconds : 0;
  auto stored = records_.begin();
  const auto drop_stored = [&] {
    unwritten_[use_entry_name(stored->first)] = std::nullopt;
    stored = records_.erase(stored);
  };
  view.usage().visit([&](const PastUseKey& key, const PastUse& past) {
    if (past.is_blank()) return;
    while (stored != records_.end() && stored->first < key) drop_stored();
    const bool is_known = stored != records_.end() && stored->first == key;
    if (!is_known || !foretells(stored->second, past, now, slack_s)) {
      stored = records_.insert_or_assign(stored, key, past);
      unwritten_[use_entry_name(key)] =
          record::write(UseEntry{.queue = key.first, .user = key.second, .past = past});
    }
    ++stored;
  });
  while (stored != records_.end()) drop_stored();

  const Time end = view.is_in_use() ? now + (2 * kRenewal) + kShortOutage : now;
  const bool is_running_out = view.is_in_use() && end - rates_end_ >= kRenewal;
  if (unwritten_.empty() && !is_running_out) return;
  rates_end_ = end;
  unwritten_[kRatesEndEntry] = record::write(end);
}

Result<> StoredUsage::write_some() {
  if (unwritten_.empty()) return {};
  const auto end =
      std::next(unwritten_.begin(),
                static_cast<std::ptrdiff_t>(std::min(unwritten_.size(), kUseEntriesPerCommit)));
  TRY(store_.commit({.entries = {unwritten_.begin(), end}}));
  unwritten_.erase(unwritten_.begin(), end);
  return {};
}

Result<> StoredUsage::write_all() {
  while (!is_written()) TRY(write_some());
  return {};
}

}  // namespace heddle
