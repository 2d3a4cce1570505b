#include "store/etcd/etcd_log.h"

#include <zlib.h>

#include "base/text.h"
#include "base/units.h"
#include "store/sqlite/schema.h"

namespace heddle::etcd {
namespace {

constexpr std::int64_t kLogFormat = 1;
constexpr std::size_t kPieceBytes = kMiB;    // Before packing. etcd takes 1.5 MiB in a request.
constexpr std::int64_t kPiecesPerRead = 48;  // They fit in one message.
constexpr std::int64_t kBytesBetweenCompactions = 4 * kMiB;
constexpr int kLeasesOfRetrying = 5;

std::string piece_key(const Client& client, std::int64_t number) {
  return client.key(compose("log/{:016x}", number));
}

std::string pack(const std::string& plain) {
  uLongf size = ::compressBound(plain.size());
  std::string packed(size, '\0');
  const int status =
      ::compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                  reinterpret_cast<const Bytef*>(plain.data()), plain.size(), Z_BEST_SPEED);
  ensure(status == Z_OK, "zlib has the memory to compress");
  packed.resize(size);
  return packed;
}

// zlib's checksum finds damage.
std::optional<std::string> unpack(const std::string& packed, std::string& room) {
  uLongf size = room.size();
  const int status = ::uncompress(reinterpret_cast<Bytef*>(room.data()), &size,
                                  reinterpret_cast<const Bytef*>(packed.data()), packed.size());
  return status == Z_OK ? std::optional(room.substr(0, size)) : std::nullopt;
}

std::string_view only_value(const pb::Found& found) {
  return found.pairs().empty() ? std::string_view() : found.pairs(0).value();
}

}  // namespace

Error damaged_log(const Client& client, std::string_view how) {
  return {.code = ErrorCode::kSystem,
          .place = client.place(),
          .cause = compose("the store is damaged ({})", how),
          .remedy =
              "it was left as it is: restore a backup to another prefix with `heddle store move`"};
}

Result<StoredHead> read_head(Client& client) {
  const pb::Found found = TRY(client.read(range_of(client.key("head"))));
  StoredHead stored{.bytes = std::string(only_value(found))};
  if (found.pairs().empty()) return stored;
  if (!stored.head.ParseFromString(stored.bytes) || stored.head.format() < 1 ||
      stored.head.schema() < 0) {
    return fail(damaged_log(client, "its head is not heddle's"));
  }
  if (stored.head.format() > kLogFormat || stored.head.schema() > latest_schema()) {
    return fail(
        {.code = ErrorCode::kConflict,
         .place = client.place(),
         .cause = compose("the store has version {} in format {}, but this heddle reads only "
                          "up to version {} in format {}",
                          stored.head.schema(), stored.head.format(), latest_schema(), kLogFormat),
         .remedy = "run the newer heddle that wrote it, or choose another prefix"});
  }
  TRY(check_schema_is_released(stored.head.schema(), client.place()));
  return stored;
}

Result<StoredHead> read_usable_head(Client& client) {
  StoredHead stored = TRY(read_head(client));
  if (!stored.head.is_moving()) return stored;
  return fail({.code = ErrorCode::kConflict,
               .place = client.place(),
               .cause = "a move of a store to it has not finished",
               .remedy = "let `heddle store move` finish, or run it again"});
}

Result<std::vector<std::string>> read_pieces(Client& client, std::int64_t first, std::int64_t end) {
  const pb::Found found = TRY(client.read(range_of(
      piece_key(client, first), piece_key(client, std::min(end, first + kPiecesPerRead)))));
  std::vector<std::string> pieces;
  std::string room(kPieceBytes, '\0');
  for (const pb::Pair& pair : found.pairs()) {
    if (pair.key() != piece_key(client, first + std::ssize(pieces))) break;
    std::optional<std::string> piece = unpack(pair.value(), room);
    if (!piece) return fail(damaged_log(client, printable(pair.key()) + " cannot be unpacked"));
    pieces.push_back(*std::move(piece));
  }
  return pieces;
}

LogWriter::LogWriter(Campaign& campaign, StoredHead stored)
    : campaign_(campaign),
      client_(campaign.client()),
      compactor_(client_),
      stored_(std::move(stored)),
      next_piece_(stored_.head.end()) {}

Result<> LogWriter::add(std::string_view bytes) {
  while (unwritten_.size() + bytes.size() > kPieceBytes) {
    const std::size_t room = kPieceBytes - unwritten_.size();
    unwritten_ += bytes.substr(0, room);
    bytes.remove_prefix(room);
    pb::Transaction transaction;
    put_piece(transaction);
    TRY(write(std::move(transaction), head()));
  }
  unwritten_ += bytes;
  return {};
}

Result<> LogWriter::add_all(RowStream& rows) {
  std::string cursor;
  do {
    std::string bytes;
    cursor = TRY(rows.dump(cursor, kPieceBytes, bytes));
    TRY(add(bytes));
  } while (!cursor.empty());
  return {};
}

Result<> LogWriter::seal(pb::Head next) {
  pb::Transaction transaction;
  if (!unwritten_.empty()) put_piece(transaction);
  next.set_end(next_piece_);
  // What a writer added and never sealed.
  *transaction.add_then()->mutable_remove() =
      range_of(piece_key(client_, next.end()), client_.key("log0"));
  if (next.first() > head().first()) {
    *transaction.add_then()->mutable_remove() =
        range_of(client_.key("log/"), piece_key(client_, next.first()));
  }
  return write(std::move(transaction), std::move(next));
}

void LogWriter::put_piece(pb::Transaction& transaction) {
  pb::Put& put = *transaction.add_then()->mutable_put();
  put.set_key(piece_key(client_, next_piece_++));
  put.set_value(pack(unwritten_));
  unwritten_.clear();
}

Result<> LogWriter::write(pb::Transaction transaction, pb::Head next) {
  // etcd keeps every old value until it is told to compact. It is told to leave the latest ones,
  // for others who read from it.
  const std::int64_t old_mark = head().mark_revision();
  const bool is_marking = head().bytes_since_mark() > kBytesBetweenCompactions && revision_ != 0;
  next.set_mark_revision(is_marking ? revision_ : old_mark);
  next.set_bytes_since_mark(
      (is_marking ? 0 : head().bytes_since_mark()) +
      static_cast<std::int64_t>(transaction.ByteSizeLong() + next.ByteSizeLong()));
  next.set_format(kLogFormat);
  next.set_term(campaign_.term());
  next.set_writes(head().writes() + 1);
  std::string wanted = next.SerializeAsString();

  const std::string key = client_.key("head");
  *transaction.add_conditions() = campaign_.fence();
  pb::Condition& unchanged = *transaction.add_conditions();
  unchanged.set_key(key);
  if (stored_.bytes.empty()) {
    unchanged.set_property(pb::Condition::CREATED);
    unchanged.set_created(0);
  } else {
    unchanged.set_property(pb::Condition::VALUE);
    unchanged.set_value(stored_.bytes);
  }
  pb::Put& put = *transaction.add_then()->mutable_put();
  put.set_key(key);
  put.set_value(wanted);
  *transaction.add_otherwise()->mutable_read() = range_of(key);

  const Result<std::int64_t> revision = settle(transaction, wanted);
  if (!revision) {
    next_piece_ = head().end();
    return fail(revision.error());
  }
  revision_ = *revision;
  stored_ = {.head = std::move(next), .bytes = std::move(wanted)};
  campaign_.note_progress();
  if (is_marking && old_mark != 0) compactor_.release(old_mark);
  compactor_.catch_up();
  return {};
}

// Repeating the transaction is safe: it takes effect only once, and the head then shows that it
// has.
Result<std::int64_t> LogWriter::settle(const pb::Transaction& transaction,
                                       const std::string& wanted) {
  const Duration lease = client_.settings().lease;
  const Duration limit = machine_uptime() + (lease * kLeasesOfRetrying);
  Error trouble{.cause = "this manager no longer leads"};
  int tries = 0;
  for (; campaign_.leads() && machine_uptime() < limit; ++tries) {
    const auto verdict = client_.transact(transaction, lease / 3 * std::min(tries + 1, 3));
    if (verdict) {
      if (verdict->held() ||
          (!verdict->replies().empty() && only_value(verdict->replies(0).found()) == wanted)) {
        return verdict->header().revision();
      }
      return fail(give_up({.cause = "this manager no longer leads"}, tries > 0));
    }
    trouble = verdict.error();
    if (trouble.code != ErrorCode::kUnavailable && trouble.code != ErrorCode::kUnauthenticated) {
      // The write that crosses etcd's quota is both made and refused.
      const auto found = client_.read(range_of(client_.key("head")));
      if (found && only_value(*found) == wanted) return found->header().revision();
      return fail(found && tries == 0 ? trouble : give_up(trouble, true));
    }
    std::this_thread::sleep_for(Duration(20));
  }
  return fail(give_up(trouble, tries > 0));
}

Error LogWriter::give_up(Error why, bool is_in_doubt) {
  why.code = ErrorCode::kUnavailable;
  campaign_.end(why);
  why.cause +=
      is_in_doubt ? ", so the change may or may not have been made" : ", so nothing was changed";
  why.remedy = is_in_doubt ? "once a manager leads, look before you try again" : "try again";
  return why;
}

}  // namespace heddle::etcd
