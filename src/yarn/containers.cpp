#include "yarn/containers.h"

#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cstdlib>

#include "os/files.h"
#include "os/log.h"
#include "os/process.h"
#include "yarn/credentials.h"
#include "yarn/frames.h"
#include "yarn/helper.h"
#include "yarn/ids.h"
#include "yarn/proto/private.pb.h"
#include "yarn/tokens.h"

namespace heddle::yarn {
namespace {

std::vector<std::string> helper_command() { return {"/proc/self/exe", std::string(kHelperFlag)}; }

// What a container gets from the node, unless it sets its own.
Environment node_environment() {
  Environment env{{"PATH", "/usr/local/bin:/usr/bin:/bin"}, {"LANG", "C.UTF-8"}};
  for (const char* const name :
       {"JAVA_HOME", "PATH", "LANG", "TZ", "HADOOP_CONF_DIR", "HADOOP_HOME", "HADOOP_COMMON_HOME",
        "HADOOP_HDFS_HOME", "HADOOP_YARN_HOME"}) {
    if (const char* const value = std::getenv(name)) env[name] = value;
  }
  return env;
}

pb::LaunchContext master_context(const Site& site, const Launch& launch) {
  pb::LaunchContext context = submission_of(*launch.job).master();
  pb::Credentials credentials =
      parse_credentials(context.credentials()).value_or(pb::Credentials());
  pb::CredentialEntry& entry = *credentials.add_tokens();
  *entry.mutable_token() = master_token(site, attempt_id(*launch.job, launch.master_number));
  entry.set_alias(entry.token().kind());
  context.set_credentials(write_credentials(credentials));
  return context;
}

}  // namespace

Containers::Containers(EventLoop& loop, const Site& site, Store& store)
    : loop_(loop), site_(site), store_(store) {
  for (const std::string& name : list_folder(site.folder)) {
    const auto uid = parse_number<std::uint32_t>(name);
    if (const Result<> swept = uid ? sweep(*uid) : Result<>(); !swept) {
      log_warning(describe(swept.error()));
    }
  }
}

std::string Containers::folder_of(std::uint32_t uid) const {
  return compose("{}/{}", site_.folder, uid);
}

Program Containers::translate(const Launch& launch) {
  const Job& job = *launch.job;
  const std::string& application = job.spec.master->external_id;
  const std::string folder = folder_of(job.owner.uid);
  // If this fails, so does the helper, and says why in the container's log.
  if (make_folder(folder, 0700) && ::lchown(folder.c_str(), job.owner.uid, job.owner.gid) != 0) {
    log_warning(describe(system_error(folder, "hand the folder to its user")));
  }

  pb::HelperOrder whole;
  pb::ContainerOrder& order = *whole.mutable_container();
  *order.mutable_context() = launch.group == 0
                                 ? master_context(site_, launch)
                                 : parse_message<pb::LaunchContext>(launch.request).value();
  order.set_user_folder(folder);
  order.set_application(application);
  order.set_container(to_text(container_id(job, launch.master_number, launch.attempt.serial)));
  order.set_cache_bytes(site_.config.cache_bytes);

  Environment fixed{{"CONTAINER_ID", order.container()},
                    {"NM_HOST", std::string(kNodeHost)},
                    {"NM_PORT", std::to_string(site_.rpc_port)},
                    {"NM_HTTP_PORT", std::to_string(site_.http_port)},
                    {"USER", job.owner.name},
                    {"LOGNAME", job.owner.name}};
  if (launch.group == 0) {
    fixed["APP_SUBMIT_TIME_ENV"] = std::to_string(job.submitted.time_since_epoch().count());
    fixed["APPLICATION_WEB_PROXY_BASE"] = compose("{}{}", kProxyPrefix, application);
  }
  for (const auto& [name, value] : fixed) {
    pb::Entry& variable = *order.add_variables();
    variable.set_key(name);
    variable.set_value(value);
  }
  return {
      .command = helper_command(), .env = node_environment(), .input = whole.SerializeAsString()};
}

void Containers::on_job_over(JobId id) {
  const auto clean = [&]() -> Result<> {
    return sweep(TRY(store_.find_job(id)).value().job->owner.uid);
  };
  if (const Result<> swept = clean(); !swept) log_warning(describe(swept.error()));
}

Result<> Containers::sweep(std::uint32_t uid) {
  pb::HelperOrder whole;
  pb::SweepOrder& order = *whole.mutable_sweep();
  const std::string folder = folder_of(uid);
  for (const std::string& application :
       list_folder(compose("{}/{}", folder, kApplicationsFolder))) {
    const std::optional<JobId> job = TRY(store_.find_external(application));
    if (job && is_over(TRY(store_.find_job(*job)).value().status.state)) {
      order.add_applications(application);
    }
  }
  struct stat facts{};
  if (order.applications().empty() || ::stat(folder.c_str(), &facts) != 0) return {};
  order.set_uid(uid);
  order.set_gid(facts.st_gid);
  order.set_user_folder(folder);
  order.set_cache_bytes(site_.config.cache_bytes);

  const Fd input = TRY(memory_file(whole.SerializeAsString()));
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input.get(), STDIN_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  pid_t pid = 0;
  const std::vector<std::string> command = helper_command();
  const int problem = ::posix_spawn(&pid, command[0].c_str(), &files, nullptr,
                                    exec_array(command).data(), exec_array({}).data());
  posix_spawn_file_actions_destroy(&files);
  if (problem != 0) return fail(system_error(folder, "start cleaning up", problem));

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
