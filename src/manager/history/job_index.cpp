#include "manager/history/job_index.h"

#include <algorithm>
#include <string_view>

#include "base/text.h"
#include "manager/history/name_pattern.h"

namespace heddle {
namespace {

using NameNumbers = std::map<std::string, std::uint32_t>;
using Marks = std::vector<std::uint8_t>;  // By the number of a name.

bool has_part(std::string_view whole, std::string_view part) {
  return find_part(whole, part) != std::string_view::npos;
}

std::uint32_t number_for(NameNumbers& numbers, const std::string& name) {
  return numbers.try_emplace(name, static_cast<std::uint32_t>(numbers.size())).first->second;
}

Marks mark_where(const NameNumbers& numbers, const auto& holds) {
  Marks marks(numbers.size());
  for (const auto& [name, number] : numbers) marks[number] = holds(name) ? 1 : 0;
  return marks;
}

Marks mark_queues_in_reach(const NameNumbers& queues, const JobQuery& reach) {
  Marks marks(queues.size(), reach.owner_uid ? 0 : 1);
  for (const std::string& path : reach.or_in_queues) {
    if (const auto queue = queues.find(path); queue != queues.end()) marks[queue->second] = 1;
  }
  for (const std::string& start : reach.or_beneath) {
    for (auto queue = queues.lower_bound(start);
         queue != queues.end() && queue->first.starts_with(start); ++queue) {
      marks[queue->second] = 1;
    }
  }
  return marks;
}

}  // namespace

void JobIndex::add(const Job& job, State state) {
  describe_in(rows_.emplace_back(Row{.id = job.id, .state = state}), job);
}

void JobIndex::describe_in(Row& row, const Job& job) {
  row.uid = job.owner.uid;
  row.user = number_for(users_, job.owner.name);
  row.queue = number_for(queues_, job.spec.queue);
  row.submitted = job.submitted;
  row.name = job.spec.name;
  const std::optional<MasterSpec>& master = job.spec.master;
  row.text = to_lower(master ? job.spec.name + '\0' + master->external_id : job.spec.name);
}

JobIndex::Row* JobIndex::find_row(JobId id) {
  const auto row = std::ranges::lower_bound(rows_, id, {}, &Row::id);
  return row == rows_.end() || row->id != id || row->is_gone ? nullptr : &*row;
}

void JobIndex::update(const Batch& batch) {
  for (const auto& [id, job] : batch.changed_jobs) {
    if (Row* const row = find_row(id)) describe_in(*row, *job);
  }
  for (const auto& [id, status] : batch.statuses) {
    if (Row* const row = find_row(id)) row->state = status.state;
  }
  for (const JobId id : batch.expired_jobs) {
    if (Row* const row = find_row(id); row != nullptr && is_over(row->state)) {
      row->is_gone = true;
      ++gone_;
    }
  }
  // Closing the gaps moves every row, so it waits until they are many.
  if (gone_ > rows_.size() / 8) {
    std::erase_if(rows_, [](const Row& row) { return row.is_gone; });
    gone_ = 0;
  }
}

JobMatches JobIndex::find(const JobFilter& filter) const {
  const std::string text = to_lower(filter.text);
  const JobId named{parse_number<std::uint64_t>(text).value_or(0)};
  const std::string beneath = filter.queue + ".";
  const Marks in_reach = mark_queues_in_reach(queues_, filter.reach);
  const Marks in_queue = mark_where(queues_, [&](const std::string& path) {
    return filter.queue.empty() || path == filter.queue || path.starts_with(beneath);
  });
  const Marks is_user = mark_where(
      users_, [&](const std::string& name) { return filter.user.empty() || name == filter.user; });
  const Marks has_text =
      mark_where(users_, [&](const std::string& name) { return has_part(to_lower(name), text); });
  Marks in_state(names_of(State{}).size(), filter.states.empty() ? 1 : 0);
  for (const State state : filter.states) in_state[static_cast<std::size_t>(state)] = 1;

  const auto is_match = [&](const Row& row) {
    return !row.is_gone && in_state[static_cast<std::size_t>(row.state)] != 0 &&
           in_queue[row.queue] != 0 && is_user[row.user] != 0 &&
           (in_reach[row.queue] != 0 || filter.reach.owner_uid == row.uid) &&
           (has_text[row.user] != 0 || row.id == named || has_part(row.text, text));
  };
  const NamePattern pattern(filter.name);
  const auto is_singled_out = [&](const Row& row) {
    return row.id > filter.after && (!filter.before || row.id < *filter.before) &&
           (!filter.since || row.submitted >= *filter.since) &&
           (!filter.among || filter.among->contains(row.id)) &&
           (filter.name.empty() || pattern.matches(row.name));
  };
  JobMatches matches;
  for (std::size_t seen = 0; seen < rows_.size(); ++seen) {
    const Row& row = rows_[filter.oldest_first ? seen : rows_.size() - 1 - seen];
    if (!is_singled_out(row) || !is_match(row)) continue;
    if (matches.total >= filter.offset && std::ssize(matches.page) < filter.limit) {
      matches.page.push_back(row.id);
    }
    ++matches.total;
  }
  return matches;
}

}  // namespace heddle
