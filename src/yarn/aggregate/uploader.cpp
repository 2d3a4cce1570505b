#include "yarn/aggregate/uploader.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "agent/logs/attempt_logs.h"
#include "agent/logs/task_log.h"
#include "base/base64.h"
#include "base/text.h"
#include "base/units.h"
#include "core/model/log_aggregation.h"
#include "os/console.h"
#include "os/event_loop.h"
#include "os/files.h"
#include "os/identity.h"
#include "yarn/aggregate/remote_folder.h"
#include "yarn/aggregate/upload_order.h"
#include "yarn/tfile/tfile.h"

namespace heddle::yarn {
namespace {

constexpr std::string_view kAggregatedLogVersion{"\0\0\0\1", 4};

Result<> write_log_file(TFileWriter& file, const AttemptLogs& logs, const LogEntry& entry) {
  const std::string note = entry.end > entry.bytes ? compose("{}{} of this log]\n", kDroppedLogNote,
                                                             format_size(entry.end - entry.bytes))
                                                   : "";
  TRY(file.append(java_string(entry.name) +
                  java_string(std::to_string(std::ssize(note) + entry.bytes)) + note));
  std::int64_t offset = entry.start;
  for (std::int64_t left = entry.bytes; left > 0;) {
    const LogPiece piece = logs.read(entry.name, offset, std::min(left, kMiB));
    if (piece.bytes.empty() || piece.offset < offset) {
      return conflict(quote(entry.name) + " changed while it was read", "it will be read again");
    }
    TRY(file.append(piece.bytes));
    offset = piece.offset + std::ssize(piece.bytes);
    left -= std::ssize(piece.bytes);
  }
  return {};
}

// As Hadoop's AggregatedLogFormat does.
Result<> write_aggregated_logs(const UploadOrder& order, const Fd& target) {
  TFileWriter file(target.get());
  TRY(file.begin_entry("VERSION"));
  TRY(file.append(kAggregatedLogVersion));
  TRY(file.begin_entry("APPLICATION_ACL"));
  TRY(file.begin_entry("APPLICATION_OWNER"));
  TRY(file.append(java_string(order.first.owner.name)));
  for (const auto& [container, stem] : order.stems) {
    TRY(file.begin_entry(container));
    const AttemptLogs logs(stem);
    for (const LogEntry& entry : logs.list()) TRY(write_log_file(file, logs, entry));
  }
  return file.finish();
}

// Set again after each change of user, which clears it. Or a new daemon's upload could meet this
// one.
void end_with_the_daemon() { ::prctl(PR_SET_PDEATHSIG, SIGKILL); }

// A copy leaves as much room on the disk as the logs themselves do.
Result<> check_room_for_copy(const UploadOrder& order) {
  std::int64_t bytes = 0;
  for (const auto& [container, stem] : order.stems) {
    for (const LogEntry& entry : AttemptLogs(stem).list()) {
      bytes += std::min(entry.bytes, 1024 * kGiB);
    }
  }
  const std::optional<DiskSpace> disk = disk_space(order.folder);
  if (!disk || disk->users_free_bytes - bytes >= room_kept_from_logs(*disk)) return {};
  return fail(system_error(order.folder, "write", ENOSPC));
}

// The folders are the daemon's, and the file is the user's to read. A link beside the first
// attempt's logs makes it count as one of them, and go with them.
Result<> keep_on_node(const UploadOrder& order) {
  const User& owner = order.first.owner;
  const std::vector<std::string> folders =
      aggregation_folders(owner.name, order.suffix, order.first.application);
  TRY(make_folder(order.folder, 0711));
  TRY(check_room_for_copy(order));
  for (const std::string& folder : folders) {
    TRY(make_folder(compose("{}/{}", order.folder, folder),
                    folder == folders.back() ? 0755 : 0711));
  }
  const auto& [container, stem] = *order.stems.begin();
  const std::string link = AttemptLogs(stem).copy_path();
  std::error_code problem;
  if (!std::filesystem::is_symlink(link, problem)) {
    std::string name = compose("{}/{}", folders.back(), order.first.node);
    if (exists(compose("{}/{}", order.folder, name))) {
      name += container.substr(container.rfind('_'));
    }
    TRY(make_folder(parent_of(link), 0700));
    std::filesystem::create_symlink(compose("../{}/{}", kOwnAggregationFolder, name), link,
                                    problem);
    if (problem) return fail(system_error(link, "make the link", problem.value()));
  }
  const std::string target =
      compose("{}/{}", parent_of(link), std::filesystem::read_symlink(link, problem).native());
  const std::string unfinished = target + ".tmp";
  ::unlink(unfinished.c_str());
  const Fd file = TRY(open_file(unfinished, O_WRONLY | O_CREAT | O_EXCL, 0400));
  Result<> done = write_aggregated_logs(order, file);
  if (done && ((::geteuid() == 0 && ::fchown(file.get(), owner.uid, owner.gid) != 0) ||
               std::rename(unfinished.c_str(), target.c_str()) != 0)) {
    done = fail(system_error(target, "hand the file to its user"));
  }
  ::unlink(unfinished.c_str());
  return done;
}

// It must not be the first user's, who could then move the others' folders.
Result<> make_top_folder(const UploadOrder& order) {
  const auto remote = TRY(open_remote_folder(order, TRY(this_user()), ""));
  if (TRY(remote->owner_of(""))) return {};
  Result<> made = remote->make_top();
  if (!made) made.error().remedy = "make the folder, with the mode 1777";
  return made;
}

// With Kerberos the daemon is nobody to the file system, so an admin must have made the top folder.
Result<std::unique_ptr<RemoteFolder>> open_as_owner(const UploadOrder& order) {
  const User& owner = order.first.owner;
  if (order.first.credentials.empty()) return open_remote_folder(order, owner, "");
  Error refusal;
  for (const std::string& credentials : order.first.credentials) {
    auto remote = TRY(open_remote_folder(order, owner, from_base64(credentials).value_or("")));
    const auto top = remote->owner_of("");
    if (top && *top) return remote;
    if (top) return unavailable("the folder is not there", "make it, with the mode 1777");
    refusal = top.error();
    if (refusal.code != ErrorCode::kUnauthenticated) break;
  }
  return fail(refusal);
}

Result<> store_as_owner(const UploadOrder& order, Fd content, pid_t reader) {
  const User& owner = order.first.owner;
  TRY(become(owner));
  end_with_the_daemon();
  const auto remote = TRY(open_as_owner(order));
  const std::vector<std::string> folders =
      aggregation_folders(owner.name, order.suffix, order.first.application);
  TRY(remote->make_folders(folders));
  if (const auto found = TRY(remote->owner_of(folders.front())); found != owner.name) {
    return forbidden(compose("the folder {} in it belongs to {}", quote(folders.front()),
                             quote(found.value_or("nobody"))),
                     "have an admin move it away, or give it to that user");
  }
  const std::string name = compose("{}/{}", folders.back(), order.first.node);
  const std::string unfinished = name + ".tmp";  // Hadoop's readers pass over these.
  TRY(remote->write(unfinished, content));
  content.close();
  int status = 0;
  if (::waitpid(reader, &status, 0) != reader || status != 0) {
    return unavailable("the logs could not all be read", "they will be read again");
  }
  // No file is ever replaced, so a crash can cost a second copy but no log.
  if (remote->rename(unfinished, name)) return {};
  return remote->rename(unfinished, compose("{}_{}", name, wall_time().time_since_epoch().count()));
}

Result<> upload_logs(const UploadOrder& order) {
  if (order.is_own_folder) return keep_on_node(order);
  if (order.checks_folder && order.first.credentials.empty()) TRY(make_top_folder(order));
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail(system_error("", "make a pipe"));
  Fd content(ends[0]);
  Fd feed(ends[1]);
  const pid_t reader = ::fork();
  if (reader < 0) return fail(system_error("", "make a process"));
  if (reader == 0) {
    content.close();
    std::signal(SIGPIPE, SIG_DFL);
    const Result<> written = write_aggregated_logs(order, feed);
    if (!written) print_error(written.error());
    ::_exit(written ? 0 : 1);
  }
  feed.close();
  return store_as_owner(order, std::move(content), reader);
}

}  // namespace

Result<int> run_uploader() {
  end_with_the_daemon();
  const auto order =
      TRY(record::read<UploadOrder>(TRY(read_rest(Fd(::dup(STDIN_FILENO)), "the order"))));
  if (order.stems.empty()) return 0;
  Result<> done = upload_logs(order);
  if (done) return 0;
  if (done.error().place.empty()) done.error().place = printable(order.folder);
  if (done.error().code != ErrorCode::kUnauthenticated) return fail(done.error());
  print_error(done.error());
  return kUploaderLacksLogin;
}

}  // namespace heddle::yarn
