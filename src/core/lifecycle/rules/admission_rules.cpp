#include "core/lifecycle/rules/admission_rules.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "core/lifecycle/access.h"
#include "core/lifecycle/rules/made_queues.h"
#include "core/model/queue_tree.h"

namespace heddle {
namespace {

constexpr std::size_t kMostListed = 12;

// A remedy that lists the leaves at or beneath a queue, and the parents that make them on demand.
std::string offer_leaves(const ClusterSpec& cluster, QueueId top) {
  std::vector<std::string> paths;
  for (std::uint32_t id = 0; id < cluster.queues.size(); ++id) {
    const QueueSpec& queue = cluster.queues[id];
    if (!(queue.is_leaf || queue.on_demand) || queue.origin != QueueOrigin::kDeclared ||
        std::ranges::count(cluster.lineage(QueueId{id}), top) == 0) {
      continue;
    }
    if (paths.size() == kMostListed) {
      return compose("choose from: {} and more; see `heddle queues`", join(paths, ", "));
    }
    paths.push_back(queue.is_leaf ? queue.path : queue.path + ".NAME");
  }
  return paths.empty()
             ? "name no queue, so that a placement rule chooses one, or ask an administrator"
             : "choose from: " + join(paths, ", ");
}

Result<> check_task_size(const QueueSpec& leaf, const Job& job, std::uint32_t group) {
  const GroupSpec& wanted = job.spec.groups[group];
  Amounts size(wanted.resources.begin(), wanted.resources.end());
  size.emplace(kMemory, static_cast<double>(wanted.memory_mib));
  size.emplace(kCores, to_cores(wanted.millicores.value_or(job.shape(group).millicores)));
  for (const auto& [resource, amount] : size) {
    const double most = within_max_task(leaf, resource, amount);
    if (most == amount) continue;
    return invalid(
        compose("a task of group {} needs {}, but the max_task of queue {} is {}",
                quote(wanted.name), format_amount(resource, amount), quote(leaf.path),
                format_amount(resource, most)),
        "ask for smaller tasks, choose another queue, or have an administrator raise max_task");
  }
  return {};
}

}  // namespace

Result<std::string_view> expand_queue_name(const ClusterSpec& cluster, std::string_view name) {
  if (!cluster.short_queue_names || name == kRootPath || name.find('.') != std::string_view::npos) {
    return without_root(name);
  }
  std::vector<std::string_view> paths;
  // Only these count, or one user's new queue could make a name ambiguous for all.
  for (const QueueSpec& queue : cluster.declared()) {
    if (!queue.is_leaf || own_name(queue.path) != name) continue;
    if (queue.path == name) return name;
    paths.emplace_back(queue.path);
  }
  if (paths.size() <= 1) return paths.empty() ? name : paths[0];
  const std::size_t count = paths.size();
  paths.resize(std::min(count, kMostListed));
  return fail({.place = "queue",
               .cause = compose("{} is the last name of {} queues", quote(name), count),
               .remedy = compose("give the whole path: {}{}", join(paths, ", "),
                                 count > kMostListed ? " and more" : "")});
}

Error missing_error(const ClusterSpec& cluster, std::string_view path) {
  return {.place = "queue",
          .cause = "there is no queue " + quote(path),
          .remedy = offer_leaves(cluster, kRootQueue)};
}

Error parent_error(const ClusterSpec& cluster, QueueId parent) {
  return {.place = "queue",
          .cause = compose("queue {} is a parent, and only leaves hold jobs",
                           quote(cluster.at(parent).path)),
          .remedy = offer_leaves(cluster, parent)};
}

Result<QueueId> find_queue(const ClusterSpec& cluster, std::string_view path) {
  if (const std::optional<QueueId> id = look_up_queue(cluster, without_root(path))) return *id;
  return fail(missing_error(cluster, without_root(path)));
}

Result<> check_queues_kept(const ClusterSpec& cluster, const std::vector<JobRecord>& jobs) {
  TRY(with_queues_of(cluster, jobs));
  return {};
}

Result<> check_could_run(const std::optional<WaitReason>& obstacle, Warnings& warnings) {
  if (!obstacle || std::holds_alternative<NoNodes>(*obstacle)) return {};
  const auto* const over = std::get_if<OverLimit>(&*obstacle);
  if (over == nullptr) {
    warnings.push_back("the job will wait for another node: " + explain(*obstacle));
    return {};
  }
  const std::string_view key = name_of(over->key);
  return invalid(
      compose("the job needs {} at once{}, but the {} of queue {} is {}, so it could never start",
              format_amount(over->resource, over->needed),
              over->label.empty() ? "" : " on nodes with the label " + quote(over->label), key,
              quote(over->queue), format_amount(over->resource, over->limit)),
      compose("ask for less, choose another queue, or have an administrator raise {}", key));
}

CpuClass choose_cpu_class(const JobSpec& spec, const QueueSpec& queue) {
  const bool names_cores = std::ranges::any_of(
      spec.groups, [](const GroupSpec& group) { return group.millicores.has_value(); });
  return spec.cpu.value_or(names_cores && !spec.master ? CpuClass::kReserved : queue.rules.cpu);
}

Result<> check_task_count(std::int64_t tasks) {
  if (tasks <= kMaxTasksPerJob) return {};
  return fail(
      {.place = "group",
       .cause = compose("the job would have {} tasks, and the limit is {}", tasks, kMaxTasksPerJob),
       .remedy = "split it into several jobs"});
}

void add_default_labels(const QueueSpec& leaf, GroupSpec& group) {
  if (group.labels.empty()) group.labels = leaf.rules.default_labels;
}

Result<> check_groups(const QueueSpec& leaf, const Job& job, std::size_t first) {
  const QueueRules& rules = leaf.rules;
  for (auto group = static_cast<std::uint32_t>(first); group < job.spec.groups.size(); ++group) {
    if (!rules.max_task.empty()) TRY(check_task_size(leaf, job, group));
    for (const std::string& label : job.spec.groups[group].labels) {
      if (rules.allows_label(label)) continue;
      return invalid(
          compose(
              "group {} asks for the label {}, which is not among the allowed_labels of queue {}",
              quote(job.spec.groups[group].name), quote(label), quote(leaf.path)),
          rules.allowed_labels.empty()
              ? "ask for no label, or choose another queue"
              : "choose another queue, or from: " + printable(join(rules.allowed_labels, ", ")));
    }
  }
  return {};
}

double within_max_task(const QueueSpec& queue, std::string_view resource, double amount) {
  const auto most = queue.rules.max_task.find(resource);
  return most == queue.rules.max_task.end() ? amount : std::min(amount, most->second);
}

std::optional<Time> grant_expiry(const QueueSpec& leaf, const Job& job, std::optional<Time> asked) {
  const QueueRules& rules = leaf.rules;
  if (!asked && rules.default_lifetime) asked = job.submitted + *rules.default_lifetime;
  if (!rules.max_lifetime) return asked;
  return std::min(asked.value_or(Time::max()), job.submitted + *rules.max_lifetime);
}

Warnings warn_of_cpu_shares(const Job& job) {
  if (job.cpu != CpuClass::kReserved) return {};
  return {
      "cpu_shares has no effect on a reserved job, whose weight is its cores; "
      "submit with cpu = \"shared\" to use shares"};
}

std::int64_t grant_cpu_shares(const QueueSpec& queue, std::int64_t asked, Warnings& warnings) {
  const std::int64_t most = queue.rules.max_cpu_shares;
  if (asked <= most) return asked;
  warnings.push_back(compose("cpu_shares {} is lowered to {}, the max_cpu_shares of queue {}",
                             asked, most, quote(queue.path)));
  return most;
}

Warnings warn_of_cost(const QueueSpec& queue, double cost) {
  if (cost <= queue.rules.max_preempt_cost) return {};
  return {compose("preempt_cost {} is lowered to {}, the max_preempt_cost of queue {}", cost,
                  queue.rules.max_preempt_cost, quote(queue.path))};
}

Warnings warn_of(const Job& job, const QueueSpec& queue) {
  const JobSpec& spec = job.spec;
  Warnings warnings = spec.cpu_shares == 1 ? Warnings{} : warn_of_cpu_shares(job);
  for (std::uint32_t group = 0; group < spec.groups.size(); ++group) {
    std::ranges::move(warn_of_cost(queue, spec.groups[group].preempt_cost),
                      std::back_inserter(warnings));
    const std::int64_t reserved = job.shape(group).millicores;
    if (spec.cpu_cap_millicores && *spec.cpu_cap_millicores < reserved) {
      warnings.push_back(compose("group {} reserves {} a task, but cpu_cap lets a task use only {}",
                                 quote(spec.groups[group].name), format_cores(reserved),
                                 format_cores(*spec.cpu_cap_millicores)));
    }
  }
  return warnings;
}

Result<std::int64_t> grant_priority(const QueueSpec& queue, const User& caller,
                                    std::optional<std::int64_t> asked, Warnings& warnings) {
  const QueueRules& rules = queue.rules;
  const PriorityGrant* grant = nullptr;
  for (const PriorityGrant& entry : rules.priority_acl) {
    if (is_named_in(entry.who, caller) && (grant == nullptr || entry.max > grant->max)) {
      grant = &entry;
    }
  }
  const std::int64_t usual = grant == nullptr
                                 ? rules.default_priority
                                 : grant->default_priority.value_or(rules.default_priority);
  const std::int64_t priority = std::min(asked.value_or(usual), rules.max_priority);
  if (asked > priority) {
    warnings.push_back(compose("priority {} is lowered to {}, the max_priority of queue {}", *asked,
                               priority, quote(queue.path)));
  }
  // Whom the list leaves out may still have the queue's default.
  const std::int64_t allowed = grant == nullptr ? rules.default_priority : grant->max;
  if (rules.priority_acl.empty() || priority <= allowed) return priority;
  return fail(
      {.code = ErrorCode::kForbidden,
       .place = "priority",
       .cause = compose("the priority_acl of queue {} allows {} at most {}, not {}",
                        quote(queue.path), quote(caller.name), allowed, priority),
       .remedy = compose("ask for {} or less, or have an administrator allow more", allowed)});
}

}  // namespace heddle
