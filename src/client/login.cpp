#include "client/login.h"

#include <sys/stat.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "auth/wire/token_text.h"
#include "base/text.h"
#include "codec/fields.h"
#include "config/daemon_config.h"
#include "os/files.h"
#include "os/process.h"
#include "os/sockets.h"

namespace heddle {
namespace {

struct SavedLogin {
  std::string managers;
  std::string token;
};

Result<Address> parse_manager_address(std::string_view written) {
  std::string_view host = written;
  if (host.starts_with("https://")) host.remove_prefix(std::string_view("https://").size());
  if (host.ends_with('/')) host.remove_suffix(1);
  if (const auto address = parse_address(host, ManagerConfig().https_port)) return *address;
  return invalid(quote(written) + " is not a manager's address",
                 "write HOST:PORT, as in `endpoints.https` of `heddle status --json` there");
}

constexpr std::size_t kLargestLoginFile = std::size_t{1024} * 1024;

Result<SavedLogin> parse_saved_login(const std::string& written) {
  const Json document = TRY(parse_json(written));
  SavedLogin saved;
  Fields fields(document);
  fields.read("managers", saved.managers, as_bytes);
  fields.read("token", saved.token, as_bytes);
  TRY(fields.finish());
  return saved;
}

Error blame_login_file(const std::string& path, Error error) {
  error.place = printable(path);
  error.remedy = "run `heddle login` again, or `heddle logout`";
  return error;
}

Result<std::optional<SavedLogin>> read_saved_login() {
  const Result<std::string> path = login_file();
  struct stat facts{};
  // Under sudo or su, HOME may be another user's, whose login must not steer this one's jobs.
  if (!path || ::stat(path->c_str(), &facts) != 0 || facts.st_uid != ::geteuid()) {
    return std::optional<SavedLogin>();
  }
  const std::string written = TRY(read_file(*path, kLargestLoginFile));
  const Result<SavedLogin> saved = parse_saved_login(written);
  // The parser's own words might quote the token.
  if (!saved) return fail(blame_login_file(*path, {.cause = "the saved login is damaged"}));
  return std::optional(*saved);
}

}  // namespace

std::string address_text(const Address& address) {
  return host_and_port(address.host, address.port);
}

std::string Login::addresses() const {
  std::vector<std::string> texts;
  texts.reserve(managers.size());
  for (const Address& manager : managers) texts.push_back(address_text(manager));
  return join(texts, ",");
}

Result<std::vector<Address>> parse_managers(std::string_view addresses) {
  std::vector<Address> managers;
  for (const std::string_view address : split(addresses, ',')) {
    managers.push_back(TRY(parse_manager_address(address)));
  }
  if (managers.empty()) return invalid("no manager is named", "write HOST:PORT");
  return managers;
}

Result<Login> make_login(std::string_view addresses, std::string_view token) {
  Login login{.managers = TRY(parse_managers(addresses))};
  const tls::Token read = TRY(tls::read_token(token));
  if (read.kind != tls::TokenKind::kUser) {
    return invalid("this is a join token, which is for `heddle agent`",
                   "get a user's token with `heddle token create` on a manager's machine");
  }
  login.token = TRY(tls::write_token(read));  // Without any white space.
  login.authority = read.authority;
  return login;
}

Result<std::optional<Login>> find_login(const std::optional<std::string>& dir) {
  auto managers = environment_value(kManagerVariable);
  if (dir || (!managers && environment_value("HEDDLE_DIR"))) return std::optional<Login>();
  auto token = environment_value(kTokenVariable);
  const bool is_all_saved = !managers && !token;
  if (!managers || !token) {
    const std::optional<SavedLogin> saved = TRY(read_saved_login());
    if (!saved && !managers) return std::optional<Login>();
    if (!saved) {
      return invalid("HEDDLE_MANAGER is set, but there is no token",
                     "set HEDDLE_TOKEN to one from `heddle token create`, or run `heddle login`");
    }
    managers = managers.value_or(saved->managers);
    token = token.value_or(saved->token);
  }
  Result<Login> login = make_login(*managers, *token);
  if (login) return std::optional(*std::move(login));
  if (is_all_saved) return fail(blame_login_file(login_file().value(), login.error()));
  login.error().place = "HEDDLE_MANAGER or HEDDLE_TOKEN";
  return fail(login.error());
}

Result<std::string> login_file() {
  if (const auto config = environment_value("XDG_CONFIG_HOME")) {
    return *config + "/heddle/login.json";
  }
  if (const auto home = environment_value("HOME")) return *home + "/.config/heddle/login.json";
  return invalid("HOME is not set, so there is no place for a login",
                 "set XDG_CONFIG_HOME, or use HEDDLE_MANAGER and HEDDLE_TOKEN");
}

Result<std::string> make_login_folder() {
  std::string folder = parent_of(TRY(login_file()));
  std::error_code problem;
  std::filesystem::create_directories(parent_of(folder), problem);
  if (problem) return fail(system_error(folder, "make the folder", problem.value()));
  TRY(make_folder(folder, 0700));
  return folder;
}

Result<> save_login(const Login& login) {
  TRY(make_login_folder());
  const std::string path = TRY(login_file());
  return replace_file(
      path, write_json({{"managers", login.addresses()}, {"token", login.token}}, 2) + "\n");
}

}  // namespace heddle
