#include "yarn/node/launch_script.h"

#include <boost/algorithm/string/replace.hpp>
#include <vector>

#include "base/text.h"

namespace heddle::yarn {
namespace {

constexpr std::string_view kNameLetters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";
constexpr std::string_view kJavaOpens =
    "--add-opens=java.base/java.lang=ALL-UNNAMED --add-exports=java.base/sun.net.dns=ALL-UNNAMED "
    "--add-exports=java.base/sun.net.util=ALL-UNNAMED";

std::string substitute(std::string text, const std::string& log_folder, bool java_needs_opens) {
  boost::replace_all(text, "{{", "$");
  boost::replace_all(text, "}}", "");
  boost::replace_all(text, "<CPS>", ":");
  boost::replace_all(text, "<ADD_OPENS>", java_needs_opens ? kJavaOpens : "");
  boost::replace_all(text, "<LOG_DIR>", log_folder);
  return text;
}

// A variable that `value` refers to and that is still to be set, or the end.
Environment::iterator find_needed(std::string_view value, Environment& unset) {
  for (std::size_t dollar = value.find('$'); dollar != std::string_view::npos;
       dollar = value.find('$', dollar + 1)) {
    std::string_view name = value.substr(dollar + 1);
    if (name.starts_with('{')) name.remove_prefix(1);
    const auto needed =
        unset.find(std::string(name.substr(0, name.find_first_not_of(kNameLetters))));
    if (needed != unset.end()) return needed;
  }
  return unset.end();
}

}  // namespace

bool is_shell_name(std::string_view name) {
  return !name.empty() && name.find_first_not_of(kNameLetters) == std::string_view::npos &&
         (name[0] < '0' || name[0] > '9');
}

std::string launch_script(const pb::ContainerLaunchContextProto& context,
                          const std::string& log_folder, const Environment& fixed,
                          bool java_needs_opens) {
  Environment unset;
  for (const pb::Entry& variable : context.environment()) {
    if (is_shell_name(variable.key()) && !fixed.contains(variable.key())) {
      unset[variable.key()] = substitute(variable.value(), log_folder, java_needs_opens);
    }
  }

  // Each variable comes after those that it refers to. In a cycle, one sees the node's value.
  std::string script = "export JVM_PID=$$\n";
  for (std::vector<Environment::node_type> waiting; !unset.empty() || !waiting.empty();) {
    const auto next = waiting.empty() ? unset.begin() : find_needed(waiting.back().mapped(), unset);
    if (next != unset.end()) {
      waiting.push_back(unset.extract(next));
    } else {
      script += compose("export {}=\"{}\"\n", waiting.back().key(), waiting.back().mapped());
      waiting.pop_back();
    }
  }
  return script + compose("exec /bin/bash -c \"{}\"\n",
                          substitute(join(context.command(), " "), log_folder, java_needs_opens));
}

}  // namespace heddle::yarn
