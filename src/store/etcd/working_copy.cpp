#include "store/etcd/working_copy.h"

#include "base/text.h"
#include "os/files.h"
#include "os/identity.h"
#include "store/sqlite/schema.h"

namespace heddle::etcd {
namespace {

Result<Sqlite> open_nameless(const std::string& folder) {
  const std::string path = compose("{}/etcd-copy-{}", folder, random_hex(4));
  TRY(open_file(path, O_RDWR | O_CREAT | O_EXCL));
  Result<Sqlite> database = Sqlite::open(path);
  ::unlink(path.c_str());
  if (!database) return database;
  TRY(database->run_script(
      "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;"
      "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16384"));
  return database;
}

}  // namespace

Result<> WorkingCopy::catch_up(const std::function<bool()>& go_on) {
  std::optional<std::int64_t> missing;
  while (true) {
    const pb::Head before = stored_.head;
    stored_ = TRY(read_usable_head(client_));
    const pb::Head& head = stored_.head;
    const bool is_same_store = head.id() == before.id() && head.schema() == before.schema();
    // The leader may have removed a piece while it was being read, but then the head has moved too.
    if (is_same_store && missing >= head.first()) {
      return fail(damaged_log(client_, compose("piece {:x} of its log is missing", *missing)));
    }
    if (!rows_ || !is_same_store || next_piece_ < head.first() || next_piece_ > head.end()) {
      TRY(start_afresh());
    }
    if (TRY(follow_to_end(go_on))) break;
    missing = next_piece_;
  }
  if (!part_of_row_.empty()) return fail(damaged_log(client_, "its last row is cut short"));
  return {};
}

Result<> WorkingCopy::migrate() {
  rows_.reset();
  TRY(migrate_schema(*database_, stored_.head.schema(), latest_schema()));
  rows_ = TRY(RowStream::open(database_));
  return {};
}

Result<> WorkingCopy::start_afresh() {
  rows_.reset();
  database_ = std::make_shared<Sqlite>(TRY(open_nameless(folder_)));
  TRY(migrate_schema(*database_, 0, stored_.head.schema()));
  std::unique_ptr<RowStream> rows = TRY(RowStream::open(database_));
  TRY(rows->empty_tables());
  rows_ = std::move(rows);
  next_piece_ = stored_.head.first();
  part_of_row_.clear();
  return {};
}

Result<bool> WorkingCopy::follow_to_end(const std::function<bool()>& go_on) {
  while (next_piece_ < stored_.head.end()) {
    if (!go_on()) {
      return fail({.code = ErrorCode::kUnavailable,
                   .cause = "this manager lost the lead while it read the store"});
    }
    const auto pieces = TRY(read_pieces(client_, next_piece_, stored_.head.end()));
    if (pieces.empty()) return false;
    if (const Result<> replayed = replay(pieces); !replayed) {
      rows_.reset();
      const Error& error = replayed.error();
      return fail(error.code == ErrorCode::kInvalid ? damaged_log(client_, error.cause) : error);
    }
    next_piece_ += std::ssize(pieces);
  }
  return true;
}

Result<> WorkingCopy::replay(const std::vector<std::string>& pieces) {
  TRY(database_->run("BEGIN"));
  for (const std::string& piece : pieces) TRY(rows_->replay(part_of_row_ += piece));
  return database_->run("COMMIT");
}

}  // namespace heddle::etcd
