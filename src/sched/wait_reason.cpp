#include "sched/wait_reason.h"

#include <cmath>
#include <vector>

#include "model/text.h"
#include "model/units.h"

namespace heddle {
namespace {

using Namer = std::function<std::string(JobId)>;

// "a, b and c".
std::string listed(std::vector<std::string> items) {
  if (items.size() < 2) return join(items, "");
  const std::string last = std::move(items.back());
  items.pop_back();
  return compose("{} and {}", join(items, ", "), last);
}

std::string listed(const Amounts& amounts) {
  std::vector<std::string> items;
  for (const auto& [resource, amount] : amounts) items.push_back(format_amount(resource, amount));
  return items.empty() ? "only a place" : listed(std::move(items));
}

// Without "of memory", for a second mention.
std::string figure(std::string_view resource, double amount) {
  return resource == kMemory ? format_mib(std::llround(amount)) : format_amount(resource, amount);
}

// "1 node has", "2 nodes have".
std::string nodes_that(std::int64_t count, std::string_view one, std::string_view many) {
  return compose("{} {}", counted(count, "node"), count == 1 ? one : many);
}

std::string sentence(const NoNodes& /*reason*/, const Namer& /*name*/) {
  return "no node accepts tasks now; it will start when one does";
}

std::string sentence(const FitsNoNode& reason, const Namer& /*name*/) {
  for (const auto& [resource, needed] : reason.needed) {
    const double most = reason.largest.at(resource);
    if (needed <= most) continue;
    return compose("a task needs {}, but no node has {}; ask for less, or add a node that has it",
                   format_amount(resource, needed),
                   most == 0 ? "any" : "more than " + figure(resource, most));
  }
  return compose(
      "a task needs {}, but no node has all of that; ask for less, or add a node that has",
      listed(reason.needed));
}

std::string holder(const std::string& queue, const std::optional<std::string>& user) {
  return user ? compose("user {} in queue {}", quote(*user), quote(queue))
              : "queue " + quote(queue);
}

std::string sentence(const OverLimit& reason, const Namer& name) {
  const char* const key = reason.user ? "user_max" : "max";
  const std::string facts = compose("{}, and it needs {} more", state_limit(reason),
                                    figure(reason.resource, reason.needed));
  if (reason.needed > reason.limit) {
    return compose("{}; it cannot start unless it moves to another queue or {} is raised", facts,
                   key);
  }
  return compose(
      "{}{}; it starts when tasks there end, or sooner in another queue or with {} raised", facts,
      reason.held_for ? " of what is held for " + name(*reason.held_for) : "", key);
}

std::string sentence(const TooManyJobs& reason, const Namer& name) {
  return compose(
      "{}{}; the highest priority goes next when one ends, or sooner in another queue or with the "
      "limit raised",
      state_limit(reason),
      reason.held_for ? ", with a place held for " + name(*reason.held_for) : "");
}

std::string sentence(const MastersAtLimit& reason, const Namer& /*name*/) {
  return compose(
      "masters in {} may hold {} (max_master_share, {} %) and hold {}, and its master needs {}; it "
      "starts when one of them ends, or with a smaller master or a larger share",
      reason.queue ? "queue " + quote(*reason.queue) : "the cluster",
      format_amount(reason.resource, reason.limit), std::round(reason.share * 1e4) / 100,
      figure(reason.resource, reason.used), figure(reason.resource, reason.needed));
}

std::string sentence(const CoresHeldToShare& reason, const Namer& /*name*/) {
  return compose(
      "queue {} has a share of {} and reserves {}, and a task needs {}, but other queues' shared "
      "tasks are owed {}; it starts when tasks end, or at once with cpu = \"shared\"",
      quote(reason.queue), figure(kCores, reason.share), figure(kCores, reason.used),
      figure(kCores, reason.needed), figure(kCores, reason.owed_to_others));
}

std::string sentence(const Behind& reason, const Namer& name) {
  return compose(
      "{} waits ahead of it, and its queue has backfill off; a higher priority would help",
      name(reason.earlier));
}

std::string tell(const NoRoom& reason, Objection objection, std::int64_t nodes) {
  switch (objection) {
    case Objection::kBlacklisted:
      return nodes_that(nodes, "is", "are") + " blacklisted by its master";
    case Objection::kCoresAllNamed: break;
  }
  return compose("on {} its workers name {} of the {}", counted(nodes, "node"), reason.named_cores,
                 figure(kCores, reason.nameable_cores));
}

std::string outlook(const NoRoom& reason, const Namer& name) {
  const auto whole_seconds = [](Duration span) {
    return format_duration(
        span < std::chrono::seconds(1) ? span : std::chrono::floor<std::chrono::seconds>(span));
  };
  if (reason.held.starts_in > Duration::zero()) {
    return compose("a time_limit of at most {} would let it go first",
                   whole_seconds(*reason.held.starts_in));
  }
  if (const auto& hold = reason.own_hold) {
    const std::string held = "room is held for it on " + quote(hold->node);
    if (!hold->starts_in) return held + " as tasks end there, and smaller tasks would start sooner";
    return compose("{}, where time limits free it within {}", held,
                   whole_seconds(*hold->starts_in));
  }
  if (reason.lacks.empty() && reason.at_max_tasks == 0 && reason.held.nodes == 0) {
    return "it goes on when that changes, or with fewer or smaller tasks";
  }
  if (reason.ahead) {
    return compose("{} is first in its queue, so a higher priority or smaller tasks would help",
                   name(*reason.ahead));
  }
  if (reason.hold_lifted) {
    return "its hold gained nothing for max_hold and is lifted until a task ends, and smaller "
           "tasks would start sooner";
  }
  return "it starts when tasks end, and smaller tasks would start sooner";
}

std::string sentence(const NoRoom& reason, const Namer& name) {
  std::vector<std::string> causes;
  for (const auto& [resource, lack] : reason.lacks) {
    causes.push_back(compose("{} {}{} free", nodes_that(lack.nodes, "has", "have"),
                             lack.nodes == 1 ? "" : "at most ",
                             format_amount(resource, lack.most_free)));
  }
  if (reason.at_max_tasks > 0) {
    causes.push_back(nodes_that(reason.at_max_tasks, "is", "are") + " at max_tasks");
  }
  for (const auto& [objection, nodes] : reason.objections)
    causes.push_back(tell(reason, objection, nodes));
  if (const NoRoom::Held& held = reason.held; held.nodes > 0) {
    causes.push_back(compose("{} room for {}", nodes_that(held.nodes, "holds its", "hold their"),
                             name(held.job)));
  }
  return compose("a task needs {}, but {}; {}", listed(reason.needed), listed(std::move(causes)),
                 outlook(reason, name));
}

}  // namespace

std::string state_limit(const WaitReason& reason) {
  if (const auto* const over = std::get_if<OverLimit>(&reason)) {
    return compose("{} may use {} ({}) and uses {}", holder(over->queue, over->user),
                   format_amount(over->resource, over->limit), over->user ? "user_max" : "max",
                   figure(over->resource, over->used));
  }
  const auto& jobs = std::get<TooManyJobs>(reason);
  return compose("{} may run {} at once ({}) and runs {}", holder(jobs.queue, jobs.user),
                 counted(jobs.limit, "job"),
                 jobs.user ? "user_max_running_jobs" : "max_running_jobs", jobs.running);
}

std::string explain(const WaitReason& reason, const Namer& name) {
  const Namer by_id = [](JobId id) { return "job " + to_string(id); };
  return std::visit([&](const auto& which) { return sentence(which, name ? name : by_id); },
                    reason);
}

}  // namespace heddle
