#include "yarn/node/helper.h"

#include <clocale>
#include <cstdlib>
#include <filesystem>

#include "agent/gpus.h"
#include "base/text.h"
#include "os/files.h"
#include "os/identity.h"
#include "yarn/localize/hadoop_environment.h"
#include "yarn/localize/resource_cache.h"
#include "yarn/localize/sources.h"
#include "yarn/node/launch_script.h"
#include "yarn/proto/private.pb.h"
#include "yarn/records/launch_checks.h"
#include "yarn/records/parse_message.h"

namespace heddle::yarn {
namespace {

namespace fs = std::filesystem;

Result<> write_new_file(const fs::path& path, std::string_view bytes) {
  return write_all(TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL)).get(), bytes, path.native());
}

Result<> link_resources(const pb::ContainerOrder& order, const fs::path& application,
                        const fs::path& work) {
  const auto& links = order.context().links();
  std::vector<pb::LocalResource> resources;
  resources.reserve(static_cast<std::size_t>(links.size()));
  for (const pb::Link& link : links) resources.push_back(link.resource());

  const ResourceCache cache(order.user_folder() + "/cache");
  Sources sources(order.sources());
  auto link = links.begin();
  for (CachedResource& resource : TRY(cache.fetch(resources, sources, application))) {
    const fs::path name = work / (link++)->name();
    fs::create_directories(name.parent_path());
    fs::create_symlink(resource.path, name);
    // The container holds it for as long as it runs.
    ::fcntl(resource.lease.release(), F_SETFD, 0);
  }
  cache.trim(order.cache_bytes());
  return {};
}

Result<> become_container(const pb::ContainerOrder& order) {
  TRY(check_for_agent(order.context()));  // A master's node was not known when it was submitted.
  const fs::path application =
      fs::path(order.user_folder()) / kApplicationsFolder / order.application();
  const fs::path work = application / order.container();
  const fs::path logs = application / "logs" / order.container();
  fs::create_directories(work / "tmp");
  fs::create_directories(logs);
  // Commands send their output to these two files. This way it reaches `heddle logs`, and its cap.
  fs::create_symlink("/proc/self/fd/1", logs / "stdout");
  fs::create_symlink("/proc/self/fd/2", logs / "stderr");

  Environment fixed{{"PWD", work},
                    {"HOME", work},
                    {"LOCAL_DIRS", application},
                    {"LOCAL_USER_DIRS", application},
                    {"LOG_DIRS", logs}};
  for (const pb::Entry& variable : order.variables()) fixed[variable.key()] = variable.value();
  if (const char* const gpus = std::getenv(kGpuVariable)) fixed[kGpuVariable] = gpus;
  if (!order.context().credentials().empty()) {
    TRY(write_new_file(work / "container_tokens", order.context().credentials()));
    fixed["HADOOP_TOKEN_FILE_LOCATION"] = work / "container_tokens";
  }
  for (const auto& [name, value] : fixed) ::setenv(name.c_str(), value.c_str(), 1);
  default_homes();
  fs::current_path(work);
  // `hadoop fs` gets the tokens, but neither the application's variables nor our HADOOP_CONF_DIR.
  TRY(link_resources(order, application, work));

  TRY(write_new_file(work / "launch_container.sh",
                     launch_script(order.context(), logs, fixed, java_needs_opens())));
  if (!order.settings().empty() && std::getenv("HADOOP_CONF_DIR") == nullptr) {
    const fs::path settings = application / "settings" / order.container();
    fs::create_directories(settings);
    TRY(write_new_file(settings / "yarn-site.xml", order.settings()));
    link_site_settings(settings);
    ::setenv("HADOOP_CONF_DIR", settings.c_str(), /*replace=*/1);
  }

  for (const pb::Entry& variable : order.context().environment()) {
    if (!is_shell_name(variable.key())) {
      ::setenv(variable.key().c_str(), variable.value().c_str(), 1);
    }
  }
  fs::current_path(work);  // Unpacking has left it.
  ::dup2(TRY(open_file("/dev/null", O_RDONLY)).get(), STDIN_FILENO);
  ::execl("/bin/bash", "/bin/bash", "launch_container.sh", nullptr);
  return fail(system_error("/bin/bash", "start"));
}

Result<> sweep_up(const pb::SweepOrder& order) {
  TRY(become({.uid = order.uid(), .gid = order.gid()}));
  Result<> swept;
  for (const std::string& application : order.applications()) {
    const fs::path folder = fs::path(order.user_folder()) / kApplicationsFolder / application;
    const std::error_code problem = remove_tree(folder);
    if (problem && exists(folder.native())) {
      swept = fail(system_error(folder.native(), "remove", problem.value()));
    }
  }
  ResourceCache(order.user_folder() + "/cache").trim(order.cache_bytes());
  return swept;
}

Result<> obey_order() try {
  const auto order =
      TRY(parse_message<pb::HelperOrder>(TRY(read_rest(Fd(::dup(STDIN_FILENO)), "the order"))));
  return order.has_sweep() ? sweep_up(order.sweep()) : become_container(order.container());
} catch (const fs::filesystem_error& problem) {
  return fail(system_error((problem.path2().empty() ? problem.path1() : problem.path2()).native(),
                           "use the file", problem.code().value()));
}

}  // namespace

int run_helper() {
  std::setlocale(LC_CTYPE, "C.UTF-8");  // libarchive converts members' names to it.
  const Result<> done = obey_order();
  if (!done) {
    std::ignore = write_all(STDERR_FILENO, compose("heddle: {}\n", describe(done.error())), "");
  }
  return done ? 0 : 1;
}

}  // namespace heddle::yarn
