// `heddle join-token`, `token`, `authority`, `login` and `logout`.

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/output.h"
#include "client/client.h"
#include "client/kerberos_errands.h"
#include "os/files.h"
#include "os/process.h"

namespace heddle {
namespace {

constexpr std::size_t kMaxTokenFileBytes = 16 * kKiB;

Result<Json> request_token(Client& client, const Options& options, const char* kind) {
  Json wanted{{"kind", kind}};
  if (options.ttl) wanted["ttl"] = bytes_to_json(*options.ttl);
  if (options.user) wanted["user"] = bytes_to_json(*options.user);
  Result<Json> made = client.send("POST", "/tokens", wanted);
  if (made) print_warnings(*made);
  if (!made && wanted.contains(made.error().place)) made.error().place.insert(0, "--");
  return made;
}

std::string expiry_text(const Json& token) {
  const Json& moment = token.at("expires_at");
  return moment.is_null() ? "never" : local_time(moment);
}

// The token is alone on standard output, so that a script can take it.
Result<int> print_token(const Options& options, const Json& made, const std::string& purpose,
                        const std::string& command) {
  if (options.json) return print_json(made);
  TRY(print(cell(made.at("token")) + "\n"));
  print_note(compose("this is token {}; expires: {}", cell(made.at("id")), expiry_text(made)));
  print_note(purpose + ", run:");
  TRY(write_all(STDERR_FILENO, "  " + printable(command) + "\n", "standard error"));
  return 0;
}

Result<int> print_new_token(Client& client, const Options& options) {
  const Json status = TRY(client.get("/status"));
  const Json made = TRY(request_token(client, options, "user"));
  std::vector<std::string> addresses;
  addresses.reserve(status.at("managers").size());
  for (const Json& manager : status.at("managers")) addresses.push_back(cell(manager.at("https")));
  return print_token(options, made,
                     compose("to act as {} from another machine", cell(made.at("user"))),
                     compose("heddle login {} --token-file FILE", join(addresses, ",")));
}

Result<int> print_token_list(Client& client, const Options& options) {
  const Json tokens = TRY(client.get("/tokens")).at("tokens");
  if (options.json) return print_json(tokens);
  Table table{"ID", "KIND", "USER", "MADE", "EXPIRES", "MADE WITH"};
  for (const Json& token : tokens) {
    table.add({cell(token.at("id")), cell(token.at("kind")), cell(token.at("user")),
               local_time(token.at("made_at")), expiry_text(token), cell(token.at("made_with"))});
  }
  return print(table.render());
}

Result<std::string> read_typed_token() {
  print_note("paste the token, and press Enter");
  std::string line;
  for (char letter = 0; ::read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n';) line += letter;
  return line;
}

Result<std::string> given_token(const Options& options) {
  if (options.token && options.token_file) {
    return invalid("both --token and --token-file are given", "leave one out");
  }
  if (options.by_ticket) {
    if (options.token || options.token_file) {
      return invalid("both --kerberos and a token are given", "leave one out");
    }
    return cell(TRY(run_kerberos_errand(kTicketLoginFlag, options.login_managers)).at("token"));
  }
  if (options.token) return *options.token;
  if (options.token_file) return read_file(*options.token_file, kMaxTokenFileBytes);
  if (::isatty(STDIN_FILENO) == 1) return read_typed_token();
  return read_rest(Fd(::dup(STDIN_FILENO)), "standard input", kMaxTokenFileBytes);
}

}  // namespace

Result<int> join_token_command(const Options& options) {
  Client client = TRY(Client::connect(options.dir));
  const Json endpoints = TRY(client.get("/status")).at("endpoints");
  const Json made = TRY(request_token(client, options, "join"));
  return print_token(options, made, "on each machine that is to join",
                     compose("heddle agent --join {} --token {}", cell(endpoints.at("agents")),
                             cell(made.at("token"))));
}

Result<int> token_command(const Options& options) {
  const bool creates = options.action == "create" && !options.token_id;
  const bool lists = options.action == "list" && !options.token_id;
  const bool revokes = options.action == "revoke" && options.token_id;
  if (!creates && ((!lists && !revokes) || options.user || options.ttl)) {
    return invalid("this is not something that `heddle token` does",
                   "write `create [--user U] [--ttl T]`, `list` or `revoke ID` after it");
  }
  Client client = TRY(Client::connect(options.dir));
  if (creates) return print_new_token(client, options);
  if (lists) return print_token_list(client, options);
  const Json revoked =
      TRY(client.send("POST", "/tokens/revoke", {{"id", bytes_to_json(*options.token_id)}}));
  return options.json ? print_json(revoked)
                      : print(compose("token {} is revoked\n", cell(revoked.at("id"))));
}

Result<int> authority_command(const Options& options) {
  const bool rotates = options.action == "rotate";
  const bool retires = options.action == "retire";
  if ((!rotates && !retires && !options.action.empty()) || (options.overlap && !rotates) ||
      (options.force && !retires)) {
    return invalid("this is not something that `heddle authority` does",
                   "write nothing, `rotate [--overlap T]` or `retire [--force]` after it");
  }
  Client client = TRY(Client::connect(options.dir));
  Json wanted = Json::object();
  if (options.overlap) wanted["overlap"] = bytes_to_json(*options.overlap);
  if (options.force) wanted["force"] = true;
  const Json authority =
      TRY(options.action.empty() ? client.get("/authority")
                                 : client.send("POST", "/authority/" + options.action, wanted));
  if (options.json) return print_json(authority);
  if (retires) {
    return print("only the present authority is trusted, and earlier tokens are revoked\n");
  }
  if (!rotates) return print(cell(authority.at("certificate")));
  return print(
      compose("the cluster has a new authority, and agents take it up by themselves\n"
              "earlier tokens and copies of `heddle authority` work until {}, or `heddle authority "
              "retire`\n",
              local_time(authority.at("former").back().at("retires_at"))));
}

Result<int> login_command(const Options& options) {
  const std::string token = TRY(given_token(options));
  const Login login = TRY(make_login(options.login_managers, token));
  const Json caller = TRY(TRY(Client::connect(login)).get("/caller"));
  TRY(save_login(login));
  for (const char* const name : {kManagerVariable, kTokenVariable, "HEDDLE_DIR"}) {
    if (environment_value(name)) print_note(compose("{} is set, and wins over this login", name));
  }
  if (options.json) return print_json(caller);
  return print(compose("logged in to {} as {} (the token expires: {})\n", login.addresses(),
                       printable(cell(caller.at("user"))), expiry_text(caller.at("token"))));
}

Result<int> logout_command(const Options& /*options*/) {
  const std::string path = TRY(login_file());
  if (::unlink(path.c_str()) == 0) {
    return print("logged out; the token is valid until it expires or is revoked\n");
  }
  if (errno != ENOENT) return fail(system_error(path, "remove the login"));
  return print("there is no saved login\n");
}

}  // namespace heddle
