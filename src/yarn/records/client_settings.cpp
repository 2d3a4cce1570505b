#include "yarn/records/client_settings.h"

#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "net/address.h"

namespace heddle::yarn {

std::string to_xml(const ClientSettings& settings) {
  std::string xml = compose("<?xml version=\"1.0\"?>\n{}\n<configuration>\n", kSettingsSignature);
  const auto set = [&](std::string_view name, std::string value) {
    boost::replace_all(value, "&", "&amp;");
    boost::replace_all(value, "<", "&lt;");
    xml += compose("  <property>\n    <name>{}</name>\n    <value>{}</value>\n  </property>\n",
                   name, value);
  };
  const auto name_manager = [&](const std::string& suffix, const std::string& address) {
    set("yarn.resourcemanager.address" + suffix, address);
    for (const char* const service : {"scheduler", "admin", "resource-tracker"}) {
      set(compose("yarn.resourcemanager.{}.address{}", service, suffix), address);
    }
    set("yarn.resourcemanager.webapp.address" + suffix,
        settings.principal.empty() ? settings.http_address
                                   : with_named_loopback(settings.http_address));
  };
  if (settings.managers.size() == 1) {
    name_manager("", settings.managers.front());
  } else {
    std::vector<std::string> ids;
    ids.reserve(settings.managers.size());
    for (const std::string& address : settings.managers) {
      ids.push_back(compose("rm{}", ids.size() + 1));
      name_manager("." + ids.back(), address);
    }
    set("yarn.resourcemanager.ha.enabled", "true");
    set("yarn.resourcemanager.ha.rm-ids", join(ids, ","));
    // A client moves on only when a call fails. One to a frozen manager would take 2 minutes to,
    // and one to a dead machine 20 s.
    set("ipc.client.rpc-timeout.ms", "5000");
    set("ipc.client.connect.timeout", "3000");
  }
  // Masters serve their pages to the proxy's host alone, and it comes from their own loopback. In
  // webapp.address, Hadoop would put the machine's name in place of a loopback address.
  set("yarn.web-proxy.address", settings.http_address);
  set("yarn.resourcemanager.am.max-attempts", std::to_string(settings.max_attempts));
  // Hadoop's own intervals would stall every application for 30 s when the daemon restarts. The
  // first is also the pause between one manager and the next.
  set("yarn.resourcemanager.connect.retry-interval.ms", "500");
  set("yarn.client.nodemanager-connect.retry-interval-ms", "500");
  set("yarn.client.application-client-protocol.poll-interval-ms", "50");
  if (!settings.principal.empty()) set("yarn.resourcemanager.principal", settings.principal);
  if (!settings.resource_types.empty()) set("yarn.resource-types", settings.resource_types);
  if (!settings.log_folder.empty()) {
    set("yarn.log-aggregation-enable", "true");
    set("yarn.nodemanager.remote-app-log-dir",
        (settings.log_folder.starts_with('/') ? "file://" : "") + settings.log_folder);
    set("yarn.log-aggregation.TFile.remote-app-log-dir-suffix", settings.log_suffix);
  }
  return xml + "</configuration>\n";
}

}  // namespace heddle::yarn
