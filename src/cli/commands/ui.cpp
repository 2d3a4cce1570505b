// `heddle ui`.

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "agent/cgroups/machine.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output.h"
#include "client/client.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/process.h"

namespace heddle {
namespace {

// Under sudo, the browser is still the invoking user's.
std::optional<std::uint32_t> user_behind_sudo() {
  if (::geteuid() != 0) return std::nullopt;
  return parse_number<std::uint32_t>(environment_value("SUDO_UID").value_or(""));
}

// As xdg-open reads BROWSER: commands with colons between them, in which %s stands for the address.
Result<> open_browser(const std::string& address) {
  const std::string commands = environment_value("BROWSER").value_or("xdg-open");
  Result<> opened = invalid("BROWSER names no program", "set it to one");
  for (const std::string_view line : split(commands, ':')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.empty()) continue;
    std::vector<std::string> command(words.begin(), words.end());
    if (std::ranges::count(command, "%s") == 0) command.emplace_back("%s");
    std::ranges::replace(command, "%s", address);
    const Result<pid_t> child = spawn(command, {});
    if (child) return {};
    opened = fail(child.error());
  }
  return opened;
}

// Over HTTPS whoever has the code can use it, so it must stay out of the browser's command line.
Result<std::string> write_forwarding_page(const std::string& url) {
  if (url.find_first_of("\"<&") != std::string::npos) {
    return invalid(quote(url) + " is not an address", "check the manager's name in your login");
  }
  const std::string folder = TRY(make_login_folder());
  std::string path = folder + "/sign-in.html";
  TRY(replace_file(path, compose("<!doctype html>\n<title>heddle</title>\n"
                                 "<meta http-equiv=\"refresh\" content=\"0;url={0}\">\n"
                                 "<a href=\"{0}\">Open the dashboard</a>\n",
                                 url)));
  return path;
}

void explain_tunnel(std::string_view url) {
  const std::string_view authority = split(url, '/').at(1);
  print_note(compose(
      "there is no display here. On the machine with your browser, first run "
      "`ssh -N -L {0}:{1} {2}@{3}`",
      authority.substr(authority.rfind(':') + 1), authority,
      printable(
          environment_value("SUDO_USER").value_or(this_user().value_or(User{.name = "USER"}).name)),
      printable(inspect_machine().name)));
}

Result<> show_dashboard(const std::string& url, bool is_remote) {
  if (is_remote) {
    print_note("your browser must trust the certificate that `heddle authority` prints");
  }
  const bool has_display = environment_value("BROWSER") || environment_value("DISPLAY") ||
                           environment_value("WAYLAND_DISPLAY");
  if (!has_display) {
    if (!is_remote) explain_tunnel(url);
    return {};
  }
  if (user_behind_sudo() && !environment_value("BROWSER")) return {};  // It would run as root.
  TRY(open_browser(is_remote ? TRY(write_forwarding_page(url)) : url));
  print_note("opening the dashboard in your browser");
  return {};
}

}  // namespace

Result<int> ui_command(const Options& options) {
  Client client = TRY(Client::connect(options.dir));
  Json wish = Json::object();
  if (const auto uid = user_behind_sudo(); uid && !client.is_remote()) wish["browser_uid"] = *uid;
  const Json made = TRY(client.send("POST", "/sessions", wish));
  if (options.json) return print_json(made);
  const std::string url = printable(cell(made.at("url")));
  if (!options.print_url) {
    if (const Result<> shown = show_dashboard(url, client.is_remote()); !shown) {
      print_note("no browser could be started: " + describe(shown.error()));
    }
    print_note(
        compose("this link signs you in once, until {}:", local_time(made.at("expires_at"))));
  }
  return print(url + "\n");
}

}  // namespace heddle
