#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace heddle {

// The command line, parsed. Each command reads the members that it has flags for.
struct Options {  // NOLINT(clang-analyzer-optin.performance.Padding): there is only one.
  std::vector<std::string> arguments;  // As given, without the program's name.
  std::optional<std::string> dir;
  bool json = false;

  // up, sim and doctor
  std::optional<std::string> config;
  bool any_port = false;
  bool keep_tasks = false;
  std::optional<std::string> cgroup;

  // agent, node and nodes
  std::optional<std::string> join;
  std::optional<std::string> node;
  std::optional<std::string> deadline;

  // run, submit and set
  std::map<std::string, std::string> job_flags;  // By job key.
  std::vector<std::string> env;
  std::optional<std::string> job_file;
  std::vector<std::string> command;
  bool no_check = false;

  // The commands that name jobs
  std::vector<std::string> jobs;
  std::optional<std::string> task;
  bool all = false;
  bool follow = false;
  bool prefix = false;
  bool now = false;
  bool no_wait = false;

  // logs
  std::optional<std::string> attempt;
  std::optional<std::string> tail;
  std::optional<std::string> log_file;
  bool list_files = false;

  // config, task and help
  std::string action;
  std::vector<std::string> files;
  std::optional<std::string> cost;

  // join-token, token, login and agent
  std::optional<std::string> ttl;
  std::optional<std::string> user;
  std::optional<std::string> token_id;
  std::optional<std::string> token;
  std::optional<std::string> token_file;
  std::string login_managers;
  bool by_ticket = false;

  // authority
  std::optional<std::string> overlap;
  bool force = false;
  bool keep_token = false;

  // store
  std::optional<std::string> backup_file;

  // budget
  std::optional<std::string> queue;
  std::optional<std::string> credits;
  bool csv = false;
  bool recent = false;

  // audit, usage, jobs and cancel
  std::map<std::string, std::string> filters;  // By the API's name.

  // yarn-conf
  std::optional<std::string> conf_folder;

  // sim
  std::optional<std::string> scenario;
  std::optional<std::string> trace;
  std::optional<std::string> policy;
  std::optional<std::string> compare;
  std::optional<std::string> cores;
  std::optional<std::string> since;
  std::optional<std::string> html;
  bool history = false;
  bool events = false;

  // ui
  bool print_url = false;

  // top
  bool once = false;
  std::string interval = "1s";
};

}  // namespace heddle
