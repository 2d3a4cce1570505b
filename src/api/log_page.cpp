#include "api/log_page.h"

#include "model/units.h"

namespace heddle {
namespace {

constexpr std::int64_t kPageBytes = 256 * kKiB;

// The cursor's open attempts, after it has taken in as many new ones as it can hold.
Result<std::vector<Attempt>> open_attempts(Store& store, const JobRecord& record, LogQuery& query) {
  const JobId job = record.job->id;
  LogCursor& cursor = query.cursor;
  std::vector<Attempt> attempts;
  for (const auto& [serial, offsets] : cursor.open) {
    std::vector<Attempt> found = TRY(store.attempts_from({.job = job, .serial = serial}, 1));
    if (found.empty() || found[0].id.serial != serial || serial >= cursor.next_serial) {
      return fail({.place = "cursor",
                   .cause = "the cursor is not one of this job's",
                   .remedy = "pass none to start over"});
    }
    attempts.push_back(std::move(found[0]));
  }
  const auto room = static_cast<std::int64_t>(LogCursor::kMostOpen - cursor.open.size());
  std::vector<Attempt> fresh =
      TRY(store.attempts_from({.job = job, .serial = cursor.next_serial}, room));
  for (Attempt& attempt : fresh) {
    cursor.next_serial = attempt.id.serial + 1;
    if (query.group.value_or(attempt.group) != attempt.group ||
        query.index.value_or(attempt.index) != attempt.index) {
      continue;
    }
    cursor.open[attempt.id.serial] = {0, 0};
    attempts.push_back(std::move(attempt));
  }
  // Serials have gaps after a restore from a backup.
  if (std::ssize(fresh) < room) cursor.next_serial = record.status.attempts + 1;
  return attempts;
}

// Reads up to `most` bytes of each stream. Returns how many it read, and whether that was all.
std::pair<std::int64_t, bool> read_streams(const LogFolder& logs, const Attempt& attempt,
                                           std::int64_t most, LogCursor& cursor, LogPage& page) {
  std::int64_t total = 0;
  bool at_end = true;
  for (const Stream stream : {Stream::kStdout, Stream::kStderr}) {
    std::int64_t& offset = cursor.open.at(attempt.id.serial).at(raw(stream));
    std::int64_t left = most;
    while (left > 0) {
      LogPiece piece = logs.read(attempt.id, stream, offset, left);
      if (piece.bytes.empty()) break;
      const std::int64_t dropped = piece.offset - offset;
      offset = piece.offset + std::ssize(piece.bytes);
      left -= std::ssize(piece.bytes);
      page.chunks.push_back({.group = attempt.group,
                             .index = attempt.index,
                             .attempt = attempt.number,
                             .stream = stream,
                             .dropped_bytes = dropped,
                             .bytes = std::move(piece.bytes)});
    }
    total += most - left;
    at_end = at_end && left > 0;
  }
  return {total, at_end};
}

}  // namespace

Result<LogPage> read_log_page(Store& store, const LogFolder& logs, const JobRecord& record,
                              LogQuery& query) {
  LogCursor& cursor = query.cursor;
  const std::vector<Attempt> attempts = TRY(open_attempts(store, record, query));
  LogPage page;
  std::int64_t budget = kPageBytes;
  for (const Attempt& attempt : attempts) {
    // Attempts that are being followed share the page. Others are read whole, one after another.
    const bool followed = query.follow && attempt.state == State::kRunning;
    const auto [length, at_end] = read_streams(
        logs, attempt, followed ? kPageBytes / std::ssize(attempts) : budget, cursor, page);
    page.caught_up = page.caught_up && at_end;
    if (followed) continue;
    if (!at_end) break;
    budget -= length;
    if (query.follow && attempt.reason == EndReason::kPreempted) page.preempted.push_back(attempt);
    cursor.open.erase(attempt.id.serial);
  }
  const bool more_attempts = cursor.next_serial <= record.status.attempts;
  if (more_attempts && cursor.open.size() < LogCursor::kMostOpen) page.caught_up = false;
  page.done =
      !more_attempts && cursor.open.empty() && (!query.follow || is_over(record.status.state));
  return page;
}

}  // namespace heddle
