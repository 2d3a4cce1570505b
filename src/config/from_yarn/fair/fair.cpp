#include "config/from_yarn/fair/fair.h"

#include <algorithm>

#include <optional>
#include <set>
#include <string>

#include "base/text.h"
#include "config/from_yarn/access_lists.h"
#include "config/from_yarn/fair/allocations.h"
#include "config/from_yarn/fair/placement.h"
#include "config/from_yarn/fair/preemption.h"
#include "config/from_yarn/files/resource_text.h"
#include "config/from_yarn/files/values.h"

namespace heddle::importer {
namespace {

// The most that the queues above one may use, as a part of the cluster.
struct Ceiling {
  double of_each = 1;
  Amounts parts;
  std::set<std::string> absolute;  // Of these resources, the part is unknown.
};

void set_minimum(Queue& queue, Read<Quota> min, Report& report) {
  if (min.value.fraction_of_each || !min.value.fractions.empty()) {
    report.dropped(min.from, "YARN reads a percentage here as no minimum; heddle's min takes one");
    return;
  }
  std::erase_if(min.value.amounts, [](const auto& entry) { return entry.second == 0; });
  if (min.value.empty()) return;
  if (queue.yarn_path == kRootPath) {
    report.dropped(min.from, "root has the whole cluster anyway");
    return;
  }
  queue.min = std::move(min);
}

void raise_to_minimum(Read<Quota>& max, const Quota& min, Report& report) {
  for (auto& [resource, amount] : max.value.amounts) {
    const auto least = min.amounts.find(resource);
    if (least == min.amounts.end() || least->second <= amount) continue;
    amount = least->second;
    report.differs(max.from, "it is below minResources, so it is raised to that, as YARN does");
  }
}

// From a part of the cluster to one of the parent's maximum. `whole` becomes the queue's own.
double narrow(double& whole, double part) {
  const double of_parent = part < whole ? part / whole : 1;
  whole = std::min(whole, part);
  return of_parent;
}

// Sets the queue's min and max from minResources and maxResources, and returns its own ceiling.
Ceiling set_fair_bounds(Queue& queue, std::optional<Read<Quota>> min,
                        std::optional<Read<Quota>> max, const Ceiling& above, Report& report) {
  if (min) set_minimum(queue, *std::move(min), report);
  Ceiling own = above;
  if (!max) return own;
  if (queue.min) raise_to_minimum(*max, queue.min->value, report);

  Quota& quota = max->value;
  if (quota.fraction_of_each && (!above.parts.empty() || !above.absolute.empty())) {
    for (const std::string_view resource : {kCores, kMemory}) {
      quota.fractions.emplace(resource, *quota.fraction_of_each);
    }
    quota.fraction_of_each.reset();
  }
  if (quota.fraction_of_each) quota.fraction_of_each = narrow(own.of_each, *quota.fraction_of_each);
  for (auto& [resource, part] : quota.fractions) {
    if (above.absolute.contains(resource)) {
      report.differs(max->from,
                     "a queue above has an absolute maximum, and the percentage is of "
                     "that, not of the cluster; write an amount in its place");
    } else {
      part = narrow(own.parts.emplace(resource, own.of_each).first->second, part);
    }
  }
  for (const auto& [resource, amount] : quota.amounts) own.absolute.insert(resource);
  queue.max = std::move(max);
  return own;
}

enum class FairPolicy : std::uint8_t { kFair, kDrf, kFifo };

class FairImporter {
 public:
  FairImporter(Plan& plan, const std::vector<XmlFile>& files)
      : plan_(plan),
        report_(plan.report),
        allocations_(read_allocations(files, plan.report)),
        preemption_(plan),
        site_max_task_(value_or(plan.root.max_task, Quota{}).amounts) {}

  void run() {
    FairQueue& root = allocations_.root;
    if (root.declared.file.empty()) root.declared = plan_.root.declared;
    plan_.root.declared = root.declared;
    plan_.cluster.imply("max_priority", "0", "the Fair Scheduler ignores priorities");
    plan_.yarn.imply("rest_scheduler", toml("fair"), "how the REST API shows the queues");
    read_defaults();
    read_users();
    const FairPlacement placement(plan_, allocations_);
    makes_queues_ = placement.makes_queues();
    makes_parents_ = placement.makes_parents();
    visit(root, plan_.root, {.preemption = preemption_.read_defaults(allocations_.top)});
    allocations_.top.drop_rest();
    preemption_.finish();
    placement.write(plan_);
    const auto checks = read_boolean(plan_.properties.take("yarn.acl.enable"), report_);
    if (!value_or(checks, true)) {
      report_.dropped(checks->from,
                      "ACLs are always checked, as the Fair Scheduler checks those for submitting");
    }
    translate_acls(plan_, Checking::kOn);
  }

 private:
  struct Above {
    Ceiling ceiling;
    FairPreemption::Inherited preemption;
    bool counts_cores = false;
    bool has_min = true;
  };

  void read_defaults() {
    Elements& top = allocations_.top;
    running_jobs_ = read_count(top.take("queueMaxAppsDefault"), report_);
    max_ = read_fair_resources(top.take("queueMaxResourcesDefault"), plan_);
    master_share_ = read_master_share(top.take("queueMaxAMShareDefault")).value_or(master_share_);
    policy_ = read_policy(top.take("defaultQueueSchedulingPolicy")).value_or(policy_);
    if (policy_.value == FairPolicy::kFifo) {
      report_.refuse(policy_.from, "fifo cannot be the default, since parents cannot have it",
                     "write fair or drf here, and fifo in the leaves");
    }
    by_size_ = read_boolean(plan_.properties.take("yarn.scheduler.fair.sizebasedweight"), report_);
  }

  void read_users() {
    plan_.root.keys.set("user_max_running_jobs",
                        read_count(allocations_.top.take("userMaxAppsDefault"), report_));
    Table limits;
    for (auto& [user, elements] : allocations_.users) {
      limits.set(user, read_count(elements.take("maxRunningApps"), report_));
      elements.drop_rest();
    }
    plan_.root.keys.set("running_jobs_by_user", limits);
  }

  void visit(FairQueue& written, Queue& queue, const Above& above) {
    queue.is_parent = written.is_parent;
    const Above own = translate(written.elements, queue, above, max_);
    const auto child_max = read_fair_resources(written.elements.take("maxChildResources"), plan_);
    if (queue.is_parent && makes_queues_) {
      add_made(queue, own, either(child_max, max_), makes_parents_);
    } else if (child_max) {
      report_.dropped(child_max->from, "no placement rule makes children of this queue");
    }
    written.elements.drop_rest();
    for (FairQueue& child : written.children) {
      if (Queue* const added = add_child(plan_, queue, child.name, child.declared)) {
        visit(child, *added, own);
      }
    }
  }

  void add_made(Queue& parent, const Above& above, const std::optional<Read<Quota>>& max,
                bool may_have_children) {
    Elements none(report_);
    Queue& made = add_template(parent);
    const Above own = translate(none, made, above, max);
    const bool has_own_limits = running_jobs_ || max_;
    if (may_have_children && has_own_limits) add_made(made, own, max_, false);
  }

  Above translate(Elements& elements, Queue& queue, const Above& above,
                  const std::optional<Read<Quota>>& default_max) {
    Above own;
    queue.weight = read_weight(elements.take("weight"), queue);
    const auto max = read_fair_resources(elements.take("maxResources"), plan_);
    own.ceiling = set_fair_bounds(queue, read_fair_resources(elements.take("minResources"), plan_),
                                  either(max, default_max), above.ceiling, report_);
    own.has_min = queue.min || &queue == &plan_.root;
    if (queue.min && !above.has_min) {
      report_.differs(queue.min->from,
                      "a parent with no minimum passes this one on, so it also "
                      "holds against the parent's siblings");
    }
    own.counts_cores = set_policy(elements, queue, above.counts_cores);
    if (queue.max && !own.counts_cores && queue.max->value.amounts.contains(kCores)) {
      report_.differs(queue.max->from,
                      "only reserved cores count toward it, and jobs here share "
                      "theirs; set cpu = \"reserved\" to enforce the vcores");
    }
    set_limits(elements, queue);
    own.preemption = preemption_.apply(queue, elements, above.preemption);
    queue.submitters = elements.take("aclSubmitApps");
    queue.admins = elements.take("aclAdministerApps");
    return own;
  }

  std::optional<Read<double>> read_weight(const Given& given, const Queue& queue) {
    const auto weight = read_decimal(given, report_);
    if (!weight) return std::nullopt;
    if (&queue == &plan_.root) {
      if (weight->value != 1) report_.dropped(*given, "root has no siblings to be weighed against");
      return std::nullopt;
    }
    if (weight->value <= 0) return Read<double>{0, weight->from};
    return held_within(*weight, 0, kMostFactor, report_);
  }

  // Returns whether cores count in the queue.
  bool set_policy(Elements& elements, Queue& queue, bool cores_count_above) {
    const auto own = read_policy(elements.take("schedulingPolicy"));
    const Read<FairPolicy> policy = own.value_or(policy_);
    if (policy.value == FairPolicy::kFifo && queue.is_parent) {
      report_.dropped(policy.from, "only a leaf can be fifo, in YARN too");
    } else if (policy.value == FairPolicy::kFifo) {
      queue.keys.set("policy", toml("fifo"), policy.from);
    } else if (!queue.is_parent && value_or(by_size_, false)) {
      queue.keys.set("demand_weight", toml("log"), by_size_->from);
    }
    if (cores_count_above && own && own->value == FairPolicy::kFair) {
      report_.differs(own->from, "beneath a drf queue, cores count here too, not memory alone");
    }
    if (cores_count_above || policy.value != FairPolicy::kDrf) return cores_count_above;
    queue.keys.set("cpu", toml("reserved"), policy.from);
    if (&queue != &plan_.root) {
      report_.differs(policy.from, "it works here; YARN makes no drf queue beneath a fair one");
    }
    return true;
  }

  void set_limits(Elements& elements, Queue& queue) {
    const auto running = read_count(elements.take("maxRunningApps"), report_);
    queue.keys.set("max_running_jobs", either(running, running_jobs_));

    const Given master_share = elements.take("maxAMShare");
    if (!queue.is_parent) {
      queue.master_share = read_master_share(master_share).value_or(master_share_);
    } else if (master_share) {
      report_.dropped(*master_share,
                      "on a parent, older releases of YARN ignore it and newer ones refuse it; "
                      "move it to the leaves");
    }
    set_largest_task(queue, read_fair_resources(elements.take("maxContainerAllocation"), plan_));
  }

  void set_largest_task(Queue& queue, std::optional<Read<Quota>> largest) {
    if (!largest) return;
    if (largest->value.amounts.empty() || !largest->value.fractions.empty()) {
      report_.refuse(largest->from, "it cannot be a percentage", "write it like 8192 mb, 4 vcores");
    }
    for (const auto& [resource, most] : site_max_task_) {
      double& amount = largest->value.amounts.try_emplace(resource, most).first->second;
      if (amount <= most) continue;
      amount = most;
      report_.differs(largest->from,
                      "it is lowered to yarn.scheduler.maximum-allocation, as in YARN");
    }
    queue.max_task = std::move(largest);
  }

  std::optional<Read<double>> read_master_share(const Given& given) {
    auto share = read_decimal(given, report_);
    if (!share) return std::nullopt;
    if (share->value == -1) return Read<double>{1, share->from};
    share->value = std::clamp(share->value, 0.0, 1.0);
    report_.differs(*given,
                    "it is a part of the queue's maximum, not of its share at the time, "
                    "and the first master always starts");
    return share;
  }

  std::optional<Read<FairPolicy>> read_policy(const Given& given) {
    if (!given) return std::nullopt;
    const std::string_view text = trim(given->value);
    const std::string name = to_lower(last_name(text));
    const Setting from = given->without_value();
    if (name == "fair" || name == "fairsharepolicy") return {{FairPolicy::kFair, from}};
    if (name == "fifo" || name == "fifopolicy") return {{FairPolicy::kFifo, from}};
    if (name == "drf" || name == "dominantresourcefairnesspolicy") {
      return {{FairPolicy::kDrf, from}};
    }
    if (text.find('.') == std::string_view::npos) {
      report_.refuse(from, quote(text) + " is no policy", "write fair, drf or fifo");
    } else {
      report_.dropped(from, "heddle runs no Java class, so the default policy holds");
    }
    return std::nullopt;
  }

  Plan& plan_;
  Report& report_;
  Allocations allocations_;
  FairPreemption preemption_;
  Amounts site_max_task_;
  bool makes_queues_ = false;
  bool makes_parents_ = false;

  // For every queue that sets none of its own, parents and root included.
  std::optional<Read<std::int64_t>> running_jobs_;
  std::optional<Read<Quota>> max_;
  Read<double> master_share_{0.5};
  Read<FairPolicy> policy_{FairPolicy::kFair};
  std::optional<Read<bool>> by_size_;
};

}  // namespace

void import_fair(Plan& plan, const std::vector<XmlFile>& files) { FairImporter(plan, files).run(); }

}  // namespace heddle::importer
