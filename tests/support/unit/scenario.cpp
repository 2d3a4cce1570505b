#include "support/unit/scenario.h"

#include <algorithm>

#include "config/cluster_config.h"
#include "config/toml_file.h"
#include "core/lifecycle/rules/admission_rules.h"
#include "store/sqlite/sqlite_store.h"
#include "support/scratch.h"

namespace heddle::testing {

JobSpec job_of(const Ask& ask) {
  return {.name = "job",
          .queue = ask.queue,
          .priority = ask.priority,
          .time_limit = ask.limit,
          .groups = {
              {.count = ask.count,
               .command = {"true"},
               .millicores = ask.millicores,
               .memory_mib = ask.gib * 1024,
               .resources = ask.gpus > 0 ? NamedResources{{"gpu", ask.gpus}} : NamedResources{}}}};
}

ClusterSpec cluster_of(std::string_view toml) {
  return must(read_cluster(must(parse_toml(toml, "test.toml")).document));
}

NodeSpec Scenario::node(std::string name, std::int64_t cores, std::int64_t gib, std::int64_t gpus) {
  return {.name = std::move(name),
          .capacity = {.millicores = cores * 1000, .memory_mib = gib * 1024, .tasks = 16 * cores},
          .resources = gpus > 0 ? NamedResources{{"gpu", gpus}} : NamedResources{}};
}

Scenario::Scenario(std::vector<NodeSpec> nodes, ClusterSpec cluster)
    : cluster_(std::move(cluster)), store_(must(open_sqlite_store(":memory:"))) {
  for (NodeSpec& spec : nodes) nodes_[spec.name] = std::move(spec);
  restart();
}

JobId Scenario::submit_as(const std::string& user, JobSpec spec) {
  const JobId id =
      must(control->admission().submit(now, {.name = user, .uid = 1000}, std::move(spec))).id;
  step();
  return id;
}

void Scenario::cancel(JobId job, Urgency urgency) {
  control->tasks().cancel(job, urgency);
  step();
}

void Scenario::end(JobId job, const Outcome& outcome) { end(running(job).at(0), outcome); }

void Scenario::end(AttemptId id, const Outcome& outcome) {
  Running& task = on_nodes.at(id);
  task.outcome = outcome;
  control->tasks().observe_end(now, node_ids_.at(task.node), id, outcome);
  step();
}

void Scenario::advance(Duration span) {
  now += span;
  step();
}

void Scenario::join(const NodeSpec& spec, const std::string& trouble) {
  silent_.erase(spec.name);
  report(nodes_[spec.name] = spec, trouble);
  step();
}

void Scenario::silence(const std::string& name) {
  silent_.insert(name);
  control->nodes().observe_silence(name);
  step();
}

Result<Warnings> Scenario::reload(const ClusterSpec& cluster) {
  Warnings warnings = TRY(control->reconfigure(cluster));
  cluster_ = cluster;
  step();
  return warnings;
}

Result<Warnings> Scenario::change(JobId job, const JobChange& wanted) {
  Result<Warnings> changed = control->admission().change({.name = "ann", .uid = 1000}, job, wanted);
  step();
  return changed;
}

void Scenario::report(const NodeSpec& spec, const std::string& trouble) {
  NodeReport report{.spec = spec, .trouble = trouble, .key = "key of " + spec.name};
  for (const auto& [id, task] : on_nodes) {
    if (task.node == spec.name) report.attempts[id] = task.outcome;
  }
  node_ids_[spec.name] = control->reconciler().observe_node(now, report);
}

void Scenario::restart() {
  if (control) {
    usage_->compare(control->view(), now, StoredUsage::Precision::kExact);
    must(usage_->write_all());
  }
  control = std::make_unique<Control>(cluster_, must(store_->load()));
  usage_ = std::make_unique<StoredUsage>(*store_);
  must(usage_->load_into(*control, now));
  node_ids_.clear();
  for (const auto& [name, spec] : nodes_) {
    if (!silent_.contains(name)) report(spec);
  }
  step();
}

void Scenario::restart_with(const ClusterSpec& cluster) {
  cluster_ = cluster;
  restart();
}

void Scenario::restart_with_all_nodes_silent() {
  for (const auto& [name, spec] : nodes_) silent_.insert(name);
  restart();
}

void Scenario::step() {
  const Round round = control->decide(now);
  must(store_->commit(round.writes));
  wake_at = round.wake_at;
  for (const Decision& decision : round.decisions) {
    const NodeId to = std::visit([](const auto& order) { return order.node; }, decision);
    if (silent_.contains(control->view().spec_of_node(to).name)) continue;
    if (const auto* const start = std::get_if<Start>(&decision)) {
      ensure(ever_started_.insert(start->launch.attempt).second, "no attempt starts twice");
      ensure(std::ranges::count(round.reweigh, start->node) == 1 &&
                 control->view().cpu_plan(start->node).contains(start->launch.cpu_group.str()),
             "a task's CPU group is planned");
      const auto named = std::ranges::find_if(
          node_ids_, [&](const auto& entry) { return entry.second == start->node; });
      on_nodes[start->launch.attempt] = {.node = named->first, .launch = start->launch};
    } else if (const auto* const stop = std::get_if<Stop>(&decision)) {
      on_nodes.at(stop->attempt).stop = stop->urgency;
    } else if (const auto* const warn = std::get_if<Warn>(&decision)) {
      ++on_nodes.at(warn->attempt).warnings;
    } else {
      on_nodes.erase(std::get<Forget>(decision).attempt);
    }
  }
  control->view().audit();
}

std::vector<AttemptId> Scenario::running(JobId job) const {
  std::vector<AttemptId> ids;
  for (const auto& [id, task] : on_nodes) {
    if (id.job == job) ids.push_back(id);
  }
  return ids;
}

JobStatus Scenario::status(JobId job) const { return must(store_->find_job(job)).value().status; }

std::vector<Attempt> Scenario::attempts(JobId job) const {
  return must(store_->attempts_from({.job = job}, kMaxTasksPerJob));
}

std::string Scenario::why(JobId job) const {
  const std::optional<WaitReason> reason = control->view().why_waiting(job, now);
  return reason ? explain(*reason) : "";
}

Headcount Scenario::headcount_of(std::string_view queue) const {
  const ClusterView& view = control->view();
  return view.headcounts().at(raw(must(find_queue(view.cluster(), queue))));
}

NodeView Scenario::view_of(const std::string& node) const {
  const std::vector<NodeView> views = control->view().nodes();
  const auto found =
      std::ranges::find(views, node, [](const NodeView& one) { return one.spec.name; });
  ensure(found != views.end(), "the node is listed");
  return *found;
}

}  // namespace heddle::testing
