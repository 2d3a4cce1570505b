#include "referee/toml_writer.h"

#include <array>
#include <map>
#include <string_view>

#include "base/text.h"

namespace heddle::referee {
namespace {

using Keys = std::map<std::string, std::string>;  // With their values in TOML.

std::string table_text(const Keys& keys) {
  std::string text;
  for (const auto& [key, value] : keys) {
    text += compose("{} {} = {}", text.empty() ? "{" : ",", key, value);
  }
  return text.empty() ? "{}" : text + " }";
}

std::string time_text(Millis time) {
  if (time == kNever) return "'never'";
  return time % kSecond == 0 ? compose("'{}s'", time / kSecond) : compose("'{}ms'", time);
}

std::string names_text(char letter, Names names) {
  if (names == 3) return compose("['{0}0', '{0}1']", letter);
  return names == 0 ? "[]" : compose("['{}{}']", letter, names - 1);
}

std::string place_text(Place place) { return place == Place::kNode ? "'node'" : "'rack'"; }

std::string cpu_text(Cpu cpu) {
  return std::array{"'shared'", "'reserved'", "'idle'"}.at(static_cast<std::size_t>(cpu));
}

std::string amount_text(const Amount& amount, std::size_t resource) {
  const std::int64_t units = amount[resource] / kUnit[resource];
  return resource == kMemory ? compose("'{}GiB'", units) : std::to_string(units);
}

std::string quota_text(const Quota& quota) {
  if (quota.percent) return compose("'{}%'", *quota.percent);
  Keys keys;
  for (const std::size_t resource : kResources) {
    if (quota.amounts[resource] == kUnlimited) continue;
    keys[std::array{"cores", "memory", "gpu"}.at(resource)] = amount_text(quota.amounts, resource);
  }
  return table_text(keys);
}

Keys size_keys(const Amount& amount) {
  Keys keys{{"memory", amount_text(amount, kMemory)}};
  if (amount[kCores] > 0) keys["cores"] = amount_text(amount, kCores);
  if (amount[kGpus] > 0) keys["resources"] = compose("{{ gpu = {} }}", amount[kGpus]);
  return keys;
}

Keys rule_keys(const Rules& rules) {
  return {{"policy", compose("'{}'", rules.policy)},
          {"priority_mode", compose("'{}'", rules.priority_mode)},
          {"backfill", compose("{}", rules.backfill)},
          {"preemptible", compose("{}", rules.preemptible)},
          {"cpu", cpu_text(rules.cpu)},
          {"age_step", time_text(rules.age_step)},
          {"preempt_after", time_text(rules.preempt_after)},
          {"max_grace", time_text(rules.max_grace)},
          {"max_master_share", compose("'{}%'", rules.master_percent)},
          {"user_limit_factor", std::to_string(rules.user_limit_factor)},
          {"min_user_share", compose("'{}%'", rules.min_user_percent)},
          {"default_labels", names_text('l', rules.default_labels)}};
}

Keys without_those_of(Keys keys, const Keys& known) {
  std::erase_if(keys, [&](const auto& each) {
    const auto found = known.find(each.first);
    return found != known.end() && found->second == each.second;
  });
  return keys;
}

// With the rules that it inherits.
Keys queue_keys(const Model& model, const Queue& queue) {
  Keys keys = rule_keys(queue.rules);
  keys.insert(queue.other_keys.begin(), queue.other_keys.end());
  if (queue.path != model.queues[kRoot].path) {
    keys[model.market && queue.parent == kRoot ? "rate" : "weight"] = std::to_string(queue.weight);
  }
  if (queue.min.is_set()) keys["min"] = quota_text(queue.min);
  if (queue.max.is_set()) keys["max"] = quota_text(queue.max);
  if (queue.user_max.is_set()) keys["user_max"] = quota_text(queue.user_max);
  if (queue.label_min.is_set()) {
    keys["label_min"] = table_text({{"l1", quota_text(queue.label_min)}});
  }
  Keys label_max;
  if (queue.label_max.is_set()) label_max["l0"] = quota_text(queue.label_max);
  if (queue.partition_max.is_set()) label_max["l1"] = quota_text(queue.partition_max);
  if (!label_max.empty()) keys["label_max"] = table_text(label_max);
  if (queue.max_running_jobs != kUnlimited) {
    keys["max_running_jobs"] = std::to_string(queue.max_running_jobs);
  }
  if (queue.user_max_running_jobs != kUnlimited) {
    keys["user_max_running_jobs"] = std::to_string(queue.user_max_running_jobs);
  }
  if (queue.first_user_running_jobs != kUnlimited) {
    keys["running_jobs_by_user"] = compose("{{ u0 = {} }}", queue.first_user_running_jobs);
  }
  return keys;
}

std::string queue_text(const Model& model, const Queue& queue, const Keys& known) {
  Keys keys = without_those_of(queue_keys(model, queue), known);
  keys["path"] = compose("'{}'", queue.path);
  return table_text(keys);
}

std::string group_text(const Model& model, const Job& job, std::size_t position) {
  const Group& group = job.groups[position];
  Keys keys = size_keys(group.need);
  keys["name"] = compose("'g{}'", position);
  if (job.names_unreserved_cores) keys["cores"] = "2";
  if (group.count != 1) keys["count"] = std::to_string(group.count);
  if (group.duration != kNever) keys["duration"] = time_text(group.duration);
  if (group.checkpoint != kNever) keys["checkpoint"] = time_text(group.checkpoint);
  if (group.is_master) keys["master"] = "true";
  if (group.labels != model.queues[job.queue].rules.default_labels) {
    keys["labels"] = names_text('l', group.labels);
  }
  if (group.tags != 0) keys["tags"] = names_text('t', group.tags);
  if (group.avoid != 0) keys["avoid"] = names_text('t', group.avoid);
  if (group.with != 0) keys["with"] = names_text('t', group.with);
  if (group.spread != Place::kAnywhere) keys["spread"] = place_text(group.spread);
  if (group.max_per_node != kUnlimited) keys["max_per_node"] = std::to_string(group.max_per_node);
  if (group.preferred_node) keys["prefer_nodes"] = compose("['n{}']", *group.preferred_node);
  if (group.preempt_cost != 1) keys["preempt_cost"] = std::to_string(group.preempt_cost);
  return table_text(keys);
}

std::string job_text(const Model& model, std::size_t position) {
  const Job& job = model.jobs[position];
  const Queue& queue = model.queues[job.queue];
  std::string text = compose("{{ name = 'j{}', at = {}, queue = '{}', user = 'u{}'", position,
                             time_text(job.at), queue.path, job.user);
  const auto put = [&](std::string_view key, const auto& value) {
    text += compose(", {} = {}", key, value);
  };
  const Cpu implied =
      job.cpu == Cpu::kReserved || job.names_unreserved_cores ? Cpu::kReserved : queue.rules.cpu;
  if (job.cpu != implied) put("cpu", cpu_text(job.cpu));
  if (job.priority != 0) put("priority", job.priority);
  if (job.cpu_shares != 1) put("cpu_shares", job.cpu_shares);
  if (job.is_gang) put("gang", true);
  if (job.near != Place::kAnywhere) put("near", place_text(job.near));
  if (job.prefer_near != Place::kAnywhere) put("prefer_near", place_text(job.prefer_near));
  if (job.time_limit != kNever) put("time_limit", time_text(job.time_limit));
  if (job.grace != Job{}.grace) put("grace", time_text(job.grace));
  for (std::size_t group = 0; group < job.groups.size(); ++group) {
    text += (group == 0 ? ", group = [" : ", ") + group_text(model, job, group);
  }
  return text + "] }";
}

std::string change_text(const Model& model, const Change& change) {
  const std::string job = compose("'j{}'", change.subject);
  const std::string node = compose("'n{}'", change.subject);
  Keys keys{{"at", time_text(change.at)}};
  switch (change.kind) {
    case Change::Kind::kCancel: keys["cancel"] = job; break;
    case Change::Kind::kNodeDown: keys["node_down"] = node; break;
    case Change::Kind::kNodeUp: keys["node_up"] = node; break;
    case Change::Kind::kSetQueue:
      keys["set_queue"] =
          queue_text(model, change.queue, queue_keys(model, model.queues[change.subject]));
      break;
    case Change::Kind::kSetJob: {
      Keys set{{"name", job}, {"priority", std::to_string(change.priority)}};
      if (change.move_to) set["queue"] = compose("'{}'", model.queues[*change.move_to].path);
      keys["set_job"] = table_text(set);
      [[fallthrough]];
    }
    case Change::Kind::kSnapshot: keys["snapshot"] = "true";
  }
  return table_text(keys);
}

std::string node_text(const Node& node, std::size_t position) {
  Keys keys = size_keys(node.capacity);
  keys["name"] = compose("'n{}'", position);
  keys["rack"] = compose("'r{}'", node.rack);
  if (node.labels != 0) keys["labels"] = names_text('l', node.labels);
  return table_text(keys);
}

}  // namespace

std::string to_toml(const Model& model, Millis until) {
  std::string text =
      compose("sim = {{ until = {} }}\ncluster = {{ max_priority = {}{} }}\n", time_text(until),
              kTopPriority, model.has_exclusive_label ? ", exclusive_labels = ['l1']" : "");
  if (model.market) text += compose("market = {{ {} }}\n", *model.market);
  const auto put = [&](const std::string& table) { text += compose("  {},\n", table); };
  text += "node = [\n";
  for (std::size_t node = 0; node < model.nodes.size(); ++node) {
    put(node_text(model.nodes[node], node));
  }
  text += "]\nqueue = [\n";
  for (std::size_t position = 0; position < model.queues.size(); ++position) {
    const Queue& queue = model.queues[position];
    put(queue_text(model, queue,
                   rule_keys(position == kRoot ? Rules{} : model.queues[queue.parent].rules)));
  }
  text += "]\njob = [\n";
  for (std::size_t job = 0; job < model.jobs.size(); ++job) {
    if (model.jobs[job].role != Role::kStream || model.jobs[job].at <= until) {
      put(job_text(model, job));
    }
  }
  text += "]\nevent = [\n";
  for (const Change& change : model.changes) put(change_text(model, change));
  return text + "]\n";
}

}  // namespace heddle::referee
