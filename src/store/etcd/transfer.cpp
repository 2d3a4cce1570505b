#include "store/etcd/transfer.h"

#include <cstdio>
#include <filesystem>
#include <thread>

#include "base/text.h"
#include "os/files.h"
#include "os/identity.h"
#include "store/etcd/working_copy.h"
#include "store/sqlite/schema.h"

namespace heddle {
namespace {

tl::unexpected<Error> no_store(std::string place, std::string remedy) {
  return fail({.code = ErrorCode::kNotFound,
               .place = std::move(place),
               .cause = "there is no store here",
               .remedy = std::move(remedy)});
}

Result<Sqlite> open_existing(const std::string& path) {
  const auto missing =
      no_store(printable(path), "name the state folder with --dir, or etcd with --config");
  if (!exists(path)) return missing;
  Sqlite database = TRY(Sqlite::open(path));
  TRY(database.run_script("PRAGMA busy_timeout = 10000"));
  if (TRY(check_store(database)) == 0) return missing;
  return database;
}

tl::unexpected<Error> prefix_in_use(const etcd::Client& client, std::string cause) {
  return fail({.code = ErrorCode::kConflict,
               .place = client.place(),
               .cause = std::move(cause),
               .remedy = "choose another prefix, or stop its managers and delete its keys"});
}

// False if the move has been done already.
Result<bool> check_destination(const etcd::Client& client, const etcd::pb::Head& head,
                               const Sqlite& database, const std::optional<MoveMark>& mark) {
  if (mark && mark->id == head.id()) return head.is_moving();
  if (mark) return fail(moved_away(database, *mark));
  if (head.schema() != 0) return prefix_in_use(client, "it holds a store already");
  return true;
}

// The lease of a move that was interrupted may still have to run out.
Result<> await_lead(etcd::Campaign& campaign) {
  const Duration limit = machine_uptime() + (3 * campaign.client().settings().lease);
  while (!campaign.leads()) {
    if (const std::optional<Error> lost = campaign.view().lost) return fail(*lost);
    if (machine_uptime() > limit) {
      return prefix_in_use(campaign.client(), "a manager or another move is using it");
    }
    std::this_thread::sleep_for(Duration(50));
  }
  return {};
}

std::string folder_of(const std::string& file) {
  const std::filesystem::path folder = std::filesystem::path(file).parent_path();
  return folder.empty() ? "." : folder.string();
}

Result<> check_vacant(const std::string& target) {
  if (target.empty()) return invalid("the file's name is empty", "name a new file");
  if (!exists(target)) return {};
  return fail({.code = ErrorCode::kConflict,
               .place = printable(target),
               .cause = "the file exists",
               .remedy = "remove it, or name another"});
}

Result<> sync_file(const std::string& path) {
  if (::fsync(TRY(open_file(path, O_RDONLY)).get()) != 0) return fail(system_error(path, "write"));
  return {};
}

Result<> fill_draft(Sqlite& database, const std::string& draft) {
  TRY(database.run("VACUUM INTO ?", {draft}));
  Sqlite copy = TRY(Sqlite::open(draft));
  TRY(remove_move_mark(copy));
  return sync_file(draft);
}

Result<> write_backup(Sqlite& database, const std::string& target) {
  // SQLite would take a name that starts with "file:" for a URI.
  const std::string draft =
      compose("{}{}.{}.part", target.starts_with('/') ? "" : "./", target, random_hex(4));
  TRY(open_file(draft, O_WRONLY | O_CREAT | O_EXCL));
  Result<> written = fill_draft(database, draft);
  if (written && std::rename(draft.c_str(), target.c_str()) != 0) {
    written = fail(system_error(target, "write"));
  }
  if (written) return sync_file(folder_of(target));
  ::unlink(draft.c_str());
  if (written.error().code == ErrorCode::kNoSpace) written.error().place = printable(target);
  return written;
}

}  // namespace

Result<> move_store(const std::string& path, const EtcdSettings& settings) {
  const auto database = std::make_shared<Sqlite>(TRY(open_existing(path)));
  const std::optional<MoveMark> mark = TRY(read_move_mark(*database));
  const std::unique_ptr<etcd::Client> client = TRY(etcd::Client::open(settings));
  etcd::StoredHead stored = TRY(etcd::read_head(*client));
  if (!TRY(check_destination(*client, stored.head, *database, mark))) return {};

  const auto campaign = TRY(etcd::Campaign::enter(*client, ""));
  TRY(await_lead(*campaign));
  stored = TRY(etcd::read_head(*client));
  if (!TRY(check_destination(*client, stored.head, *database, mark))) return {};
  TRY(upgrade_store(*database));

  etcd::LogWriter log(*campaign, std::move(stored));
  etcd::pb::Head head;
  head.set_id(mark ? mark->id : random_hex(16));
  head.set_is_moving(true);
  TRY(log.seal(head));
  TRY(log.add_all(*TRY(RowStream::open(database))));
  // The file is marked as late as can be, but so that the two are never both in use.
  if (!mark) TRY(put_move_mark(*database, {.id = head.id(), .place = client->place()}));
  head.set_is_moving(false);
  head.set_schema(latest_schema());
  return log.seal(head);
}

Result<> check_moved(const std::string& path) {
  if (!exists(path)) return {};
  Sqlite database = TRY(Sqlite::open(path));
  database.allow_write_on_close(false);
  if (TRY(database.read_integer("PRAGMA user_version")) == 0 || TRY(read_move_mark(database))) {
    return {};
  }
  return fail(
      {.code = ErrorCode::kConflict,
       .place = printable(path),
       .cause = "it holds a store, but the config names etcd",
       .remedy = "run `heddle store move` first, or move the file away to do without its jobs"});
}

Result<std::optional<std::string>> back_up_file(const std::string& path,
                                                const std::string& target) {
  TRY(check_vacant(target));
  Sqlite database = TRY(open_existing(path));
  TRY(write_backup(database, target));
  const std::optional<MoveMark> mark = TRY(read_move_mark(database));
  return mark ? std::optional(mark->place) : std::nullopt;
}

Result<> back_up_etcd(const EtcdSettings& settings, const std::string& target) {
  TRY(check_vacant(target));
  const std::unique_ptr<etcd::Client> client = TRY(etcd::Client::open(settings));
  etcd::WorkingCopy copy(*client, folder_of(target));
  TRY(copy.catch_up([] { return true; }));
  if (copy.stored().head.schema() == 0) {
    return no_store(client->place(), "check prefix under [etcd] in the config");
  }
  return write_backup(*copy.database(), target);
}

}  // namespace heddle
