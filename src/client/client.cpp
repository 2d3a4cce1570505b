#include "client/client.h"

#include <nlohmann/json.hpp>
#include <thread>

#include "base/text.h"
#include "base/units.h"
#include "client/dial.h"
#include "client/folders.h"
#include "codec/json_limits.h"
#include "os/console.h"
#include "os/event_loop.h"

namespace heddle {
namespace {

constexpr Duration kElectionPatience = std::chrono::seconds(15);
constexpr Duration kRestartPatience = std::chrono::seconds(30);
constexpr Duration kReconnectEvery{100};
// Over a network, silence may mean a frozen manager or a lost route.
constexpr Duration kDialLimit = std::chrono::seconds(5);
constexpr Duration kProbeAfter = std::chrono::seconds(2);
constexpr Duration kProbeLimit = std::chrono::seconds(3);
constexpr Duration kChangeLimit = std::chrono::seconds(30);
constexpr int kProbesBeforeAskingAgain = 20;

constexpr const char* kHealthPath = "/health";
constexpr unsigned kUnavailableStatus = 503;

std::string api_target(const std::string& path) { return "/api/v1" + path; }

Result<Json> answer_in(const HttpResponse& response) {
  Json answer = TRY(parse_json(response.body, kMostJsonValuesInAnswer));
  if (response.status >= 400) return fail(error_from_json(answer.at("error")));
  return answer;
}

// A leader whose store fails has this status too, but with no error: it says that it is unhealthy.
bool says_to_try_later(const HttpResponse& response) {
  return response.status == kUnavailableStatus &&
         parse_json(response.body).value_or(Json()).contains("error");
}

tl::unexpected<Error> silent_manager() {
  return fail({.code = ErrorCode::kUnavailable, .cause = "it is silent"});
}

Result<HttpResponse> round_trip(HttpConnection& connection, std::string_view method,
                                const std::string& path, std::string_view body,
                                std::optional<Duration> silence_limit) {
  TRY(connection.send(method, api_target(path), body));
  std::optional<HttpResponse> response = TRY(connection.receive(silence_limit));
  if (!response) return silent_manager();
  return *std::move(response);
}

}  // namespace

Result<Client> Client::connect(const std::optional<std::string>& dir) {
  std::optional<Login> login = TRY(find_login(dir));
  return login ? connect(*std::move(login)) : connect_here(dir);
}

Result<Client> Client::connect_here(const std::optional<std::string>& dir) {
  Client client;
  client.local_ = LocalDaemon(TRY(client_folder(dir)));
  TRY(client.ensure_connected());
  return client;
}

Result<Client> Client::connect(Login login) {
  Client client;
  client.trust_ = TRY(tls::client_context(login.authority));
  client.login_ = std::move(login);
  TRY(client.ensure_connected());
  return client;
}

Result<> Client::ensure_connected() {
  if (connection_ && !connection_->is_closed()) return {};
  connection_.reset();
  probe_.reset();
  if (!login_) {
    connection_ = TRY(local_.connect());
    return {};
  }
  auto& managers = login_->managers;
  connection_ = TRY(dial(managers, trust_, login_->token, kDialLimit));
  std::ranges::rotate(managers, std::ranges::find(managers, connection_->host(), address_text));
  return {};
}

// The next try starts with another manager, since this one may be cut off from the rest.
void Client::hang_up() {
  connection_.reset();
  if (login_) std::ranges::rotate(login_->managers, login_->managers.begin() + 1);
}

std::string Client::place() const {
  return login_ ? login_->addresses() : printable(local_.folder());
}

bool Client::is_led() {
  if (!probe_) {
    auto dialled = dial({login_->managers.front()}, trust_, login_->token, kProbeLimit);
    if (!dialled) return false;
    probe_ = *std::move(dialled);
  }
  const Result<HttpResponse> health = round_trip(*probe_, "GET", kHealthPath, "", kProbeLimit);
  return health && !says_to_try_later(*health);
}

Result<HttpResponse> Client::receive_while_led() {
  // Even then it asks again in the end: the question may have gone to an earlier leader.
  for (int probes = 0; probes < kProbesBeforeAskingAgain; ++probes) {
    auto response = TRY(connection_->receive(kProbeAfter));
    if (response) return *std::move(response);
    if (!is_led()) break;
    was_served_ = true;
  }
  return silent_manager();
}

Result<HttpResponse> Client::try_get(const std::string& path, Patience patience) {
  was_served_ = false;
  TRY(ensure_connected());
  if (probe_ && probe_->is_closed()) probe_.reset();
  const std::string asked = login_ ? connection_->host() : place();
  Result<HttpResponse> response = [&]() -> Result<HttpResponse> {
    TRY(connection_->send("GET", api_target(path), ""));
    if (login_) return receive_while_led();
    return local_.receive(*connection_, patience == Patience::kRestart
                                            ? std::nullopt
                                            : std::optional(kElectionPatience));
  }();
  if (response && !says_to_try_later(*response)) return response;
  hang_up();
  if (response || local_.is_frozen()) return response;
  was_served_ = was_served_ || !login_;
  return fail({.code = ErrorCode::kUnavailable,
               .place = asked,
               .cause = login_ ? "the manager did not answer: " + response.error().cause
                               : "the daemon went away before it answered",
               .remedy = login_ ? "check that it runs, and that this is its `endpoints.https`"
                                : "start it again with `heddle up`"});
}

Result<HttpResponse> Client::get_patiently(const std::string& path, Patience patience) {
  const bool outlasts_restart = patience == Patience::kRestart;
  const Duration limit = outlasts_restart ? kRestartPatience : kElectionPatience;
  std::optional<Duration> deadline;
  for (bool told = false;; std::this_thread::sleep_for(kReconnectEvery)) {
    Result<HttpResponse> response = try_get(path, patience);
    if (response && !says_to_try_later(*response)) return response;
    if (local_.is_frozen() && !outlasts_restart) return response;
    // A manager hangs up when it starts or stops leading, but its socket stays.
    if (!response && !login_ && !outlasts_restart && !ensure_connected()) return response;
    if (!deadline || (was_served_ && outlasts_restart)) {
      deadline = machine_uptime() + limit;
      told = false;
    } else if (machine_uptime() >= *deadline) {
      return response;
    } else if (outlasts_restart && !std::exchange(told, true)) {
      print_note(compose("{}; waiting {} for it to come back",
                         response ? answer_in(*response).error().cause : "lost the daemon",
                         format_duration(limit)));
    }
  }
}

Result<Json> Client::get(const std::string& path) {
  return answer_in(TRY(get_patiently(path, Patience::kElection)));
}

Result<Json> Client::send(std::string_view method, const std::string& path, const Json& body) {
  if (method == "GET") return get(path);
  // No failure of the change itself, not even a 503, proves that it was not made. So it is a
  // harmless request that finds a manager with a leader behind it.
  if (login_ || path != "/reload") {  // A standby reads its own config, with a leader or without.
    const HttpResponse health = TRY(get_patiently(kHealthPath, Patience::kElection));
    if (says_to_try_later(health)) return answer_in(health);
  }
  if (!connection_) TRY(ensure_connected());
  Result<HttpResponse> response = [&]() -> Result<HttpResponse> {
    if (login_) return round_trip(*connection_, method, path, write_json(body), kChangeLimit);
    TRY(connection_->send(method, api_target(path), write_json(body)));
    return local_.receive(*connection_, kChangeLimit);
  }();
  if (response) return answer_in(*response);
  hang_up();
  if (local_.is_frozen()) {
    response.error().remedy += "; it may then still make this change";
    return fail(response.error());
  }
  return fail({.code = ErrorCode::kUnavailable,
               .place = place(),
               .cause = "the daemon went away before it answered",
               .remedy = compose("{}see in `heddle jobs --all` whether the change was made",
                                 login_ ? "" : "start it again, and ")});
}

Result<Json> Client::await(const std::string& path) {
  const Result<HttpResponse> response = get_patiently(path, Patience::kRestart);
  if (response) return answer_in(*response);
  return fail({.code = ErrorCode::kUnavailable,
               .place = place(),
               .cause = "the daemon has not come back",
               .remedy = compose("the job is safe: {}, follow it with `heddle logs -f`",
                                 login_ ? "once a manager runs" : "after `heddle up`")});
}

Result<> Client::each_job(std::string_view route, bool all,
                          const std::function<void(JsonCursor&)>& take,
                          std::string_view filters) try {
  for (std::string after = "0"; !after.empty();) {
    const std::string path =
        compose("{}?{}all={}&after={}", route, filters, all, std::exchange(after, ""));
    const HttpResponse page = TRY(get_patiently(path, Patience::kElection));
    if (page.status >= 400) TRY(answer_in(page));
    JsonCursor json(page.body);
    json.each_member([&](std::string_view name) {
      if (name == R"("jobs")") {
        json.each_element([&] { take(json); });
      } else if (name != R"("next")") {
        json.value();
      } else if (!json.take_null()) {
        after = json.string();
      }
    });
  }
  return {};
} catch (const std::exception& problem) {
  return invalid("the list of jobs is malformed: " + quote(problem.what()),
                 "check that the server is heddle");
}

}  // namespace heddle
