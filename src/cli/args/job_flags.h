#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace heddle {

// A job file's key, as a flag.
struct JobFlag {
  std::string_view key;
  // "N" marks a number, "NAME=N" a table of them, "NAME,..." a list, and none a switch.
  std::string_view placeholder;
  std::string_view help;
  bool of_group = false;

  [[nodiscard]] bool is_table() const { return placeholder.find('=') != std::string_view::npos; }
  [[nodiscard]] bool is_list() const { return placeholder == "NAME,..."; }
  [[nodiscard]] bool is_switch() const { return placeholder.empty(); }

  [[nodiscard]] std::string flag() const {
    std::string name = "--" + std::string(key);
    std::ranges::replace(name, '_', '-');
    return name;
  }
};

constexpr auto kJobFlags = std::to_array<JobFlag>({
    {"name", "TEXT", "The job's name (default: the program's or the file's)"},
    {"count", "N", "How many tasks (default 1)", true},
    {"memory", "SIZE", "Memory for each task, such as 512MiB (default 1GiB)", true},
    {"cores", "N", "Cores for each task; makes the job reserved, unless --cpu says otherwise",
     true},
    {"resources", "NAME=N,...", "Named resources for each task, such as gpu=1", true},
    {"cpu", "CLASS", "reserved, shared or idle (default: the queue's, usually shared)"},
    {"cpu_shares", "N", "The job's CPU weight beside others, 1 to 10000 (default 1)"},
    {"cpu_cap", "N", "The most cores that a task may use, even on an idle machine"},
    {"time_limit", "TIME", "Stop a task after this long, such as 1h30m"},
    {"retries", "N", "How often to run a failed task again (default 0)"},
    {"grace", "TIME", "The time between the notice signal and SIGKILL (default 15s)"},
    {"notice_signal", "SIGNAL", "What tells a task to stop (default SIGTERM)"},
    {"io_read_limit", "SIZE", "Bytes a second that a task may read from each disk"},
    {"io_write_limit", "SIZE", "Bytes a second that a task may write to each disk"},
    {"max_processes", "N", "The most processes and threads in a task"},
    {"workdir", "DIR", "Where tasks start (default: here)"},
    {"queue", "NAME", "The queue, such as research.ml (default: default)"},
    {"priority", "N", "Its rank in its queue; larger is more urgent (default: the queue's)"},
    {"gang", "", "Start all tasks together or not at all, and restart them together"},
    {"fence", "",
     "Kill a task, rather than freeze it, if its node loses the manager for long; --fence=false "
     "lets it run on"},
    {"near", "PLACE", "Keep all tasks in one node, rack or zone"},
    {"prefer_near", "PLACE", "Take as few as possible of: node, rack or zone"},
    {"labels", "NAME,...", "Labels that a task's node must all have", true},
    {"tags", "NAME,...", "Tags of these tasks, for --avoid and --with to name", true},
    {"avoid", "NAME,...", "Share no node with a task that has one of these tags", true},
    {"with", "NAME,...", "Run only on a node where other tasks have these tags", true},
    {"spread", "PLACE", "At most one task in each node, rack or zone", true},
    {"max_per_node", "N", "The most tasks on one node", true},
    {"prefer_nodes", "NAME,...", "Wait briefly for one of these nodes", true},
    {"preempt_cost", "N", "How dear a task's lost work is beside others' (default 1)", true},
});

inline const JobFlag& find_job_flag(std::string_view key) {
  return *std::ranges::find(kJobFlags, key, &JobFlag::key);
}

}  // namespace heddle
