#include "sim/scenario_reader.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/units.h"
#include "codec/job_reader.h"
#include "config/cluster_config.h"
#include "config/daemon_config.h"

namespace heddle::sim {
namespace {

constexpr std::int64_t kMostNodes = 100'000;
constexpr std::uint32_t kFirstUid = 1000;

using Positions = std::map<std::string, std::size_t>;

Result<Time> as_time(const Json& value) { return Time(TRY(as_duration(Duration::zero())(value))); }

Result<std::optional<Time>> as_until(const Json& table) {
  std::optional<Time> until;
  Fields fields(table);
  fields.read("until", until, as_time);
  TRY(fields.finish());
  return until;
}

Result<std::string> as_one_known(const Json& value, const Positions& known, std::string_view noun) {
  std::string name = TRY(as_name(value));
  if (known.contains(name)) return name;
  std::vector<std::string_view> names;
  for (const auto& [candidate, position] : known) names.emplace_back(candidate);
  const auto meant = nearest(name, names);
  return invalid(compose("the scenario has no {} named {}", noun, quote(name)),
                 meant ? compose("did you mean {}?", quote(*meant))
                       : compose("give the name of a [[{}]]", noun));
}

// Moves the simulator's own keys out of a job's or a group's table, which leaves a job file's.
Json extract(Json& table, std::initializer_list<const char*> keys) {
  Json own = Json::object();
  for (const char* const key : keys) {
    if (!table.contains(key)) continue;
    own[key] = std::move(table[key]);
    table.erase(key);
  }
  return own;
}

Result<Behaviour> extract_behaviour(Json& group) {
  Behaviour behaviour;
  const Json own = extract(group, {"duration", "checkpoint"});
  Fields fields(own);
  fields.read("duration", behaviour.duration, as_duration(Duration::zero()));
  fields.read("checkpoint", behaviour.checkpoint, as_duration(Duration::zero()));
  TRY(fields.finish());
  return behaviour;
}

// The reader of job files cannot suggest keys that it does not know.
Error hint_at_own_keys(Error error) {
  if (!error.cause.starts_with("unknown key")) return error;
  const bool in_group = error.place.starts_with("group[");
  const std::string key = error.place.substr(error.place.rfind('.') + 1);
  const auto of_job = nearest(key, {"at", "user", "user_groups"});
  const auto of_group = nearest(key, {"duration", "checkpoint"});
  if (const auto meant = in_group ? of_group : of_job) {
    error.remedy = compose("did you mean '{}'?", *meant);
  } else if (in_group && of_job == key) {
    error.remedy = "it is a key of the whole job, so put it above the first [[job.group]]";
  } else if (of_group == key) {
    error.remedy = "it is a key of a group, so put it below [[job.group]]";
  } else if (key == "command") {
    error.remedy = "a simulated task runs nothing, so give its group a duration instead";
  }
  if (const std::size_t at = error.remedy.find("[[group]]"); at != std::string::npos) {
    error.remedy.insert(at + 2, "job.");
  }
  return error;
}

class ScenarioReader {
 public:
  explicit ScenarioReader(const TomlFile& file) : file_(file) {}

  Result<Scenario> read() {
    Fields fields(file_.document);
    take_config_keys(fields);
    fields.read("sim", scenario_.workload.until, as_until);
    for (const std::string_view key : {"node", "job", "event"}) fields.take(key);
    TRY(fields.finish());
    scenario_.settings = TRY(Settings::read(file_.document));
    TRY(count_resources_of(scenario_.settings));
    TRY(read_each("node", &ScenarioReader::read_nodes));
    TRY(read_each("job", &ScenarioReader::read_job));
    TRY(read_each("event", &ScenarioReader::read_event));
    if (steps_.empty()) {
      return invalid(
          "nothing happens in this scenario",
          "add a [[node]] and a [[job]]; to try a config on a log, use --trace and --config");
    }
    std::ranges::sort(steps_, {}, [](const Written& each) {
      return std::tuple(each.step.at, each.line, each.position);
    });
    TRY(check_queue_changes());
    warn();
    scenario_.workload.steps = steps_.size();
    scenario_.workload.step = [steps = std::move(steps_)](std::size_t position) {
      return steps[position].step;
    };
    return std::move(scenario_);
  }

 private:
  struct Written {
    Step step;
    std::string place;
    std::uint32_t line = 0;
    std::size_t position = 0;  // Orders the steps of one line.
  };

  Result<> read_each(const std::string& key, Result<> (ScenarioReader::*read_one)(const Json&)) {
    const auto tables = file_.document.find(key);
    if (tables == file_.document.end()) return {};
    if (!tables->is_array()) {
      const auto remedy = compose("head each one with [[{}]], in double brackets", key);
      return fail(inside(key, mismatch(*tables, compose("a list of {}s", key), remedy).value()));
    }
    for (std::size_t position = 0; position < tables->size(); ++position) {
      place_ = compose("{}[{}]", key, position);
      TRY(inside(place_, (this->*read_one)((*tables)[position])));
    }
    return {};
  }

  void add(Time at, Step::Action action) {
    steps_.push_back({.step = {.at = at, .action = std::move(action)},
                      .place = place_,
                      .line = file_.lines.at(place_),
                      .position = steps_.size()});
  }

  Result<> count_resources_of(const Settings& settings) {
    for (const QueueSpec& queue : settings.cluster().queues) {
      resources_.merge(named_resources_of(queue));
    }
    return check_resource_count(resources_);
  }

  Result<> read_nodes(const Json& table) {
    NodeSpec node{.name = "node"};
    std::optional<std::int64_t> count;
    Fields fields(table);
    fields.read("name", node.name, as_name);
    fields.read("count", count, as_integer(1, kMostNodes));
    fields.read("cores", node.capacity.millicores, as_millicores);
    fields.read("memory", node.capacity.memory_mib, as_memory_mib);
    node.capacity.tasks = (node.capacity.millicores + 999) / 1000 * kTasksPerCore;
    fields.read("max_tasks", node.capacity.tasks, as_integer(1, kMaxTasksPerJob));
    fields.read("resources", node.resources, as_named_resources);
    fields.read("rack", node.rack, as_name);
    fields.read("zone", node.zone, as_name);
    fields.read("labels", node.labels, as_names);
    TRY(fields.finish());
    if (node.capacity.millicores == 0 || node.capacity.memory_mib == 0) {
      return invalid("the node does not say how large it is",
                     R"(give both cores and memory, such as cores = 8 and memory = "32GiB")");
    }
    for (const auto& [name, amount] : node.resources) resources_.insert(name);
    TRY(check_resource_count(resources_));
    if (!count) return add_node(node);
    const std::string stem = node.name;
    for (std::int64_t number = 1; number <= *count; ++number) {
      node.name = stem + std::to_string(number);
      TRY(add_node(node));
    }
    return {};
  }

  Result<> add_node(const NodeSpec& node) {
    if (nodes_.size() == kMostNodes) {
      return invalid(compose("the scenario has more than the limit of {} nodes", kMostNodes),
                     "use fewer and larger ones");
    }
    if (!nodes_.emplace(node.name, nodes_.size()).second) {
      return invalid("two nodes are named " + quote(node.name),
                     "give each [[node]] a name of its own");
    }
    scenario_.workload.nodes.push_back(node);
    return {};
  }

  Result<> read_job(const Json& table) {
    if (!table.is_object()) return mismatch(table, "a job", "head each one with [[job]]");
    Json job = table;
    Time at;
    Submit submit{.owner = {.name = "user"}};
    const Json own = extract(job, {"at", "user", "user_groups"});
    Fields fields(own);
    fields.read("at", at, as_time);
    fields.read("user", submit.owner.name, as_name);
    fields.read("user_groups", submit.owner.group_names, as_names);
    TRY(fields.finish());
    const std::size_t user = users_.emplace(submit.owner.name, users_.size()).first->second;
    submit.owner.uid = submit.owner.gid = kFirstUid + static_cast<std::uint32_t>(user);

    if (job.contains("group") && job["group"].is_array()) {
      for (Json& group : job["group"]) {
        const std::string step = compose("group[{}]", submit.behaviours.size());
        submit.behaviours.push_back(TRY(inside(step, extract_behaviour(group))));
      }
    }
    job.emplace("name", compose("job{}", jobs_.size() + 1));
    Result<JobSpec> spec = read_simulated_job(job);
    if (!spec) return fail(hint_at_own_keys(spec.error()));
    submit.spec = *std::move(spec);
    if (!jobs_.emplace(submit.spec.name, jobs_.size()).second) {
      return fail({.place = "name",
                   .cause = "two jobs are named " + quote(submit.spec.name),
                   .remedy = "give each job a name of its own, since events go by name"});
    }
    for (const GroupSpec& group : submit.spec.groups) scenario_.workload.tasks += group.count;
    add(at, std::move(submit));
    return {};
  }

  Result<> read_event(const Json& table) {
    Time at;
    bool snapshot = false;
    std::optional<Cancel> cancel;
    std::optional<SetNode> down;
    std::optional<SetNode> up;
    std::optional<SetJob> set_job;
    std::optional<SetQueue> set_queue;
    Fields fields(table);
    fields.read("at", at, as_time);
    fields.read("snapshot", snapshot, as_bool);
    fields.read("cancel", cancel, [&](const Json& value) { return as_cancel(value); });
    fields.read("node_down", down, [&](const Json& value) { return as_set_node(value, false); });
    fields.read("node_up", up, [&](const Json& value) { return as_set_node(value, true); });
    fields.read("set_job", set_job, [&](const Json& value) { return as_set_job(value); });
    fields.read("set_queue", set_queue, as_set_queue);
    TRY(fields.finish());
    if (table.size() == table.count("at")) {
      return invalid("the event does nothing",
                     "add snapshot = true, cancel, node_down, node_up, set_job or set_queue");
    }
    const auto add_if_given = [&](const auto& action, std::string_view key) {
      if (!action) return;
      add(at, *action);
      steps_.back().place += compose(".{}", key);
      steps_.back().line = file_.lines.at(steps_.back().place);
    };
    add_if_given(cancel, "cancel");
    add_if_given(down, "node_down");
    add_if_given(up, "node_up");
    add_if_given(set_job, "set_job");
    add_if_given(set_queue, "set_queue");
    if (snapshot) add(at, TakeSnapshot{});
    return {};
  }

  [[nodiscard]] Result<Cancel> as_cancel(const Json& value) const {
    return Cancel{.job = TRY(as_one_known(value, jobs_, "job"))};
  }

  [[nodiscard]] Result<SetNode> as_set_node(const Json& value, bool up) const {
    return SetNode{.node = nodes_.at(TRY(as_one_known(value, nodes_, "node"))), .up = up};
  }

  [[nodiscard]] Result<SetJob> as_set_job(const Json& table) const {
    SetJob set;
    Fields fields(table);
    fields.read("name", set.job,
                [&](const Json& name) { return as_one_known(name, jobs_, "job"); });
    fields.read("priority", set.change.priority, as_priority);
    fields.read("cpu_shares", set.change.cpu_shares, as_integer(1, kMaxCpuShares));
    fields.read("queue", set.change.queue, as_name);
    TRY(fields.finish());
    if (!set.job.empty() && table.size() > 1) return set;
    return invalid("set_job needs a job and a change",
                   R"(write it as { name = "etl", priority = 9 }, or with queue or cpu_shares)");
  }

  static Result<SetQueue> as_set_queue(const Json& table) {
    if (table.contains("path") && table["path"].is_string()) return SetQueue{.keys = table};
    return invalid("set_queue names no queue", R"(write it as { path = "research", weight = 3 })");
  }

  // So that a contradiction is found before the run, and has a line.
  Result<> check_queue_changes() {
    Settings settings = scenario_.settings;
    for (const Written& written : steps_) {
      const auto* const set = std::get_if<SetQueue>(&written.step.action);
      if (set == nullptr) continue;
      Result<Settings> changed = settings.with_queue(set->keys);
      if (!changed) {
        Error error = changed.error();
        error.place.erase(0, std::min(error.place.find("]."), error.place.size()) + 2);
        return fail(inside(written.place, std::move(error)));
      }
      settings = *std::move(changed);
      TRY(inside(written.place, count_resources_of(settings)));
    }
    return {};
  }

  void warn() {
    if (nodes_.empty()) {
      scenario_.warnings.emplace_back("no job can start, since the scenario has no [[node]]");
    }
    const std::optional<Time> until = scenario_.workload.until;
    if (until && steps_.back().step.at > *until) {
      scenario_.warnings.push_back(compose("{} and all else after until = {} will not happen",
                                           steps_.back().place,
                                           format_duration(until->time_since_epoch())));
    }
  }

  const TomlFile& file_;
  Scenario scenario_;
  std::vector<Written> steps_;
  std::string place_;  // Of the table that is being read.
  Positions nodes_;
  Positions jobs_;
  Positions users_;
  std::set<std::string> resources_;
};

}  // namespace

Result<Scenario> read_scenario(const TomlFile& file) {
  Result<Scenario> scenario = ScenarioReader(file).read();
  if (!scenario) return fail(file.locate(scenario.error()));
  return scenario;
}

}  // namespace heddle::sim
