#include "cli/commands/commands.h"

#include <map>

namespace heddle {

Command find_command(std::string_view name) {
  const std::map<std::string_view, Command> commands{{"audit", audit_command},
                                                     {"authority", authority_command},
                                                     {"budget", budget_command},
                                                     {"cancel", cancel_command},
                                                     {"config", config_command},
                                                     {"doctor", doctor_command},
                                                     {"generate", generate_command},
                                                     {"jobs", jobs_command},
                                                     {"join-token", join_token_command},
                                                     {"login", login_command},
                                                     {"logout", logout_command},
                                                     {"logs", logs_command},
                                                     {"mpi", mpi_command},
                                                     {"node", node_command},
                                                     {"nodes", nodes_command},
                                                     {"queues", queues_command},
                                                     {"reload", reload_command},
                                                     {"run", run_command},
                                                     {"set", set_command},
                                                     {"show", show_command},
                                                     {"sim", sim_command},
                                                     {"status", status_command},
                                                     {"submit", submit_command},
                                                     {"task", task_command},
                                                     {"token", token_command},
                                                     {"top", top_command},
                                                     {"ui", ui_command},
                                                     {"usage", usage_command},
                                                     {"wait", wait_command},
                                                     {"why", why_command},
                                                     {"yarn-conf", yarn_conf_command}};
  return commands.contains(name) ? commands.at(name) : nullptr;
}

}  // namespace heddle
