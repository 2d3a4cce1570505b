#include "cli/client.h"

#include <nlohmann/json.hpp>
#include <thread>

#include "cli/output.h"
#include "cli/state_folder.h"
#include "model/text.h"
#include "model/units.h"
#include "os/identity.h"
#include "os/sockets.h"

namespace heddle {
namespace {

constexpr Duration kRestartPatience = std::chrono::seconds(30);
constexpr Duration kReconnectEvery{100};

}  // namespace

Result<Client> Client::connect(const Options& options) {
  Client client;
  client.folder_ = TRY(client_folder(options));
  TRY(client.ensure_connected());
  return client;
}

Result<> Client::ensure_connected() {
  if (connection_ && !connection_->is_closed()) return {};
  connection_.reset();
  Result<Fd> socket = connect_local(folder_, kSocketName);
  if (!socket && socket.error().code == ErrorCode::kForbidden) return fail(socket.error());
  if (!socket) {
    return fail(
        {.code = ErrorCode::kUnavailable,
         .place = printable(folder_),
         .cause = "no daemon is running on this folder",
         .remedy = "start one with `heddle up`, or name its folder with --dir or HEDDLE_DIR"});
  }
  // A job carries its submitter's environment, which must not go to a stranger.
  if (const std::uint32_t uid = TRY(uid_of_peer(socket->get())); uid != 0 && uid != ::geteuid()) {
    return fail({.code = ErrorCode::kForbidden,
                 .place = printable(folder_),
                 .cause = compose("this daemon runs without root, so it serves uid {} alone", uid),
                 .remedy = "run the command as that user, or start your own with `heddle up`"});
  }
  connection_ = std::make_unique<HttpConnection>(*std::move(socket));
  return {};
}

Result<Json> Client::exchange(std::string_view method, const std::string& path,
                              const std::string& body) {
  TRY(ensure_connected());
  connection_->send(method, "/api/v1" + path, body);
  const Result<HttpResponse> response = connection_->receive();
  if (!response) {
    connection_.reset();
    return fail({.code = ErrorCode::kUnavailable,
                 .place = printable(folder_),
                 .cause = "the daemon went away before it answered",
                 .remedy = method == "GET" ? "start it again with `heddle up`"
                                           : "start it again, and see in `heddle jobs --all` "
                                             "whether the change was made"});
  }
  Json answer = TRY(parse_json(response->body));
  if (response->status >= 400) return fail(error_from_json(answer.at("error")));
  return answer;
}

Result<Json> Client::get(const std::string& path) { return exchange("GET", path, ""); }

Result<Json> Client::send(std::string_view method, const std::string& path, const Json& body) {
  return exchange(method, path, write_json(body));
}

Result<Json> Client::await(const std::string& path) {
  while (true) {
    Result<Json> answer = get(path);
    if (answer || connection_) return answer;

    const auto deadline = std::chrono::steady_clock::now() + kRestartPatience;
    for (bool told = false; !ensure_connected(); told = true) {
      if (!told) {
        print_note(compose("lost the daemon; waiting {} for it to come back",
                           format_duration(kRestartPatience)));
      }
      std::this_thread::sleep_for(kReconnectEvery);
      if (std::chrono::steady_clock::now() < deadline) continue;
      return fail(
          {.code = ErrorCode::kUnavailable,
           .place = printable(folder_),
           .cause = "the daemon has not come back",
           .remedy = "the job is safe: after `heddle up`, follow it with `heddle logs -f`"});
    }
  }
}

Result<Json> Client::list_jobs(bool all) {
  Json jobs = Json::array();
  for (Json after = "0"; !after.is_null();) {
    Json page = TRY(get(compose("/jobs?all={}&after={}", all, cell(after))));
    for (Json& job : page.at("jobs")) jobs.push_back(std::move(job));
    after = page.at("next");
  }
  return jobs;
}

Result<std::string> job_path(const std::string& id) {
  if (parse_number<std::uint64_t>(id)) return "/jobs/" + id;
  return invalid(quote(id) + " is not a job id", "give the number that `heddle jobs` shows");
}

}  // namespace heddle
