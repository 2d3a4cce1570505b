#include "client/local_daemon.h"

#include <sys/socket.h>

#include <cerrno>

#include "base/text.h"
#include "base/units.h"
#include "client/folders.h"
#include "os/console.h"
#include "os/event_loop.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/process_state.h"
#include "os/sockets.h"

namespace heddle {
namespace {

constexpr Duration kAskForHealthAfter = std::chrono::seconds(2);
constexpr Duration kHealthLimit = std::chrono::seconds(2);

}  // namespace

Result<std::unique_ptr<HttpConnection>> LocalDaemon::connect() {
  Result<Fd> socket = connect_local(folder_, kSocketName);
  is_frozen_ = !socket && errno == EAGAIN;  // It has left its queue of connections to fill.
  if (is_frozen_) return fail(frozen());
  if (!socket && socket.error().code == ErrorCode::kForbidden) return fail(socket.error());
  if (!socket) {
    return fail(
        {.code = ErrorCode::kUnavailable,
         .place = printable(folder_),
         .cause = "no daemon is running on this folder",
         .remedy = "start one with `heddle up`, or name its folder with --dir or HEDDLE_DIR"});
  }
  const ucred peer = TRY(credentials_of_peer(socket->get()));
  // A job carries its submitter's environment, which must not go to a stranger.
  if (peer.uid != 0 && peer.uid != ::geteuid()) {
    return fail(
        {.code = ErrorCode::kForbidden,
         .place = printable(folder_),
         .cause = compose("this daemon runs without root, so it serves uid {} alone", peer.uid),
         .remedy = "run the command as that user, or start your own with `heddle up`"});
  }
  pid_ = peer.pid;
  return std::make_unique<HttpConnection>(*std::move(socket));
}

Result<HttpResponse> LocalDaemon::receive(HttpConnection& connection,
                                          std::optional<Duration> silence_limit) {
  std::unique_ptr<HttpConnection> probe;
  Duration last_life = machine_uptime();
  for (bool has_told = false;;) {
    is_frozen_ = false;
    if (auto response = TRY(connection.receive(kAskForHealthAfter))) return *std::move(response);
    if (shows_life(probe)) {
      probe.reset();
      last_life = machine_uptime();
      has_told = false;
    } else if (silence_limit && machine_uptime() - last_life >= *silence_limit) {
      is_frozen_ = true;
      return fail(frozen());
    } else if (!std::exchange(has_told, true)) {
      print_note(
          compose("{}; waiting {}for it", frozen().cause,
                  silence_limit ? compose("up to {} ", format_duration(*silence_limit)) : ""));
    }
  }
}

// A refusal counts too. If the daemon has gone, the request's own connection is about to say so.
bool LocalDaemon::shows_life(std::unique_ptr<HttpConnection>& probe) {
  if (!probe) {
    auto connected = connect();
    if (!connected) return !is_frozen_;
    probe = *std::move(connected);
    if (!probe->send("GET", "/api/v1/health?probe=live", "")) return true;
  }
  const auto answer = probe->receive(kHealthLimit);
  return !answer || answer->has_value();
}

Error LocalDaemon::frozen() const {
  const bool is_stopped = pid_ > 0 && is_process_stopped(pid_);
  return {
      .code = ErrorCode::kUnavailable,
      .place = printable(folder_),
      .cause = compose("the daemon{} {}does not answer", pid_ > 0 ? compose(" (pid {})", pid_) : "",
                       is_stopped ? "is stopped, and " : ""),
      .remedy = is_stopped ? compose("let it go on with `kill -CONT {}`", pid_)
                           : "see whether it is frozen or waits for a disk; after `kill -9`, a "
                             "new one takes its tasks over"};
}

}  // namespace heddle
