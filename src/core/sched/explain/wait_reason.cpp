#include "core/sched/explain/wait_reason.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/units.h"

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

std::string quoted_list(const std::vector<std::string>& names) {
  std::vector<std::string> items;
  items.reserve(names.size());
  for (const std::string& name : names) items.push_back(quote(name));
  return listed(std::move(items));
}

std::string tell(const Objections& all, Objection objection, std::int64_t nodes) {
  const GroupSpec& rules = all.rules;
  const std::string are = nodes_that(nodes, "is", "are");
  const std::string have = nodes_that(nodes, "has", "have");
  const std::string lack = nodes_that(nodes, "lacks", "lack");
  switch (objection) {
    case Objection::kLacksLabel:
      return compose("{} {} {}", lack, rules.labels.size() == 1 ? "the label" : "one of the labels",
                     quoted_list(rules.labels));
    case Objection::kLacksService:
      return compose("{} {} {} ([yarn.services] in a node's config)", lack,
                     rules.services.size() == 1 ? "the service" : "one of the services",
                     quoted_list(rules.services));
    case Objection::kExclusive:
      return compose("{} an exclusive label that it does not ask for ({})", have,
                     quoted_list(all.exclusive_labels));
    case Objection::kRunsOnlyYarn:
      return compose("{} only YARN applications ({})", nodes_that(nodes, "runs", "run"),
                     nodes == 1 ? "a NodeManager" : "NodeManagers");
    case Objection::kOtherNode: return are + " not the node of the worker that is to grow";
    case Objection::kTooFar:
      return compose("{} outside its {} (near)", are, name_of(all.near.value()));
    case Objection::kSpread:
      return compose("{} a task of its group {} (spread)", have,
                     rules.spread == Scope::kNode
                         ? "already"
                         : compose("in the same {}", name_of(rules.spread.value())));
    case Objection::kMaxPerNode:
      return compose("{} {} of its group already (max_per_node)", have,
                     counted(rules.max_per_node.value(), "task"));
    case Objection::kAvoided:
      if (rules.avoid.empty()) {
        return compose("{} a task that avoids its tags, {}", have, quoted_list(rules.tags));
      }
      return compose("{} a task that clashes with it (avoid {})", have, quoted_list(rules.avoid));
    case Objection::kLacksCompany:
      return compose("{} a task to be with ({})", lack, quoted_list(rules.with));
    case Objection::kBlacklisted: return are + " blacklisted by its master";
    case Objection::kLabelMax:
      return compose("{} under a limit ({}{})", are, state_limit(all.label_max.value()),
                     all.label_max->held_for ? ", beside what is held for another job" : "");
    case Objection::kBlocksWorkers:
      return compose("on {} its master would leave no room for a worker, its own or an older job's",
                     counted(nodes, "node"));
    case Objection::kCoresAllNamed: break;
  }
  return compose("on {} its workers name {} of the {}", counted(nodes, "node"), all.named_cores,
                 figure(kCores, all.nameable_cores));
}

std::vector<std::string> tell(const Objections& all) {
  std::vector<std::string> causes;
  causes.reserve(all.nodes.size());
  for (const auto& [objection, nodes] : all.nodes) causes.push_back(tell(all, objection, nodes));
  return causes;
}

// "'a' is draining, 'b', 'c' and 7 more are silent".
std::string tell(const ClosedNodes& closed) {
  constexpr std::ptrdiff_t kMostNamed = 2;
  std::vector<std::string> clauses;
  clauses.reserve(closed.names.size());
  for (const auto& [state, names] : closed.names) {
    const std::ptrdiff_t more = std::max<std::ptrdiff_t>(std::ssize(names) - kMostNamed, 0);
    std::vector<std::string> items(names.begin(), names.end() - more);
    std::ranges::transform(items, items.begin(), quote);
    if (more > 0) items.push_back(compose("{} more", more));
    clauses.push_back(
        compose("{} {} {}", listed(std::move(items)), names.size() == 1 ? "is" : "are", state));
  }
  return join(clauses, ", ");
}

std::string sentence(const ClosedNodes& reason, const Namer& /*name*/) {
  return compose(
      "no node that suits it accepts tasks now: {}; it starts when one does, and `heddle nodes` "
      "says more",
      tell(reason));
}

std::string sentence(const NoNodes& /*reason*/, const Namer& /*name*/) {
  return "no node accepts tasks now; it will start when one does";
}

std::string sentence(const FitsNoNode& reason, const Namer& /*name*/) {
  if (!reason.missing_labels.empty()) {
    return compose(
        "a task needs the label {}, but no node has it; leave it out, or add a node that has it",
        quote(reason.missing_labels[0]));
  }
  for (const auto& [resource, needed] : reason.needed) {
    const double most = reason.largest.at(resource);
    if (needed <= most) continue;
    return compose("a task needs {}, but no node has {}; ask for less, or add a node that has it",
                   format_amount(resource, needed),
                   most == 0 ? "any" : "more than " + figure(resource, most));
  }
  if (reason.near) {
    return compose("no one {} has nodes for all of its groups; widen or drop near",
                   name_of(*reason.near));
  }
  std::vector<std::string> causes = tell(reason.objections);
  if (reason.too_small > 0) {
    causes.push_back(nodes_that(reason.too_small, "is", "are") + " too small");
  }
  return compose("a task needs {}, but {}; ask for less, or add a node that suits it",
                 listed(reason.needed), listed(std::move(causes)));
}

std::string whole_seconds(Duration span) {
  return format_duration(
      span < std::chrono::seconds(1) ? span : std::chrono::floor<std::chrono::seconds>(span));
}

// "queue 'a' uses 3 GiB of a share of 4 GiB and has lately had 20 % more than its share".
std::string tell(const Precedence& all, const Precedence::Side& side) {
  const double percent = std::round((side.part_of_due - 1) * 100);
  std::string past;
  if (percent <= -100) {
    past = " and has lately had none of its share";
  } else if (std::abs(percent) >= 3) {
    past = compose(" and has lately had {} % {} than its share", std::abs(percent),
                   percent > 0 ? "more" : "less");
  }
  return compose("{} {} uses {}{}{}", all.is_of_users ? "user" : "queue", quote(side.name),
                 format_amount(all.resource, side.used),
                 side.share ? " of a share of " + figure(all.resource, *side.share) : "", past);
}

std::string tell(const std::vector<Precedence>& all, const Namer& name) {
  std::string text;
  for (const Precedence& each : all) {
    text += ". Its " + tell(each, each.own);
    if (!each.ahead) continue;
    text += compose(". Ahead of it is {}, whose {}", name(each.first), tell(each, *each.ahead));
  }
  return text;
}

std::string holder(const std::string& queue, const std::optional<std::string>& user) {
  return user ? compose("user {} in queue {}", quote(*user), quote(queue))
              : "queue " + quote(queue);
}

std::string on_label(const std::string& label) {
  return label.empty() ? "" : " on nodes with the label " + quote(label);
}

std::string sentence(const OverLimit& reason, const Namer& name) {
  const std::string_view key = name_of(reason.key);
  const std::string facts = compose("{}, and it needs {} more", state_limit(reason),
                                    figure(reason.resource, reason.needed));
  const std::string held = reason.held_for ? " of what is held for " + name(*reason.held_for) : "";
  if (reason.key == LimitKey::kMinUserShare && reason.others_waiting == 0 && reason.held_for) {
    return compose(
        "{} keeps its turn, and needs all of the part that {} has by {}; it goes on once that job "
        "has started",
        name(*reason.held_for), holder(reason.queue, reason.user), key);
  }
  if (reason.key == LimitKey::kMinUserShare) {
    return compose(
        "{}{}; it starts when {} there {} caught up or stopped waiting, or its own tasks end",
        facts, held, counted(reason.others_waiting, "other user"),
        reason.others_waiting == 1 ? "has" : "have");
  }
  if (reason.needed > reason.limit && reason.key != LimitKey::kUserLimitFactor) {
    return compose("{}; it cannot start unless it moves to another queue or {} is raised", facts,
                   key);
  }
  std::string claim;
  if (const std::optional<OwnClaim>& own = reason.own_claim) {
    claim = ". What frees there is claimed for it, so the jobs behind it cannot keep it full";
    if (own->starts_in) {
      claim += ", and time limits free enough within " + whole_seconds(*own->starts_in);
    }
  }
  const std::string sooner = reason.lacks_a_node
                                 ? ", and no node has room for it now either"
                                 : compose(", or sooner in another queue or with {} raised", key);
  return compose("{}{}; it starts when tasks there end{}{}{}", facts, held, sooner, claim,
                 tell(reason.precedence, name));
}

std::string sentence(const TooManyJobs& reason, const Namer& name) {
  if (reason.limit == 0) return state_limit(reason) + "; move it, or have the limit raised";
  return compose(
      "{}{}; it starts when one ends and it is next in order, or sooner in another queue or with "
      "the limit raised{}",
      state_limit(reason),
      reason.held_for ? ", with a place held for " + name(*reason.held_for) : "",
      tell(reason.precedence, name));
}

std::string sentence(const MastersAtLimit& reason, const Namer& name) {
  return compose(
      "{} in {} may hold {} (max_master_share, {} %) and hold {}, and its master needs {}{}; it "
      "starts when one of them ends, or with a smaller master or a larger share",
      reason.user ? "the masters of " + quote(*reason.user) : "masters",
      reason.queue ? "queue " + quote(*reason.queue) : "the cluster",
      format_amount(reason.resource, reason.limit) + on_label(reason.label),
      std::round(reason.share * 1e4) / 100, figure(reason.resource, reason.used),
      figure(reason.resource, reason.needed),
      reason.held_for ? " of what is held for " + name(*reason.held_for) : "");
}

std::string lead_in(const std::string& clause) { return clause.empty() ? "" : clause + "; "; }

std::string sentence(const CoresHeldToShare& reason, const Namer& /*name*/) {
  return compose(
      "{}queue {} is held to a share of {}, reserves {} and needs {} more, since other queues' "
      "shared tasks are owed {}; it starts when tasks end, or at once with cpu = \"shared\"",
      lead_in(reason.little_weight), quote(reason.queue), figure(kCores, reason.share),
      figure(kCores, reason.used), figure(kCores, reason.needed),
      figure(kCores, reason.owed_to_others));
}

std::string sentence(const Behind& reason, const Namer& name) {
  return compose("{} waits ahead of it, and its queue has backfill off; {}", name(reason.earlier),
                 reason.is_by_class ? "the idle class goes last, whatever its priority"
                                    : "a higher priority would help");
}

std::string sentence(const AwaitingPreferred& reason, const Namer& /*name*/) {
  return compose("none of its prefer_nodes has room; it takes another node in {}",
                 format_duration(reason.left));
}

std::string sentence(const Preempting& reason, const Namer& /*name*/) {
  const std::string held = compose("room is being taken for {}, first on {}",
                                   counted(reason.tasks, "task"), quote(reason.node));
  if (reason.victims == 0) {
    return held + "; it starts as soon as the tasks that are being stopped are gone";
  }
  return compose(
      "{}; it starts when the {} under notice {} or used up the grace, unless that is called off",
      held, counted(reason.victims, "task"), reason.victims == 1 ? "has ended" : "have ended");
}

std::string sentence(const Regrouping& reason, const Namer& /*name*/) {
  return compose("its gang starts again whole once {} of it {} stopped",
                 counted(reason.running, "task"), reason.running == 1 ? "has" : "have");
}

std::string sentence(const BackingOff& reason, const Namer& /*name*/) {
  return compose("it has just failed, and is tried again in {}",
                 format_duration(std::chrono::ceil<std::chrono::seconds>(reason.left)));
}

// A task cannot ask for less than one GPU.
std::string or_smaller(const NoRoom& reason) {
  const bool may_shrink = std::ranges::any_of(reason.lacks, [&](const auto& lack) {
    const auto needed = reason.needed.find(lack.first);
    return lack.first == kMemory || lack.first == kCores ||
           (needed != reason.needed.end() && needed->second > 1);
  });
  return may_shrink ? ", and smaller tasks would start sooner" : "";
}

std::string outlook(const NoRoom& reason, const Namer& name) {
  if (reason.gang && reason.gang->even_if_empty) {
    return "ask for fewer or smaller tasks, loosen its rules, or add nodes";
  }
  if (reason.held.lets_it_pass) {
    return compose("a time_limit of at most {} would let it go first",
                   whole_seconds(*reason.held.starts_in));
  }
  if (const auto& hold = reason.own_hold) {
    const std::string held =
        compose("{}room is {}held for it on {}",
                hold->is_senior ? "it keeps its turn against later work, and " : "",
                reason.held.nodes > 0 ? "also " : "",
                hold->nodes == 1 ? quote(hold->node) : counted(hold->nodes, "node"));
    if (!hold->starts_in) {
      return held + " as tasks end there" + or_smaller(reason);
    }
    return compose("{}, where time limits free it within {}", held,
                   whole_seconds(*hold->starts_in));
  }
  if (reason.lacks.empty() && reason.at_max_tasks == 0 && reason.held.nodes == 0) {
    return "it goes on when that changes, or with fewer or smaller tasks";
  }
  if (reason.is_shut_out) {
    return "no room is held for it, since it does not fit beside the guarantees that other queues "
           "are using; it starts when they use less, or sooner with smaller tasks";
  }
  if (reason.ahead) {
    return compose("{} is first in its queue, so a higher priority or smaller tasks would help",
                   name(*reason.ahead));
  }
  if (reason.hold_lifted) {
    return "the room that was held is open to others for now, since nothing ended there for "
           "max_hold; it is held again when a task in its way ends" +
           or_smaller(reason);
  }
  return "it starts when tasks end" + or_smaller(reason);
}

std::string sentence(const NoRoom& reason, const Namer& name) {
  std::vector<std::string> causes = tell(reason.objections);
  for (const auto& [resource, lack] : reason.lacks) {
    causes.push_back(compose("{} {}{} free", nodes_that(lack.nodes, "has", "have"),
                             lack.nodes == 1 || lack.most_free == 0 ? "" : "at most ",
                             format_amount(resource, lack.most_free)));
  }
  if (reason.at_max_tasks > 0) {
    causes.push_back(nodes_that(reason.at_max_tasks, "is", "are") + " at max_tasks");
  }
  if (const NoRoom::Held& held = reason.held; held.nodes > 0) {
    causes.push_back(compose("{} room for {}", nodes_that(held.nodes, "holds its", "hold their"),
                             name(held.job)));
  }
  if (!reason.closed.names.empty()) causes.push_back(tell(reason.closed));
  if (causes.empty()) causes.emplace_back("no packing was found that leaves it a node");
  std::string subject = "a task";
  if (const std::optional<NoRoom::Gang>& gang = reason.gang) {
    subject = compose("{} of its gang's {} tasks fit{}: {}the next", gang->fit, gang->size,
                      gang->even_if_empty ? ", even on empty nodes" : " now",
                      gang->fit > 0 ? "beside those, " : "");
  }
  return compose("{}{} needs {}, but {}; {}{}", lead_in(reason.little_weight), subject,
                 listed(reason.needed), listed(std::move(causes)), outlook(reason, name),
                 tell(reason.precedence, name));
}

std::string name_by_id(JobId id) { return "job " + to_string(id); }

}  // namespace

std::string describe_taker(const Notice& notice, const Namer& name) {
  constexpr auto kWhy = std::to_array<std::string_view>(
      {"was below its guarantee", "was below its share", "has a higher priority",
       "needs room that the idle class gives up",
       "is older, and had no room for a worker beside the masters"});
  return compose("{} of queue {}, which {}", (name ? name : name_by_id)(notice.taker),
                 quote(notice.taker_queue), kWhy.at(static_cast<std::size_t>(notice.ground)));
}

std::string state_limit(const WaitReason& reason) {
  if (const auto* const over = std::get_if<OverLimit>(&reason)) {
    return compose("{} may use {}{} ({}) and uses {}", holder(over->queue, over->user),
                   format_amount(over->resource, over->limit), on_label(over->label),
                   name_of(over->key), figure(over->resource, over->used));
  }
  const auto& jobs = std::get<TooManyJobs>(reason);
  const char* const users_key =
      jobs.is_users_own ? "running_jobs_by_user" : "user_max_running_jobs";
  return compose("{} may run {} at once ({}) and runs {}, counting any that wait to run again",
                 holder(jobs.queue, jobs.user), counted(jobs.limit, "job"),
                 jobs.user ? users_key : "max_running_jobs", jobs.running);
}

std::string explain(const WaitReason& reason, const Namer& name) {
  return std::visit([&](const auto& which) { return sentence(which, name ? name : name_by_id); },
                    reason);
}

}  // namespace heddle
