#include "cli/job_document.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "agent/gang_variables.h"
#include "agent/supervisor/task_rlimits.h"
#include "base/text.h"
#include "client/login.h"
#include "codec/job_reader.h"
#include "os/files.h"
#include "os/process.h"

namespace heddle {
namespace {

Json number_or_text(std::string_view written) {
  const std::optional<double> number = parse_number<double>(written);
  return number && std::isfinite(*number) ? Json(*number) : bytes_to_json(written);
}

Json list_of(std::string_view written) {
  Json names = Json::array();
  for (std::string_view name : split(written, ',')) {
    name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
    names.push_back(bytes_to_json(name.substr(0, name.find_last_not_of(' ') + 1)));
  }
  return names;
}

// A job that a gang's member submits has no place in that gang, and must not take its port.
bool is_of_submitters_gang(std::string_view variable) {
  return std::ranges::count(kGangVariables, variable) > 0 && std::getenv("HEDDLE_RANK") != nullptr;
}

// These name the submitter's machine, or sockets and folders of its login, which a job outlasts.
// On a node they would lead nowhere, or to another user's.
bool is_of_submitters_login(std::string_view variable) {
  constexpr auto kOfLogin = std::to_array<std::string_view>({"HOST",
                                                             "HOSTNAME",
                                                             "TMPDIR",
                                                             "TMP",
                                                             "TEMP",
                                                             "TEMPDIR",
                                                             "XDG_RUNTIME_DIR",
                                                             "XDG_SEAT",
                                                             "XDG_VTNR",
                                                             "DBUS_SESSION_BUS_ADDRESS",
                                                             "DISPLAY",
                                                             "WAYLAND_DISPLAY",
                                                             "XAUTHORITY",
                                                             "SSH_AGENT_PID",
                                                             "SSH_AUTH_SOCK",
                                                             "SSH_CLIENT",
                                                             "SSH_CONNECTION",
                                                             "SSH_TTY",
                                                             "GPG_TTY",
                                                             "STY",
                                                             "TMUX",
                                                             "TMUX_PANE",
                                                             "INVOCATION_ID",
                                                             "JOURNAL_STREAM",
                                                             "NOTIFY_SOCKET"});
  return std::ranges::count(kOfLogin, variable) > 0 || variable.starts_with("XDG_SESSION_");
}

void inherit_rlimits(Json& limits) {
  if (!limits.is_null() && !limits.is_object()) return;
  for (const auto& [name, limit] : own_rlimits()) {
    limits.emplace(name, limit == kNoRlimit ? Json("unlimited") : Json(limit));
  }
}

}  // namespace

Result<Json> flag_value(const JobFlag& flag, const std::string& written) {
  if (flag.placeholder == "N") return number_or_text(written);
  if (flag.is_switch() && (written == "true" || written == "false")) return Json(written == "true");
  if (flag.is_list()) return list_of(written);
  if (!flag.is_table()) return bytes_to_json(written);
  Json table = Json::object();
  for (std::string_view entry : split(written, ',')) {
    entry.remove_prefix(std::min(entry.find_first_not_of(' '), entry.size()));
    const std::size_t equals = entry.find('=');
    const std::string name(entry.substr(0, equals));
    if (equals == std::string_view::npos || table.contains(name)) {
      return fail(
          {.place = flag.flag(),
           .cause = quote(name) + (table.contains(name) ? " is given twice" : " has no count"),
           .remedy = "write gpu=1, or gpu=1,fpga=2"});
    }
    table[name] = number_or_text(entry.substr(equals + 1));
  }
  return table;
}

Result<JobDocument> JobDocument::build(const Options& options) {
  JobDocument job;
  TRY(job.load(options));
  TRY(job.apply_flags(options));
  TRY(job.inherit());
  Result<JobSpec> spec = read_job(job.document_);
  if (!spec) return fail(job.locate(spec.error()));
  job.spec_ = *std::move(spec);
  return job;
}

Result<> JobDocument::load(const Options& options) {
  if (!options.job_file) {
    Json& command = document_["group"][0]["command"];
    for (const std::string& argument : options.command) command.push_back(bytes_to_json(argument));
    return {};
  }
  const std::string& path = *options.job_file;
  Result<TomlFile> file = load_toml(path);
  if (!file) {
    if (!path.ends_with(".toml") && (!exists(path) || ::access(path.c_str(), X_OK) == 0)) {
      return invalid(quote(path) + " is not a job file",
                     "to run it as a program, put -- before it");
    }
    return fail(file.error());
  }
  file_ = *std::move(file);
  document_ = std::move(file_->document);
  if (const std::string stem = std::filesystem::path(path).stem();
      path.ends_with(".toml") && is_utf8(stem)) {
    document_.emplace("name", stem);
  }
  return {};
}

Result<> JobDocument::apply_flags(const Options& options) {
  for (const JobFlag& flag : kJobFlags) {
    const std::string key(flag.key);
    const auto given = options.job_flags.find(key);
    if (given == options.job_flags.end()) continue;
    Json* table = &document_;
    if (flag.of_group) {
      Json& groups = document_["group"];
      if (!groups.is_array() || groups.size() != 1 || !groups[0].is_object()) {
        return fail({.place = flag.flag(),
                     .cause = "this flag is for a job with exactly one group",
                     .remedy = compose("set {} in the file, under each [[group]]", key)});
      }
      table = &groups[0];
    }
    (*table)[key] = TRY(flag_value(flag, given->second));
    flags_by_key_path_[flag.of_group ? "group[0]." + key : key] = flag.flag();
  }

  for (const std::string& assignment : options.env) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos || equals == 0) {
      return fail({.place = "--env",
                   .cause = quote(assignment) + " does not set a variable",
                   .remedy = "write NAME=VALUE"});
    }
    if (Json& env = document_["env"]; env.is_null() || env.is_object()) {
      env[assignment.substr(0, equals)] = bytes_to_json(assignment.substr(equals + 1));
    }
  }
  return {};
}

// A value of the wrong type is left for read_job() to refuse.
Result<> JobDocument::inherit() {
  Json& workdir = document_["workdir"];
  const std::optional<std::string> given = workdir.is_null() ? "" : bytes_from_json(workdir);
  if (given && !given->starts_with('/')) {
    std::error_code problem;
    const std::filesystem::path here = std::filesystem::current_path(problem);
    if (problem) return invalid("the current folder no longer exists", "cd to one that does");
    workdir = bytes_to_json((given->empty() ? here : here / *given).native());
  }

  const mode_t mask = ::umask(0);
  ::umask(mask);
  document_.emplace("umask", mask);
  inherit_rlimits(document_["rlimits"]);

  Json& env = document_["env"];
  if (env.is_null()) env = Json::object();
  if (!env.is_object()) return {};
  if (given && !given->empty()) env.emplace("PWD", workdir);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view assignment(*entry);
    const std::string_view name = assignment.substr(0, assignment.find('='));
    if (name.empty() || name == assignment || !is_utf8(name) || is_of_submitters_gang(name)) {
      continue;
    }
    if (is_of_submitters_login(name)) continue;
    // A job that needs the submitter's token must be given it on purpose.
    if (name == kManagerVariable || name == kTokenVariable) continue;
    env.emplace(std::string(name), bytes_to_json(assignment.substr(name.size() + 1)));
  }
  return {};
}

Result<> JobDocument::check_paths() const {
  if (::access((spec_.workdir + "/.").c_str(), X_OK) != 0) {
    Error error = system_error("workdir", "enter " + quote(spec_.workdir));
    error.code = ErrorCode::kInvalid;
    return fail(locate(error));
  }
  for (std::size_t group = 0; group < spec_.groups.size(); ++group) {
    Result<std::string> found =
        find_program(spec_.groups[group].command[0], spec_.workdir, spec_.env);
    if (found) continue;
    found.error().place = compose("group[{}].command", group);
    return fail(locate(found.error()));
  }
  return {};
}

Error JobDocument::locate(Error error) const {
  const auto flag = std::ranges::find_if(flags_by_key_path_, [&](const auto& entry) {
    return error.place == entry.first || error.place.starts_with(entry.first + ".");
  });
  if (flag != flags_by_key_path_.end()) {
    error.place = flag->second;
  } else if (file_) {
    return file_->locate(std::move(error));
  } else if (error.place == "group[0].command") {
    error.place = "command";
  }
  return error;
}

}  // namespace heddle
