#include "codec/job_reader.h"

#include <csignal>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "base/signals.h"
#include "base/units.h"
#include "codec/fields.h"

namespace heddle {
namespace {

constexpr std::size_t kMaxGroups = 1000;
constexpr std::int64_t kMaxRetries = 10'000;

constexpr std::int64_t kMaxProcesses = 4'194'304;  // The kernel's PID_MAX_LIMIT.

enum class Purpose : std::uint8_t { kRun, kSimulate };

Result<CpuClass> as_cpu_class(const Json& value) {
  const auto cpu = value.is_string() ? from_name<CpuClass>(value.get<std::string>()) : std::nullopt;
  if (cpu) return *cpu;
  return mismatch(value, "a CPU class",
                  "choose from reserved, shared and idle; for a number of cores, use cores");
}

Result<std::string> as_signal(const Json& value) {
  const auto number = value.is_string() ? signal_number(value.get<std::string>()) : std::nullopt;
  if (!number || *number == SIGSTOP) {
    return mismatch(value, "a signal that can end a task", "write one such as SIGTERM or SIGUSR1");
  }
  return signal_name(*number);
}

Result<std::int64_t> as_bytes_per_second(const Json& value) {
  const auto* const written = value.get_ptr<const std::string*>();
  if (written == nullptr || !written->ends_with("/s")) return as_size(kKiB)(value);
  return as_size(kKiB)(written->substr(0, written->size() - 2));
}

Result<std::int64_t> as_rlimit(const Json& value, bool is_size) {
  if (value == "unlimited") return kNoRlimit;
  if (is_size && value.is_string()) return as_size(0)(value);
  if (value.is_number()) return as_integer(0, std::numeric_limits<std::int64_t>::max())(value);
  return mismatch(value, "a limit", R"(write a whole number, or "unlimited")");
}

Result<Rlimits> as_rlimits(const Json& table) {
  Rlimits limits;
  Fields fields(table);
  for (const std::string_view name : kRlimitNames) {
    std::optional<std::int64_t> limit;
    fields.read(name, limit, [&](const Json& value) { return as_rlimit(value, name != "nofile"); });
    if (limit) limits.emplace(name, *limit);
  }
  TRY(fields.finish());
  return limits;
}

Result<Environment> as_environment(const Json& value) {
  if (!value.is_object()) return mismatch(value, "a table", R"(write it as { NAME = "value" })");
  Environment env;
  for (const auto& [name, entry] : value.get_ref<const Json::object_t&>()) {
    if (name.empty() || !is_utf8(name) ||
        name.find_first_of(std::string_view("=\0", 2)) != std::string::npos) {
      return invalid(quote(name) + " cannot be the name of a variable",
                     "use UTF-8 text without '=' or NUL");
    }
    // `OMP_NUM_THREADS = 4` can mean only one thing; `3.10` and `true` cannot be spelt back.
    Result<std::string> bytes = entry.is_number_integer() ? entry.dump() : as_bytes(entry);
    if (!bytes) return fail(inside(name, bytes.error()));
    env.emplace(name, *std::move(bytes));
  }
  return env;
}

Result<GroupSpec> as_group(const Json& value, Purpose purpose) {
  GroupSpec group;
  Fields fields(value);
  fields.read("name", group.name, as_name);
  fields.read("count", group.count, as_integer(1, kMaxTasksPerJob));
  if (purpose == Purpose::kRun) {
    fields.read("command", group.command, as_command);
  } else {
    fields.read("master", group.master, as_bool);
  }
  fields.read("cores", group.millicores, as_millicores);
  fields.read("memory", group.memory_mib, as_memory_mib);
  fields.read("resources", group.resources, as_named_resources);
  fields.read("labels", group.labels, as_name_set);
  fields.read("tags", group.tags, as_name_set);
  fields.read("avoid", group.avoid, as_name_set);
  fields.read("with", group.with, as_name_set);
  fields.read("spread", group.spread, as_choice<Scope>);
  fields.read("max_per_node", group.max_per_node, as_integer(1, kMaxTasksPerJob));
  fields.read("prefer_nodes", group.prefer_nodes, as_name_set);
  fields.read("preempt_cost", group.preempt_cost, as_preempt_cost);
  if (purpose == Purpose::kRun && (group.command.empty() || group.command[0].empty())) {
    fields.refuse("command", {.cause = "the group has no program to run",
                              .remedy = R"(add one, such as command = ["python", "train.py"])"});
  }
  TRY(fields.finish());
  return group;
}

Result<std::vector<GroupSpec>> as_groups(const Json& value, Purpose purpose) {
  if (!value.is_array()) {
    return mismatch(value, "a list of groups", "head each one with [[group]], in double brackets");
  }
  if (value.size() > kMaxGroups) {
    return invalid(compose("the job has {} groups, and the limit is {}", value.size(), kMaxGroups),
                   "use count and HEDDLE_INDEX for tasks that differ only in their input");
  }
  std::vector<GroupSpec> groups;
  std::set<std::string> names;
  for (const Json& table : value) {
    const std::string step = compose("[{}]", groups.size());
    GroupSpec group = TRY(inside(step, as_group(table, purpose)));
    if (!names.insert(group.name).second) {
      return fail({.place = step + ".name",
                   .cause = "two groups are named " + quote(group.name),
                   .remedy = "give each group a name of its own"});
    }
    groups.push_back(std::move(group));
  }
  return groups;
}

// The two levels are easy to mix up, since in TOML every key after [[group]] belongs to the group.
Error hint_at_level(Error error) {
  constexpr auto kJobKeys = std::to_array<std::string_view>(
      {"queue",         "priority",       "cpu",           "cpu_shares", "cpu_cap",
       "time_limit",    "retries",        "grace",         "env",        "notice_signal",
       "io_read_limit", "io_write_limit", "max_processes", "workdir",    "umask",
       "rlimits",       "gang",           "fence",         "near",       "prefer_near"});
  for (const std::string_view key : kJobKeys) {
    if (error.place.starts_with("group[") && error.place.ends_with(compose("].{}", key))) {
      error.remedy = "it is a key of the whole job, so put it above the first [[group]]";
    }
  }
  for (const std::string_view key :
       {"count", "command", "cores", "memory", "resources", "labels", "tags", "avoid", "with",
        "spread", "max_per_node", "prefer_nodes", "preempt_cost"}) {
    if (error.place == key) error.remedy = "it is a key of a group, so put it below [[group]]";
  }
  return error;
}

std::string name_after_program(const std::string& program) {
  const Result<std::string> name = as_name(bytes_to_json(program.substr(program.rfind('/') + 1)));
  return name.value_or("job");
}

Result<JobSpec> read_job_for(const Json& document, Purpose purpose) {
  JobSpec spec;
  Fields fields(document);
  fields.read("name", spec.name, as_name);
  fields.read("queue", spec.queue, as_name);
  fields.read("priority", spec.priority, as_priority);
  fields.read("cpu", spec.cpu, as_cpu_class);
  fields.read("cpu_shares", spec.cpu_shares, as_integer(1, kMaxCpuShares));
  fields.read("cpu_cap", spec.cpu_cap_millicores, as_millicores);
  fields.read("time_limit", spec.time_limit, as_duration(Duration(1)));
  fields.read("retries", spec.retries, as_integer(0, kMaxRetries));
  fields.read("grace", spec.grace, as_duration(Duration::zero()));
  fields.read("notice_signal", spec.notice_signal, as_signal);
  fields.read("io_read_limit", spec.io_read_bytes_per_s, as_bytes_per_second);
  fields.read("io_write_limit", spec.io_write_bytes_per_s, as_bytes_per_second);
  fields.read("max_processes", spec.max_processes, as_integer(1, kMaxProcesses));
  fields.read("workdir", spec.workdir, as_absolute_path);
  fields.read("umask", spec.umask, as_integer(0, 0777));
  fields.read("rlimits", spec.rlimits, as_rlimits);
  fields.read("env", spec.env, as_environment);
  fields.read("group", spec.groups, [&](const Json& value) { return as_groups(value, purpose); });
  fields.read("gang", spec.gang, as_bool);
  std::optional<bool> fence;
  fields.read("fence", fence, as_bool);
  spec.fence = fence == true;
  spec.runs_on = fence == false;
  fields.read("near", spec.near, as_choice<Scope>);
  fields.read("prefer_near", spec.prefer_near, as_choice<Scope>);
  if (spec.groups.empty()) {
    fields.refuse("group",
                  {.cause = "the job has no tasks",
                   .remedy = purpose == Purpose::kRun ? "add a [[group]] table with a command"
                                                      : "add a [[job.group]] table"});
  }
  if (Result<> read = fields.finish(); !read) return fail(hint_at_level(read.error()));
  if (spec.name.empty()) {
    spec.name = purpose == Purpose::kRun ? name_after_program(spec.groups[0].command[0]) : "job";
  }
  return spec;
}

}  // namespace

Result<JobSpec> read_job(const Json& document) { return read_job_for(document, Purpose::kRun); }

Result<JobSpec> read_simulated_job(const Json& document) {
  return read_job_for(document, Purpose::kSimulate);
}

}  // namespace heddle
