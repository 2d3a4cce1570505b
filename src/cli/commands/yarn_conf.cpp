// `heddle yarn-conf`.

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output.h"
#include "client/client.h"
#include "os/files.h"
#include "yarn/records/client_settings.h"
#include "yarn/records/ids.h"

namespace heddle {
namespace {

// The one that answered comes last if it is not among the candidates, as under `heddle up`.
std::vector<std::string> yarn_addresses_in(const Json& status) {
  std::vector<std::string> addresses;
  for (const Json& manager : status.value("managers", Json::array())) {
    addresses.push_back(cell(manager.at("yarn")));
  }
  const std::string own = cell(status.at("endpoints").at("yarn"));
  if (std::ranges::count(addresses, own) == 0) addresses.push_back(own);
  return addresses;
}

// Hadoop's clients drop from their requests any resource that their own settings do not list.
std::string resource_types_of(const Json& nodes) {
  std::set<std::string> names;
  for (const Json& node : nodes) {
    for (const auto& [name, count] : node.at("resources").get_ref<const Json::object_t&>()) {
      names.insert(yarn::to_yarn_name(name));
    }
  }
  return join(names, ",");
}

}  // namespace

Result<int> yarn_conf_command(const Options& options) {
  Client client = TRY(Client::connect(options.dir));
  const Json status = TRY(client.get("/status"));
  const std::string types = resource_types_of(TRY(client.get("/nodes")).at("nodes"));
  const Json& endpoints = status.at("endpoints");
  const std::string rpc = cell(endpoints.at("yarn"));
  const Json principal = status.value("yarn_principal", Json());
  if (client.is_remote() && (principal.is_null() || rpc.starts_with("127."))) {
    print_note(rpc.starts_with("127.")
                   ? "YARN listens on the manager's loopback, so these settings work only there"
                   : "YARN does not use your token: the manager must trust this machine's network");
  }
  const std::string http = cell(endpoints.at("http")).substr(std::string_view("http://").size());
  const Json logs = status.value("log_aggregation", Json());
  const std::string xml =
      yarn::to_xml({.managers = yarn_addresses_in(status),
                    .http_address = http,
                    .max_attempts = status.at("yarn_max_attempts"),
                    .principal = principal.is_null() ? "" : cell(principal),
                    .resource_types = types,
                    .log_folder = logs.is_null() ? "" : cell(logs.at("folder")),
                    .log_suffix = logs.is_null() ? "" : cell(logs.at("suffix"))});

  const std::string& folder = options.conf_folder.value();
  const std::string path = folder + "/yarn-site.xml";
  if (exists(path) && TRY(read_file(path)).find(yarn::kSettingsSignature) == std::string::npos) {
    return fail({.place = printable(path),
                 .cause = "the file is there already, and heddle did not write it",
                 .remedy = "name another folder, or move the file away"});
  }
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  if (problem) return fail(system_error(folder, "make the folder", problem.value()));
  TRY(write_all(TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0644)).get(), xml, path));
  if (!principal.is_null() && !exists(folder + "/core-site.xml")) {
    print_note("this cluster uses Kerberos, so copy the site's core-site.xml into that folder too");
  }
  const Json absolute = Json::array({bytes_to_json(std::filesystem::absolute(folder).native())});
  return print(compose("export HADOOP_CONF_DIR={}\n", command_text(absolute)));
}

}  // namespace heddle
