#include "config/from_yarn/fair/preemption.h"

#include "base/text.h"
#include "config/from_yarn/files/values.h"

namespace heddle::importer {

FairPreemption::FairPreemption(Plan& plan) : plan_(plan) {
  Properties& site = plan.properties;
  is_on_ = value_or(read_boolean(site.take("yarn.scheduler.fair.preemption"), plan.report),
                    !plan.has_site);
  const auto wait =
      read_span(site.take("yarn.scheduler.fair.waitTimeBeforeKill"), Duration(1), plan.report);
  if (!wait) return;
  plan.root.keys.set("max_grace", wait);
  plan.report.differs(wait->from,
                      "it only caps a job's own grace, which is 3 s for an application "
                      "without the tag heddle.grace");
}

FairPreemption::Inherited FairPreemption::read_defaults(Elements& top) {
  Inherited inherited{.for_min = read_timeout(top.take("defaultMinSharePreemptionTimeout")),
                      .for_share = read_timeout(top.take("defaultFairSharePreemptionTimeout"))};
  inherited.for_share =
      either(inherited.for_share, read_timeout(top.take("fairSharePreemptionTimeout")));
  read_threshold(top.take("defaultFairSharePreemptionThreshold"), inherited);
  return inherited;
}

FairPreemption::Inherited FairPreemption::apply(Queue& queue, Elements& elements,
                                                Inherited inherited) {
  inherited.for_min =
      either(read_timeout(elements.take("minSharePreemptionTimeout")), inherited.for_min);
  inherited.for_share =
      either(read_timeout(elements.take("fairSharePreemptionTimeout")), inherited.for_share);
  read_threshold(elements.take("fairSharePreemptionThreshold"), inherited);

  if (const Given allowed = elements.take("allowPreemptionFrom")) {
    if (to_lower(trim(allowed->value)) != "true") {
      queue.keys.set("preemptible", "false", *allowed);
      inherited.is_protected = true;
    } else if (inherited.is_protected) {
      plan_.report.dropped(*allowed, "a queue above protects all beneath it, in YARN too");
    }
  }

  const std::optional<Read<Duration>> wait = choose(queue, inherited);
  const std::optional<Duration> wanted = wait ? std::optional(wait->value) : std::nullopt;
  if (wanted == inherited.written) return inherited;
  inherited.written = wanted;
  const std::string value = wait ? toml(wait->value) : toml("never");
  if (is_on_) {
    queue.keys.set("preempt_after", value, wait ? wait->from : queue.declared);
  } else {
    queue.keys.suggest("preempt_after", value, "YARN's preemption was off");
  }
  return inherited;
}

void FairPreemption::finish() {
  for (const Setting& setting : unused_) {
    plan_.report.dropped(setting,
                         "it has no effect in YARN either: no leaf that goes by it has a "
                         "minimum or, for a fair share, a threshold above 0");
  }
}

// A negative one is the parent's.
std::optional<Read<Duration>> FairPreemption::read_timeout(const Given& given) {
  if (!unless_negative(given, plan_.report)) return std::nullopt;
  unused_.insert(given->without_value());
  return read_span(given, std::chrono::seconds(1), plan_.report);
}

void FairPreemption::read_threshold(const Given& given, Inherited& inherited) {
  const auto threshold = read_decimal(given, plan_.report);
  if (!threshold) return;
  inherited.threshold = threshold->value;
  if (threshold->value > 1) {
    plan_.report.dropped(*given,
                         "it is a fraction, which YARN cuts to 1; if seconds were meant, "
                         "they belong in fairSharePreemptionTimeout");
  } else if (threshold->value > 0 && threshold->value < 1) {
    plan_.report.dropped(*given,
                         "a queue preempts up to its whole share, as with a threshold of 1");
  }
}

// The shorter of the timeouts that can run out in this queue.
std::optional<Read<Duration>> FairPreemption::choose(const Queue& queue,
                                                     const Inherited& inherited) {
  std::optional<Read<Duration>> shortest;
  const auto weigh = [&](const std::optional<Read<Duration>>& timeout, const char* difference) {
    if (!timeout) return;
    if (!shortest || timeout->value < shortest->value) shortest = timeout;
    if (unused_.erase(timeout->from) == 0) return;
    if (!is_on_) {
      plan_.report.dropped(timeout->from,
                           "yarn.scheduler.fair.preemption is not true, so YARN does "
                           "not preempt either; preempt_after is there as a comment");
      return;
    }
    plan_.report.differs(timeout->from,
                         compose("{}{}", difference,
                                 plan_.has_site ? ""
                                                : "; YARN preempts only with "
                                                  "yarn.scheduler.fair.preemption, and no "
                                                  "yarn-site.xml was given"));
  };
  if (inherited.threshold > 0) {
    weigh(inherited.for_share,
          "after it a queue takes back its whole share, not a threshold's "
          "part, however busy the cluster is");
  }
  if (queue.min && !queue.is_parent) {
    weigh(inherited.for_min,
          "a queue has one preempt_after, the shorter of its two timeouts, and "
          "then takes back its share as well as its minimum");
  }
  return shortest;
}

}  // namespace heddle::importer
