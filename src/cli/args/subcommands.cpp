#include "cli/args/subcommands.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/args/job_flags.h"

namespace heddle {
namespace {

constexpr std::string_view kDirHelp =
    "The state folder (default: HEDDLE_DIR, else /var/lib/heddle or ~/.local/state/heddle)";

CLI::Option* add_text(CLI::App& app, const std::string& name, std::string_view placeholder,
                      std::string_view help, const std::function<void(const std::string&)>& store) {
  return app.add_option_function<std::string>(name, store, std::string(help))
      ->type_name(std::string(placeholder))
      ->take_last();
}

// `target` is a string, or an optional one.
CLI::Option* add_value(CLI::App& app, const std::string& name, std::string_view placeholder,
                       std::string_view help, auto& target) {
  return add_text(app, name, placeholder, help,
                  [&target](const std::string& value) { target = value; });
}

// It refuses a second word, where a value takes the last.
CLI::Option* add_operand(CLI::App& app, const std::string& name, std::string_view placeholder,
                         std::string_view help, auto& target) {
  return add_value(app, name, placeholder, help, target)
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
}

void add_nothing(CLI::App& /*app*/, Options& /*options*/) {}

CLI::Option* add_job_flag(CLI::App& app, const JobFlag& flag, Options& options) {
  const auto store = [&options, key = std::string(flag.key)](const std::string& value) {
    options.job_flags[key] = value;
  };
  if (flag.is_switch()) {
    return app.add_flag(flag.flag())->description(std::string(flag.help))->each(store);
  }
  CLI::Option* const option = add_text(app, flag.flag(), flag.placeholder, flag.help, store);
  return flag.is_table() || flag.is_list() ? option->join(',') : option;
}

void add_json(CLI::App& app, Options& options) {
  app.add_flag("--json", options.json, "Print JSON");
}

CLI::Option* add_filter(CLI::App& app, const std::string& name, std::string_view placeholder,
                        std::string_view help, Options& options) {
  return add_text(app, "--" + name, placeholder, help,
                  [&options, name](const std::string& value) { options.filters[name] = value; });
}

// A second value is refused, since dropping the first would not cancel what the user has written.
void add_job_filters(CLI::App& app, Options& options) {
  const auto add = [&](const std::string& name, std::string_view placeholder,
                       std::string_view help) {
    return add_filter(app, name, placeholder, help, options)
        ->multi_option_policy(CLI::MultiOptionPolicy::Throw)
        ->group("Filters");
  };
  add("user", "NAME", "Only this user's jobs");
  add("queue", "PATH", "Only those in this queue, or beneath it");
  add("state", "STATE,...", "Only those in one of these states")->join(',');
  add("name", "PATTERN", "Only those of this name, in which * stands for any text");
  add("node", "NAME", "Only those that have a task on this node now");
  add("since", "WHEN", "Only those submitted since then: 2h, yesterday, 2026-03-01");
}

void add_accounting(CLI::App& app, Options& options) {
  add_filter(app, "since", "WHEN", "From then on: 2026-03-01, 2026-03, yesterday, 7d", options);
  add_filter(app, "until", "WHEN", "Up to then; a day or a month counts in full", options);
  add_filter(app, "user", "NAME", "Only this user's", options);
  app.add_flag("--csv", options.csv, "Print CSV");
  add_json(app, options);
}

void add_daemon(CLI::App& app, Options& options) {
  add_value(app, "--config", "FILE", "A TOML file of settings, or one of YARN's XML files",
            options.config);
  app.add_flag("--any-port", options.any_port,
               "Pick free TCP ports, and keep them for this folder");
}

void add_own_node(CLI::App& app, Options& options) {
  app.add_flag("--keep-tasks", options.keep_tasks,
               "On SIGINT or SIGTERM, leave tasks running for the next daemon");
  add_value(app, "--cgroup", "DIR",
            "On cgroup v2, keep tasks beneath this cgroup, given from the daemon's own",
            options.cgroup);
}

void add_prefix(CLI::App& app, Options& options) {
  app.add_flag("--prefix", options.prefix,
               "Start each line with its task (the default for several tasks on a terminal)");
}

void add_one_job(CLI::App& app, Options& options) {
  add_text(app, "JOB", "ID", "The job's id, or its YARN application's",
           [&options](const std::string& id) { options.jobs = {id}; })
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw)
      ->required();
}

CLI::Option* add_many_jobs(CLI::App& app, Options& options) {
  return app.add_option("JOB", options.jobs, "The jobs' ids, or their YARN applications'")
      ->type_name("ID");
}

void add_submission(CLI::App& app, Options& options) {
  for (const JobFlag& flag : kJobFlags) add_job_flag(app, flag, options)->group("Job");
  app.add_option("-e,--env", options.env, "Set a variable, on top of your own; may be repeated")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false)
      ->group("Job");
  app.add_flag("--no-check", options.no_check,
               "Accept a program or workdir that does not exist yet");
}

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"up", "Run the daemon for this machine, in the foreground",
     [](CLI::App& app, Options& options) {
       add_daemon(app, options);
       add_own_node(app, options);
     },
     "heddle up --dir /var/lib/heddle"},
    {"manager", "Run a cluster's manager, in the foreground", add_daemon,
     "heddle manager --config heddle.toml"},
    {"agent", "Run this machine as a node of a cluster, in the foreground",
     [](CLI::App& app, Options& options) {
       add_value(app, "--join", "ADDR,...", "A manager's address; it is remembered", options.join);
       add_value(app, "--token", "TOKEN", "From `heddle join-token`; needed only the first time",
                 options.token);
       add_value(app, "--token-file", "FILE", "The same, out of other users' sight",
                 options.token_file);
       add_value(app, "--name", "NAME", "The node's name (default: the config's, or the host's)",
                 options.node);
       add_daemon(app, options);
       add_own_node(app, options);
     },
     "heddle agent --join m1:8031 --token-file join.token"},
    {"node", "Take a node out of service, or put it back: node drain|resume|remove NODE",
     [](CLI::App& app, Options& options) {
       add_value(app, "ACTION", "drain|resume|remove", "What to do", options.action)->required();
       add_operand(app, "NODE", "NAME", "The node", options.node)->required();
       add_value(app, "--deadline", "TIME",
                 "For drain: stop the tasks that are left after this long, to run elsewhere",
                 options.deadline);
       app.add_flag("--keep-token", options.keep_token,
                    "For remove: let the token with which it joined stay good, for it too");
       add_json(app, options);
     },
     "heddle node drain n7 --deadline 1h\n  heddle node resume n7"},
    {"run", "Run a job, stream its output, and exit with its status",
     [](CLI::App& app, Options& options) {
       add_submission(app, options);
       add_prefix(app, options);
     },
     "heddle run --cpu-shares 9 --memory 4GiB -- python train.py\n  heddle run job.toml"},
    {"submit", "Queue a job and print its id",
     [](CLI::App& app, Options& options) {
       add_submission(app, options);
       add_json(app, options);
     },
     "heddle submit --count 100 --retries 2 -- ./step.sh\n  heddle submit job.toml"},
    {"jobs", "List the unfinished jobs that you may see",
     [](CLI::App& app, Options& options) {
       app.add_flag("-a,--all", options.all, "List finished jobs too, as --state and --since do");
       add_job_filters(app, options);
       add_json(app, options);
     },
     "heddle jobs --all\n  heddle jobs --state failed --since yesterday"},
    {"show", "Show a job and its tasks",
     [](CLI::App& app, Options& options) {
       add_one_job(app, options);
       app.add_flag("-a,--all", options.all, "List every task, however many there are");
       add_json(app, options);
     },
     "heddle show 7"},
    {"why", "Say why a job waits, and when it may start",
     [](CLI::App& app, Options& options) {
       add_one_job(app, options);
       add_json(app, options);
     },
     "heddle why 7"},
    {"logs", "Print a job's standard output and standard error",
     [](CLI::App& app, Options& options) {
       add_one_job(app, options);
       app.add_flag("-f,--follow", options.follow, "Go on until the job ends");
       add_value(app, "--task", "TASK",
                 "Only this task, group or container: worker.3, 3, worker or container_...",
                 options.task);
       add_value(app, "--attempt", "N", "Only each task's Nth attempt", options.attempt);
       CLI::Option* const tail =
           add_value(app, "--tail", "N", "Only the last N lines of each log", options.tail);
       CLI::Option* const file = add_value(
           app, "--file", "NAME",
           "Print this file of a container's log folder, or stdout or stderr", options.log_file);
       CLI::Option* const list =
           app.add_flag("--list", options.list_files, "List the log files, and print none");
       list->excludes(tail, file, "--follow");
       app.add_flag("--json", options.json, "With --list, print JSON")->needs(list);
       add_prefix(app, options);
     },
     "heddle logs -f 7 --task worker.0"},
    {"wait", "Wait for jobs; exit 0 only if all succeeded",
     [](CLI::App& app, Options& options) {
       add_many_jobs(app, options)->required();
       add_json(app, options);
     },
     "heddle wait 7 8 && echo done"},
    {"cancel", "Stop jobs, by id or by filters, and wait until their processes are gone",
     [](CLI::App& app, Options& options) {
       add_many_jobs(app, options);
       add_job_filters(app, options);
       app.add_flag("--now", options.now, "Kill at once, without notice or grace");
       app.add_flag("--no-wait", options.no_wait, "Return as soon as the request is stored");
       add_json(app, options);
     },
     "heddle cancel 7 8\n  heddle cancel --name 'sweep-*' --state pending"},
    {"set", "Change a pending or running job",
     [](CLI::App& app, Options& options) {
       add_one_job(app, options);
       add_job_flag(app, find_job_flag("cpu_shares"), options)
           ->description("The job's new CPU weight, 1 to 10000");
       add_job_flag(app, find_job_flag("priority"), options)
           ->description("The job's new priority in its queue; larger is more urgent");
       add_job_flag(app, find_job_flag("queue"), options)->description("The queue to move it to");
       add_json(app, options);
     },
     "heddle set 7 --cpu-shares 9\n  heddle set 7 --queue research.ml --priority 5"},
    {"task", "From a running task: say that it has checkpointed, or what its work is worth",
     [](CLI::App& app, Options& options) {
       add_value(app, "ACTION", "checkpointed|cost", "What to report", options.action)->required();
       add_value(app, "COST", "N", "For cost: the task's new preempt_cost", options.cost);
       add_json(app, options);
     },
     "heddle task checkpointed\n  heddle task cost 10"},
    {"mpi", "From each task of a gang: run one rank of an Open MPI program, mpi -- PROGRAM...",
     add_nothing, "heddle run --gang --count 4 -- heddle mpi -- ./solver input.dat"},
    {"ui", "Open the dashboard in your browser, signed in as you",
     [](CLI::App& app, Options& options) {
       app.add_flag("--print", options.print_url, "Only print the link, which works once");
       add_json(app, options);
     },
     "heddle ui\n  heddle ui --print"},
    {"top", "Show the CPU and memory that running jobs use",
     [](CLI::App& app, Options& options) {
       add_value(app, "--interval", "TIME", "How long each measurement takes (default 1s)",
                 options.interval);
       app.add_flag("--once", options.once, "Print one measurement (the default off a terminal)");
       add_json(app, options);
     },
     "heddle top --once --interval 5s"},
    {"queues", "List the queues, with their shares and their use", add_json, "heddle queues"},
    {"budget", "The market: budget show [QUEUE], rate QUEUE X, add QUEUE X, or ledger QUEUE",
     [](CLI::App& app, Options& options) {
       add_value(app, "ACTION", "show|rate|add|ledger", "What to do (default: show)",
                 options.action);
       add_value(app, "QUEUE", "PATH", "A queue of the market", options.queue);
       add_operand(app, "X", "CREDITS",
                   "For rate: credits for each interval, or 'default'. For add: the amount",
                   options.credits);
       app.add_flag("--csv", options.csv, "For ledger: print CSV");
       add_json(app, options);
     },
     "heddle budget show\n  heddle budget rate research 45\n  heddle budget ledger research --csv"},
    {"usage", "Show core-hours and memory-hours by user and queue",
     [](CLI::App& app, Options& options) {
       add_filter(app, "by", "KEY,...", "Any of user, queue and day (default: user,queue)",
                  options);
       add_filter(app, "queue", "PATH", "Only this queue, and those beneath it", options);
       app.add_flag("--recent", options.recent,
                    "Show recent use against what was due, which decides whose turn it is");
       add_accounting(app, options);
     },
     "heddle usage --since 7d\n  heddle usage --recent\n  heddle usage --since 2026-03 --until "
     "2026-03 --by queue --csv"},
    {"audit", "List who changed what, and when",
     [](CLI::App& app, Options& options) {
       add_filter(app, "action", "ACTION", "Only this action or kind: job.cancel, node", options);
       add_filter(app, "target", "NAME", "Only this job, node, queue or token", options);
       add_filter(app, "limit", "N", "Only the latest N (default: 100 in a table without --since)",
                  options);
       add_accounting(app, options);
     },
     "heddle audit --since yesterday --user ann\n  heddle audit --action job --target 7"},
    {"nodes", "List the nodes and the room taken on each, or what runs on one",
     [](CLI::App& app, Options& options) {
       add_operand(app, "NODE", "NAME", "List the tasks on this node", options.node);
       add_json(app, options);
     },
     "heddle nodes\n  heddle nodes n7"},
    {"status", "Show the daemon's state and addresses", add_json, "heddle status"},
    {"join-token", "Print a token with which agents can join the cluster",
     [](CLI::App& app, Options& options) {
       add_value(app, "--ttl", "TIME", "How long it lets agents join (default 24h)", options.ttl);
       add_json(app, options);
     },
     "heddle join-token --ttl 1h"},
    {"token", "Make, list or revoke the tokens with which users log in",
     [](CLI::App& app, Options& options) {
       add_operand(app, "ACTION", "create|list|revoke", "What to do", options.action)->required();
       add_operand(app, "ID", "ID", "For revoke: the token's id", options.token_id);
       add_value(app, "--user", "NAME", "For create: whom it stands for (default: you)",
                 options.user);
       add_value(app, "--ttl", "TIME",
                 "For create: how long it lasts, or never to end (default 30d)", options.ttl);
       add_json(app, options);
     },
     "heddle token create --user ann --ttl 90d\n  heddle token revoke 3fa85f64"},
    {"authority", "Print or change the certificate by which clients know the cluster's managers",
     [](CLI::App& app, Options& options) {
       add_operand(app, "ACTION", "rotate|retire",
                   "Make a new authority, or stop trusting those before it", options.action);
       add_value(app, "--overlap", "TIME",
                 "For rotate: how long the old one is still trusted (default 90d)",
                 options.overlap);
       app.add_flag("--force", options.force, "For retire: even if that shuts nodes out");
       add_json(app, options);
     },
     "heddle authority > heddle.pem\n  heddle authority rotate --overlap 7d"},
    {"login", "Send later commands to a cluster's managers, with a token or a ticket",
     [](CLI::App& app, Options& options) {
       add_operand(app, "MANAGERS", "ADDR[,ADDR...]", "Their HTTPS addresses",
                   options.login_managers)
           ->required();
       add_value(app, "--token", "TOKEN", "From `heddle token create` (default: standard input)",
                 options.token);
       add_value(app, "--token-file", "FILE", "A file that holds the token", options.token_file);
       app.add_flag("--kerberos", options.by_ticket, "Get a token with your Kerberos ticket");
       add_json(app, options);
     },
     "heddle login head1:8090,head2:8090 --token-file my.token\n  heddle login head1 --kerberos"},
    {"logout", "Forget the saved login", add_nothing, "heddle logout"},
    {"doctor", "Say what this machine can enforce, and check its Kerberos",
     [](CLI::App& app, Options& options) {
       add_value(app, "--config", "FILE", "Whose [kerberos] to check (default: the daemon's)",
                 options.config);
       add_json(app, options);
     },
     "heddle doctor"},
    {"config", "Check a config, or make one from YARN's files: config check FILE|import XML...",
     [](CLI::App& app, Options& options) {
       add_value(app, "ACTION", "check|import", "What to do", options.action)->required();
       app.add_option("FILE", options.files, "TOML to check, or Hadoop's XML. No daemon is needed")
           ->type_name("PATH")
           ->required();
       add_json(app, options);
     },
     "heddle config check heddle.toml\n  heddle config import yarn-site.xml fair-scheduler.xml > "
     "heddle.toml"},
    {"reload", "Have the daemon read its config file again, and apply all of it or none", add_json,
     "heddle config check heddle.toml && heddle reload"},
    {"store", "Move a stopped daemon's store to etcd, or back a store up: store move|backup FILE",
     [](CLI::App& app, Options& options) {
       add_value(app, "ACTION", "move|backup", "What to do with the store", options.action)
           ->required();
       add_value(app, "FILE", "PATH", "For backup: the SQLite file to make", options.backup_file);
       add_value(app, "--config", "FILE",
                 "The config whose [etcd] says where the store is, or is to go", options.config);
     },
     "heddle store backup today.db\n  heddle store move --config heddle.toml"},
    {"sim", "Play a scenario, a trace or this cluster's history, on a virtual clock",
     [](CLI::App& app, Options& options) {
       add_operand(app, "SCENARIO", "FILE", "A TOML file of queues, nodes, jobs and events",
                   options.scenario);
       add_value(app, "--trace", "FILE",
                 "Replay a log: SWF, plain or gzipped, or Slurm's sacct --parsable2",
                 options.trace);
       app.add_flag("--history", options.history, "Replay this cluster's own recent jobs");
       add_value(app, "--since", "DURATION", "For --history: how far back (default: 24h)",
                 options.since);
       add_value(app, "--policy", "POLICY", "For a trace: fcfs, easy or turnaround",
                 options.policy);
       add_value(app, "--config", "FILE", "Take the queues from this config", options.config);
       add_value(app, "--compare", "FILE",
                 "Run the same workload under this config too, and show both", options.compare);
       add_value(app, "--cores", "N", "For a trace: the cluster's size", options.cores);
       add_value(app, "--html", "FILE", "Also write a report with plots", options.html);
       app.add_flag("--events", options.events, "Print every event, as JSON Lines");
       add_json(app, options);
     },
     "heddle sim scenario.toml --compare other.toml\n  heddle sim --trace log.swf.gz --policy "
     "easy\n  heddle sim --history --compare edited.toml --html report.html"},
    {"yarn-conf", "Write the settings that point Spark and the yarn command at this daemon",
     [](CLI::App& app, Options& options) {
       add_operand(app, "FOLDER", "DIR", "Where to write them", options.conf_folder)->required();
     },
     "heddle yarn-conf conf && HADOOP_CONF_DIR=conf spark-submit --master yarn job.py"},
    {"generate", "Print the manual page, or a shell's completions: generate man|bash|zsh|fish",
     [](CLI::App& app, Options& options) {
       add_operand(app, "WHAT", "man|bash|zsh|fish", "What to print", options.action)->required();
     },
     "heddle generate man | man -l -\n  source <(heddle generate bash)"},
    {"help", "Describe a command and its flags, or list the commands",
     [](CLI::App& app, Options& options) {
       add_operand(app, "COMMAND", "COMMAND", "The command", options.action);
     },
     "heddle help submit"},
});

}  // namespace

std::span<const Subcommand> all_subcommands() { return kSubcommands; }

void declare_dir(CLI::App& app, Options& options) {
  add_value(app, "--dir", "DIR", kDirHelp, options.dir);
}

}  // namespace heddle
