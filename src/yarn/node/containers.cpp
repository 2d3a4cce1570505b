#include "yarn/node/containers.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "os/files.h"
#include "os/log.h"
#include "os/process.h"

#include "os/programs.h"
#include "yarn/node/hadoop_environment.h"
#include "yarn/node/helper.h"
#include "yarn/proto/private.pb.h"
#include "yarn/records/client_settings.h"
#include "yarn/records/ids.h"
#include "yarn/records/parse_message.h"

namespace heddle::yarn {
namespace {

pb::SourceSettings source_settings(const YarnConfig& config, const User& user) {
  pb::SourceSettings settings;
  settings.set_user(user.name);
  settings.mutable_hadoop_command()->Add(config.hadoop_command.begin(),
                                         config.hadoop_command.end());
  for (const auto& [authority, urls] : config.webhdfs) {
    pb::NameNodes& name_nodes = *settings.add_webhdfs();
    name_nodes.set_authority(authority);
    name_nodes.mutable_urls()->Add(urls.begin(), urls.end());
  }
  return settings;
}

// If this fails, so does the helper, and says why in the container's log.
std::string make_user_folder(const std::string& parent, const User& user) {
  std::string folder = compose("{}/{}", parent, user.uid);
  if (make_folder(folder, 0700) && ::lchown(folder.c_str(), user.uid, user.gid) != 0) {
    log_warning(describe(system_error(folder, "hand the folder to its user")));
  }
  return folder;
}

}  // namespace

// Containers take turns at the disks. The cache stays on one, so that nothing is fetched twice.
void Containers::add_folders(const Launch& launch, pb::ContainerOrder& order) const {
  std::vector<std::string> folders = local_dirs_.usable();
  if (folders.empty()) folders = local_dirs_.all();
  for (std::string& folder : folders) folder = make_user_folder(folder, launch.job->owner);
  order.set_cache_folder(compose("{}/{}", folders[0], kCacheFolder));
  const std::uint64_t turn = (raw(launch.attempt.job) + launch.attempt.serial) % folders.size();
  std::ranges::rotate(folders, folders.begin() + static_cast<std::ptrdiff_t>(turn));
  order.mutable_scratch_folders()->Add(folders.begin(), folders.end());
}

std::string Containers::folder_of(std::uint32_t uid) const {
  return compose("{}/{}", site_.folder, uid);
}

Program Containers::translate(const Launch& launch) {
  const Job& job = *launch.job;
  const std::string& application = job.spec.master->external_id;
  const std::string folder = make_user_folder(site_.folder, job.owner);

  pb::HelperOrder whole;
  pb::ContainerOrder& order = *whole.mutable_container();
  const auto request = parse_message<pb::ContainerLaunch>(launch.request).value();
  *order.mutable_context() = request.context();
  order.set_settings(request.settings());
  if (!request.has_settings() && site_.rpc_port != 0) {  // The node of `heddle up`.
    order.set_settings(to_xml({.managers = {site_.rpc_address()},
                               .http_address = site_.http_address(),
                               .max_attempts = site_.config.max_attempts,
                               .principal = site_.principal_for_clients()}));
  }
  *order.mutable_sources() = source_settings(site_.config, job.owner);
  order.set_user_folder(folder);
  add_folders(launch, order);
  order.set_application(application);
  order.set_container(to_text(container_id(job, launch.master_number, launch.attempt.serial)));
  order.set_cache_bytes(site_.config.cache_bytes);

  Environment fixed{{"CONTAINER_ID", order.container()},
                    {"NM_HOST", request.node().host()},
                    {"NM_PORT", std::to_string(request.node().port())},
                    {"NM_HTTP_PORT", std::to_string(request.http_port())},
                    {"USER", job.owner.name},
                    {"LOGNAME", job.owner.name}};
  for (const pb::Entry& service : request.context().service_data()) {
    services_.admit(application, job.owner, service.key(), service.value());
  }
  for (const auto& [name, metadata] : services_.offered()) {
    fixed["NM_AUX_SERVICE_" + name] = metadata;
  }
  if (launch.group == 0) {
    fixed["APP_SUBMIT_TIME_ENV"] = std::to_string(job.submitted.time_since_epoch().count());
    fixed["APPLICATION_WEB_PROXY_BASE"] = compose("{}{}", kProxyPrefix, application);
  }
  for (const auto& [name, value] : fixed) {
    pb::Entry& variable = *order.add_variables();
    variable.set_key(name);
    variable.set_value(value);
  }
  Environment env = node_environment();
  env[kApplicationVariable] = application;
  if (on_launch_) on_launch_();
  return {.command = {kOwnProgram, std::string(kHelperFlag)},
          .env = std::move(env),
          .input = whole.SerializeAsString()};
}

std::map<std::uint32_t, std::vector<std::string>> Containers::applications_by_user() const {
  std::map<std::uint32_t, std::vector<std::string>> found;
  for (const std::string& name : list_folder(site_.folder)) {
    if (const auto uid = parse_number<std::uint32_t>(name)) {
      found[*uid] = list_folder(compose("{}/{}", folder_of(*uid), kApplicationsFolder));
    }
  }
  return found;
}

std::vector<std::string> Containers::applications() const {
  const std::vector<std::string> served = services_.applications();
  std::set<std::string> all(served.begin(), served.end());
  for (const auto& [uid, names] : applications_by_user()) all.insert(names.begin(), names.end());
  return {all.begin(), all.end()};
}

void Containers::remove(const std::vector<std::string>& applications) {
  services_.dismiss(applications);
  const std::set<std::string_view> over(applications.begin(), applications.end());
  for (auto& [uid, names] : applications_by_user()) {
    std::erase_if(names, [&](const std::string& name) { return !over.contains(name); });
    if (names.empty()) continue;
    const Result<> swept = sweep(uid, names, site_.config.cache_bytes);
    if (!swept) log_warning(describe(swept.error()));
  }
}

void Containers::empty_caches() {
  for (const auto& [uid, names] : applications_by_user()) {
    if (const Result<> swept = sweep(uid, {}, 0); !swept) log_warning(describe(swept.error()));
  }
}

Result<> Containers::sweep(std::uint32_t uid, const std::vector<std::string>& applications,
                           std::int64_t cache_bytes) {
  pb::HelperOrder whole;
  pb::SweepOrder& order = *whole.mutable_sweep();
  const std::string folder = folder_of(uid);
  for (const std::string& application : applications) order.add_applications(application);
  struct stat facts{};
  if (::stat(folder.c_str(), &facts) != 0) return {};
  order.set_uid(uid);
  order.set_gid(facts.st_gid);
  order.set_user_folder(folder);
  for (const std::string& local_dir : local_dirs_.all()) {
    order.add_scratch_folders(compose("{}/{}", local_dir, uid));
  }
  order.set_cache_bytes(cache_bytes);

  const Fd input = TRY(memory_file(whole.SerializeAsString()));
  const pid_t pid = TRY(spawn({TRY(client_program()), std::string(kHelperFlag)},
                              {.input = input.get(), .keeps_stderr = true}));
  Sweeper& sweeper = sweepers_[pid];
  sweeper.process = open_process(pid);
  if (!sweeper.process) return fail(system_error(folder, "watch the clean-up"));
  sweeper.ended = loop_.on_readable(sweeper.process.get(), [this, pid] {
    ::waitpid(pid, nullptr, 0);
    sweepers_.erase(pid);
  });
  return {};
}

}  // namespace heddle::yarn
