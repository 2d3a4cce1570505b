#include "yarn/sidecar/sidecar_start.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "os/files.h"
#include "os/process.h"
#include "yarn/node/hadoop_environment.h"
#include "yarn/sidecar/jail.h"

namespace heddle::yarn {
namespace {

using Words = std::vector<std::string>;

// The services move bytes with sendfile and hold little, so the heap stays close to what is live,
// and neither a parallel collector nor the optimising compiler would earn its memory. Nor would the
// JDK's archive of classes, or code that is compiled only for the start. Netty's buffer pools grow
// by 256 KiB and not by 4 MiB. java_options come later, and so override these.
constexpr std::array kSidecarJavaOptions{"-XX:+IgnoreUnrecognizedVMOptions",
                                         "-XX:+UseSerialGC",
                                         "-XX:TieredStopAtLevel=1",
                                         "-XX:CompileThresholdScaling=10",
                                         "-Xshare:off",
                                         "-XX:NewRatio=8",
                                         "-XX:MinHeapFreeRatio=10",
                                         "-XX:MaxHeapFreeRatio=30",
                                         "-Xms8m",
                                         "-Xmx1g",
                                         "-XX:-UsePerfData",
                                         "-XX:+ExitOnOutOfMemoryError",
                                         "--add-opens=java.base/java.lang=ALL-UNNAMED",
                                         "--add-opens=java.base/java.nio=ALL-UNNAMED",
                                         "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
                                         "-Dio.netty.allocator.maxOrder=5",
                                         "-Dlog4j.configuration=file:log4j.properties"};

// It turns push-based shuffle on.
constexpr const char* kSparkMergerSetting =
    "spark.shuffle.push.server.mergedShuffleFileManagerImpl";

Result<Words> ask_hadoop_for_classpath(Words command) {
  constexpr const char* kRemedy =
      "set classpath under [yarn.sidecar], or give the daemon HADOOP_HOME";
  if (command.empty()) {
    const Result<std::string> hadoop = find_hadoop();
    if (!hadoop) return invalid("there is no `hadoop` to ask for its classpath", kRemedy);
    command.push_back(*hadoop);
  }
  command.emplace_back("classpath");
  const Fd answer = TRY(memory_file(""));
  int status = 0;
  ::waitpid(TRY(spawn(command, {.output = answer.get(), .keeps_stderr = true})), &status, 0);
  if (status != 0) return invalid("`hadoop classpath` failed", kRemedy);
  ::lseek(answer.get(), 0, SEEK_SET);
  const std::string text = TRY(read_rest(answer, "`hadoop classpath`"));
  const std::vector<std::string_view> entries = split(trim(text), ':');
  return Words(entries.begin(), entries.end());
}

// Returns the entries that exist, by their real paths, and adds to `folders` all that they need.
Words resolve_classpath(const Words& classpath, std::set<std::string>& folders) {
  Words resolved;
  for (const std::string& entry : classpath) {
    const bool is_wildcard = entry.ends_with("/*");
    std::error_code missing;
    const std::string real =
        std::filesystem::canonical(is_wildcard ? parent_of(entry) : entry, missing);
    if (missing) continue;
    resolved.push_back(is_wildcard ? real + "/*" : real);
    folders.insert(real);
    // Packages fill such folders with links.
    for (const std::string& name : list_folder(real)) {
      const std::string inner = compose("{}/{}", real, name);
      if (!std::filesystem::is_symlink(inner) || !std::filesystem::is_regular_file(inner)) continue;
      folders.insert(std::filesystem::canonical(inner).parent_path());
    }
  }
  return resolved;
}

// The lock lasts through exec, and tells the daemon this process's id.
Result<> take_sidecar_lock(const SidecarFiles& files) {
  Fd lock = TRY(open_file(files.lock(), O_RDWR | O_CREAT));
  struct flock whole{.l_type = F_WRLCK};
  if (::fcntl(lock.get(), F_SETLK, &whole) != 0) return fail(system_error(files.lock(), "lock"));
  ::fcntl(lock.release(), F_SETFD, 0);
  return {};
}

Result<> become_sidecar() try {
  const Json order = Json::from_cbor(TRY(read_rest(Fd(::dup(STDIN_FILENO)), "the order")));
  const SidecarFiles files{order.at("folder")};
  TRY(take_sidecar_lock(files));
  default_homes();
  const std::optional<std::string> java_home = environment_value("JAVA_HOME");
  if (!java_home) return invalid("there is no Java", "install it, or give the daemon JAVA_HOME");
  const std::filesystem::path java = std::filesystem::canonical(*java_home + "/bin/java");

  std::set<std::string> programs{java.parent_path().parent_path(), files.applications()};
  Words classpath = order.at("classpath");
  if (classpath.empty()) classpath = TRY(ask_hadoop_for_classpath(order.at("hadoop_command")));
  classpath = resolve_classpath(classpath, programs);
  classpath.push_back(files.work() + "/classes");
  Words command{java};
  command.insert(command.end(), kSidecarJavaOptions.begin(), kSidecarJavaOptions.end());
  // LevelDB unpacks its native library there, and Java loads one only by an absolute path.
  command.push_back(compose("-Djava.io.tmpdir={}/tmp", files.work()));
  for (const auto& [name, own] : order.at("own_classpaths").get<std::map<std::string, Words>>()) {
    const Words found = resolve_classpath(own, programs);
    if (found.empty()) {
      return invalid(compose("nothing on the classpath of {} exists", name), "check its paths");
    }
    command.push_back(compose("-Dclasspath.{}={}", name, join(found, ":")));
  }
  // A daemon that is not root's runs all containers as its own user.
  const bool has_many_users = ::geteuid() == 0;
  const bool isolates = order.at("isolate");
  if (has_many_users && !isolates) command.emplace_back("-Dheddle.unguarded=true");
  const Words local_dirs = order.at("local_dirs");
  for (const Words& more : {order.at("java_options").get<Words>(), {"Sidecar"}, local_dirs}) {
    command.insert(command.end(), more.begin(), more.end());
  }

  if (has_many_users && isolates) {
    TRY(make_folder(files.folder + "/root", 0700));
    Result<> entered = enter_jail({.mount_point = files.folder + "/root",
                                   .programs = {programs.begin(), programs.end()},
                                   .own_folder = files.work(),
                                   .users_folders = local_dirs,
                                   .writes_users_folders = order.at("merges_blocks").get<bool>()});
    if (!entered) {
      entered.error().remedy =
          "it needs Linux 5.12 and CAP_SYS_ADMIN; where all users may read all files, set "
          "isolate = false under [yarn.sidecar]";
      return entered;
    }
  }
  std::filesystem::current_path(files.work());
  ::umask(0022);  // Executors read the merged blocks that Spark's service writes.
  ::setenv("CLASSPATH", join(classpath, ":").c_str(), /*replace=*/1);
  ::setenv("MALLOC_ARENA_MAX", "1", /*replace=*/0);
  ::execv(java.c_str(), exec_array(command).data());
  return fail(system_error(java.native(), "start"));
} catch (const std::filesystem::filesystem_error& problem) {
  return fail(system_error(problem.path1().native(), "use the file", problem.code().value()));
}

}  // namespace

std::string sidecar_order(const SidecarFiles& files, const YarnConfig& config,
                          const std::vector<std::string>& local_dirs) {
  std::map<std::string, Words> own_classpaths;
  bool merges_blocks = false;
  for (const auto& [name, service] : config.services) {
    merges_blocks = merges_blocks || service.settings.contains(kSparkMergerSetting);
    if (!service.classpath.empty()) own_classpaths[name] = service.classpath;
  }
  // In CBOR, since paths need not be UTF-8.
  std::string order;
  Json::to_cbor({{"folder", files.folder},
                 {"classpath", config.sidecar.classpath},
                 {"own_classpaths", own_classpaths},
                 {"hadoop_command", config.hadoop_command},
                 {"java_options", config.sidecar.java_options},
                 {"isolate", config.sidecar.isolate},
                 {"merges_blocks", merges_blocks},
                 {"local_dirs", local_dirs}},
                order);
  return order;
}

int run_sidecar() {
  // On one line, which the daemon gives as the reason.
  std::ignore = write_all(STDERR_FILENO, describe(become_sidecar().error()) + "\n", "");
  return 1;
}

}  // namespace heddle::yarn
