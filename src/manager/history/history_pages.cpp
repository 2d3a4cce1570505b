#include "manager/history/history_pages.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "core/lifecycle/access.h"
#include "core/lifecycle/rules/verdict.h"

namespace heddle {
namespace {

constexpr std::int64_t kHistoryJobsPerPage = 200;
constexpr std::int64_t kHistoryAttemptsPerPage = 500;

// The first attempt that no page has given yet.
Result<AttemptId> parse_history_cursor(std::string_view cursor) {
  if (cursor.empty()) return AttemptId{.job = JobId{1}, .serial = 1};
  const std::vector<std::string_view> parts = split(cursor, '.');
  const auto job = parts.size() == 2 ? parse_number<std::int64_t>(parts[0]) : std::nullopt;
  const auto serial = parts.size() == 2 ? parse_number<std::int64_t>(parts[1]) : std::nullopt;
  if (job && serial && *job > 0 && *serial > 0) {
    return AttemptId{.job = static_cast<JobId>(*job),
                     .serial = static_cast<std::uint64_t>(*serial)};
  }
  return fail({.place = "cursor",
               .cause = quote(cursor) + " is not a cursor",
               .remedy = "pass the last page's next, or nothing for the first page"});
}

std::optional<Time> if_by(Time end, std::optional<Time> when) {
  return when && *when <= end ? when : std::nullopt;
}

// What it asks of the scheduler. Members are named one by one, so that a new one stays private.
JobSpec needs_of(const JobRecord& record) {
  const JobSpec& spec = record.job->spec;
  JobSpec needs{.name = spec.name,
                .queue = spec.queue,
                .priority = spec.priority,
                .cpu = spec.cpu,
                .cpu_shares = record.status.cpu_shares,
                .time_limit = spec.time_limit,
                .retries = spec.retries,
                .gang = spec.gang,
                .near = spec.near,
                .prefer_near = spec.prefer_near,
                .grace = spec.grace,
                .groups = spec.groups};
  for (GroupSpec& group : needs.groups) {
    group.command.clear();
    group.ask.clear();
  }
  if (spec.master) needs.master.emplace();
  return needs;
}

HistoryResult result_of(const Attempt& attempt) {
  if (attempt.state == State::kSucceeded) return HistoryResult::kSucceeded;
  return is_failure(attempt.reason) || attempt.state == State::kFailed ? HistoryResult::kFailed
                                                                       : HistoryResult::kUnfinished;
}

HistoryAttempt history_of(const Attempt& attempt, Time to) {
  HistoryAttempt entry{.group = attempt.group,
                       .index = attempt.index,
                       .number = attempt.number,
                       .started = attempt.started,
                       .ended = if_by(to, attempt.outcome.ended)};
  if (!entry.ended) return entry;
  entry.result = result_of(attempt);
  if (!attempt.checkpointed) return entry;
  Time worked_until = *attempt.checkpointed;
  if (attempt.notice && attempt.reason == EndReason::kPreempted &&
      worked_until >= attempt.notice->given) {
    worked_until = attempt.notice->given;
    entry.saving_took = std::max(*entry.ended - worked_until, Duration::zero());
  }
  entry.saved = std::max(worked_until - attempt.started, Duration::zero());
  return entry;
}

class HistoryPageReader {
 public:
  HistoryPageReader(Store& store, const ClusterSpec& cluster, Time from, Time to,
                    const NameIds& name_ids)
      : store_(store), cluster_(cluster), from_(from), to_(to), name_ids_(name_ids) {}

  Result<HistoryPage> read(AttemptId first) {
    // In the middle of a job, the page may well have room for no other.
    const std::int64_t limit = first.serial > 1 ? 1 : kHistoryJobsPerPage;
    const std::vector<JobRecord> records = TRY(store_.list_jobs(
        {.unfinished_only = false, .after = JobId{raw(first.job) - 1}, .limit = limit}));
    for (const JobRecord& record : records) {
      const JobId id = record.job->id;
      if (record.job->submitted > to_ || record.status.ended.value_or(from_) < from_) continue;
      TRY(add(record, id == first.job ? first.serial : 1));
      if (page_.next) return std::move(page_);
    }
    if (std::ssize(records) == limit) page_.next = compose("{}.1", raw(records.back().job->id) + 1);
    return std::move(page_);
  }

 private:
  Result<> add(const JobRecord& record, std::uint64_t serial) {
    const Job& job = *record.job;
    const std::optional<Time> ended = if_by(to_, record.status.ended);
    const User named = TRY(name_ids_(job.owner));
    HistoryJob entry{.id = job.id,
                     .user = job.owner.name,
                     .user_groups = named.group_names,
                     .by_admin = is_admin(cluster_, job.owner),
                     .submitted = job.submitted,
                     .spec = needs_of(record),
                     .priority = record.status.priority,
                     .started = if_by(to_, record.status.started),
                     .ended = ended,
                     .cancelled = ended && record.status.state == State::kCancelled};
    const std::vector<Attempt> attempts =
        TRY(store_.attempts_from({.job = job.id, .serial = serial}, room_));
    for (const Attempt& attempt : attempts) {
      if (attempt.started <= to_) entry.attempts.push_back(history_of(attempt, to_));
    }
    page_.jobs.push_back(std::move(entry));
    room_ -= std::ssize(attempts);
    if (room_ == 0) page_.next = compose("{}.{}", raw(job.id), attempts.back().id.serial + 1);
    return {};
  }

  Store& store_;
  const ClusterSpec& cluster_;
  Time from_;
  Time to_;
  const NameIds& name_ids_;
  HistoryPage page_;
  std::int64_t room_ = kHistoryAttemptsPerPage;
};

}  // namespace

HistoryFrame history_frame(const ClusterView& view, Time from, Time to) {
  HistoryFrame frame{.from = from, .to = to};
  for (NodeView& node : view.nodes()) {
    if (view.find_node(node.spec.name)->record.is_lost) {
      ++frame.lost_nodes;
    } else {
      frame.nodes.push_back(std::move(node.spec));
    }
  }
  const Market& market = view.market();
  frame.accounts.reserve(market.members().size());
  for (const AccountId id : market.members()) {
    const AccountTerms& terms = market.terms_of(id);
    frame.accounts.push_back({.queue = terms.queue,
                              .balance = market.record().balances.at(raw(id)),
                              .rate = terms.file_rate ? terms.file_rate : terms.rate});
  }
  return frame;
}

Result<HistoryPage> read_history_page(Store& store, const ClusterSpec& cluster, Time from, Time to,
                                      std::string_view cursor, const NameIds& name_ids) {
  return HistoryPageReader(store, cluster, from, to, name_ids)
      .read(TRY(parse_history_cursor(cursor)));
}

}  // namespace heddle
