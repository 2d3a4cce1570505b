#include "client/dial.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cstring>

#include "base/text.h"

namespace heddle {
namespace {

constexpr Duration kHeadStart{250};

// Handshakes that are under way at once.
class DialRace {
 public:
  DialRace(const tls::Context& trust, const std::string& token) : trust_(trust), token_(token) {}

  Result<> enter(const Address& manager);
  // Null if none is through in that time, or all have failed.
  std::unique_ptr<HttpConnection> run_for(Duration limit);
  Error give_up();

 private:
  void note_failure(const std::string& address, const Error& error);

  const tls::Context& trust_;
  const std::string& token_;
  std::vector<std::unique_ptr<HttpConnection>> runners_;
  std::vector<std::string> failures_;
  bool met_stranger_ = false;
};

Result<> DialRace::enter(const Address& manager) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int problem =
      ::getaddrinfo(manager.host.c_str(), std::to_string(manager.port).c_str(), &wanted, &found);
  if (problem != 0) {
    note_failure(address_text(manager), {.cause = ::gai_strerror(problem)});
    return {};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, ::freeaddrinfo);
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    Fd socket(::socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!socket ||
        (::connect(socket.get(), each->ai_addr, each->ai_addrlen) != 0 && errno != EINPROGRESS)) {
      const std::string reason = std::strerror(errno);
      note_failure(address_text(manager), {.cause = reason});
      continue;
    }
    const int on = 1;
    ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    tls::Channel channel = TRY(tls::Channel::connect(trust_));
    runners_.push_back(std::make_unique<HttpConnection>(std::move(socket), std::move(channel),
                                                        address_text(manager), token_));
  }
  return {};
}

std::unique_ptr<HttpConnection> DialRace::run_for(Duration limit) {
  const Duration end = machine_uptime() + limit;
  for (Duration left = limit; !runners_.empty() && left > Duration::zero();
       left = end - machine_uptime()) {
    std::vector<pollfd> watched;
    watched.reserve(runners_.size());
    for (const auto& runner : runners_) watched.push_back(runner->awaited());
    ::poll(watched.data(), watched.size(), static_cast<int>(left.count()));
    for (auto& runner : runners_) {
      if (const Result<> advanced = runner->advance(); !advanced) {
        note_failure(runner->host(), advanced.error());
        runner.reset();
      } else if (runner->is_established()) {
        return std::move(runner);
      }
    }
    std::erase(runners_, nullptr);
  }
  return nullptr;
}

void DialRace::note_failure(const std::string& address, const Error& error) {
  const bool is_stranger = error.code == ErrorCode::kUnauthenticated;
  met_stranger_ = met_stranger_ || is_stranger;
  failures_.push_back(compose(
      "{}: {}", address,
      is_stranger
          ? "its certificate is not that of a manager of your token's cluster: " + error.cause
          : error.cause));
}

Error DialRace::give_up() {
  for (const auto& runner : runners_) note_failure(runner->host(), {.cause = "it does not answer"});
  return {.code = met_stranger_ ? ErrorCode::kUnauthenticated : ErrorCode::kUnavailable,
          .cause = compose("no manager can be reached ({})", join(failures_, "; ")),
          .remedy = met_stranger_
                        ? "the token was not sent; check the address, and where the token is from; "
                          "one from before the authority was changed no longer works"
                        : "check that one runs and has this `endpoints.https`; for a daemon on "
                          "this machine, give --dir or run `heddle logout`"};
}

}  // namespace

Result<std::unique_ptr<HttpConnection>> dial(const std::vector<Address>& managers,
                                             const tls::Context& trust, const std::string& token,
                                             Duration limit) {
  DialRace race(trust, token);
  for (const Address& manager : managers) {
    TRY(race.enter(manager));
    auto winner = race.run_for(&manager == &managers.back() ? limit : kHeadStart);
    if (winner) return winner;
  }
  return fail(race.give_up());
}

}  // namespace heddle
