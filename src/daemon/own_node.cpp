#include "daemon/own_node.h"

#include "base/text.h"
#include "os/files.h"
#include "os/log.h"
#include "os/process.h"

namespace heddle {
namespace {

// `heddle up` has no other node to send work to, so it looks at the disk only if told to.
constexpr std::int64_t kAgentsMinFreeDisk = 256 * kMiB;

void report_gaps(const Enforcement& enforcement) {
  std::vector<std::string> gaps;
  for (const Capability& capability : enforcement.capabilities) {
    if (!capability.enforced) gaps.push_back(capability.name);
  }
  if (gaps.empty()) return;
  log_warning(compose("not enforced: {}. Jobs still run. To enforce them, {}", join(gaps, ", "),
                      enforcement.remedy));
}

Result<> check_temp_dir(const std::string& path) {
  if (::access((path + "/.").c_str(), W_OK | X_OK) == 0) return {};
  Error error = system_error("local.temp_dir", "make tasks' temporary folders in " + quote(path));
  error.remedy = "set temp_dir under [local] to a local folder that the daemon may write";
  return fail(error);
}

}  // namespace

OwnNode::OwnNode(EventLoop& loop, const Setup& setup, yarn::LocalDirs local_dirs)
    : loop_(loop),
      setup_(setup),
      local_dirs_(std::move(local_dirs)),
      sidecar_(loop, setup.folder.sidecar(), setup.site.config, local_dirs_.all()),
      containers_(loop, setup.site, local_dirs_, sidecar_) {}

Result<std::unique_ptr<OwnNode>> OwnNode::open(EventLoop& loop, const Setup& setup) {
  std::unique_ptr<OwnNode> node(new OwnNode(
      loop, setup, TRY(yarn::LocalDirs::open(setup.site.config.local_dirs, setup.site.folder))));
  const LocalConfig& local = setup.config.settings().local;
  TRY(check_temp_dir(local.temp_dir));
  if (const LogAggregation aggregation = node->log_aggregation(); !aggregation.folder.empty()) {
    node->aggregator_.emplace(
        loop, yarn::LogAggregator::Settings{
                  .aggregation = aggregation,
                  .yarn = setup.site.config,
                  .log_folder = setup.folder.logs(),
                  .node_name = setup.config.node().name,
                  .is_own_folder = setup.config.settings().log_aggregation.folder.empty()});
  }
  const AgentSettings settings{
      .folder = setup.folder.agent(),
      .log_folder = setup.folder.logs(),
      .max_total_log_bytes = local.max_total_log_bytes,
      .node = setup.config.node(),
      .gpus = setup.config.gpus(),
      .defaults = {.state_folder = setup.folder.path(),
                   .max_processes = local.max_processes,
                   .max_log_bytes = local.max_log_bytes,
                   .open_files = setup.process.open_files,
                   .lease_file = setup.is_in_cluster ? setup.folder.agent() + "/lease" : "",
                   .temp_parent = local.temp_dir},
      .cgroups = {.wanted = local.cgroups, .apart = setup.cgroup},
      .private_shm = local.private_shm,
      .log_shipper = node->aggregator_ ? &*node->aggregator_ : nullptr};
  node->agent_ = TRY(Agent::open(loop, settings, node->containers_));
  if (node->aggregator_) {
    LogFolder& logs = node->agent_->logs();
    node->aggregator_->start(node->agent_->running(), logs.budget().max_bytes(),
                             std::bind_front(&LogFolder::note_shipped, &logs));
  }
  if (!local.health_script.empty()) {
    node->health_trouble_ = "the health script has not finished yet";
  }
  node->scratch_guard_ = std::make_unique<yarn::ScratchGuard>(
      loop, setup.folder.path(), node->local_dirs_.all(), *node->agent_,
      std::bind_front(&yarn::Containers::empty_caches, &node->containers_));
  node->containers_.on_launch([guard = node->scratch_guard_.get()] { guard->wake(); });
  node->scratch_guard_->wake();
  // After the agent, since on cgroup v2 the sidecar must follow the daemon into its leaf.
  TRY(node->sidecar_.open([self = node.get()] { self->update_condition(); }));
  node->update_condition();
  return node;
}

OwnNode::~OwnNode() {
  if (!agent_ || agent_->count_running() > 0) return;
  if (!keeps_tasks_ || sidecar_.applications().empty()) sidecar_.stop();
  agent_->dismantle();
}

// `yarn logs` reads a finished application's logs only from such a folder. One machine needs no
// shared one, so `heddle up` always has it.
LogAggregation OwnNode::log_aggregation() const {
  LogAggregation aggregation = setup_.config.settings().log_aggregation;
  if (aggregation.folder.empty() && !setup_.is_in_cluster) {
    aggregation.folder = compose("{}/{}", setup_.folder.logs(), kOwnAggregationFolder);
  }
  return aggregation;
}

void OwnNode::reconfigure() {
  check_health();
  update_condition();
}

void OwnNode::update_condition() {
  NodeSpec spec = setup_.config.node();
  spec.services = sidecar_.offered();
  agent_->set_node(std::move(spec), setup_.config.gpus());
  const std::string& trouble = health_trouble_.empty() ? sidecar_.trouble() : health_trouble_;
  agent_->set_trouble(trouble);
  if (!is_health_known_) return;  // An agent joins only after its first look.
  const bool is_routine = health_trouble_.empty() && sidecar_.is_starting();
  if (!is_routine && std::exchange(logged_trouble_, trouble) != trouble) {
    log_warning(trouble.empty() ? "the node is healthy again"
                                : "the node takes no tasks: " + trouble);
  }
  news_.on_changed();
}

void OwnNode::check_health() {
  const LocalConfig& local = setup_.config.settings().local;
  local_dirs_.set_min_free(local.min_free_disk_bytes.value_or(kAgentsMinFreeDisk));
  const HealthSettings settings{.script = local.health_script,
                                .interval = local.health_interval,
                                .folders = {setup_.folder.logs(), setup_.folder.containers()},
                                .local_dirs = local_dirs_.all(),
                                .min_free_bytes = local.min_free_disk_bytes.value_or(
                                    setup_.is_in_cluster ? kAgentsMinFreeDisk : 0)};
  health_.emplace(loop_, settings, [this](const std::string& trouble) {
    health_trouble_ = trouble;
    is_health_known_ = true;
    update_condition();
  });
}

void OwnNode::run(bool keep_tasks, News news) {
  keeps_tasks_ = keep_tasks;
  news_ = std::move(news);
  report_gaps(agent_->enforcement());
  check_health();
  agent_->on_changed(news_.on_changed);
  agent_->on_attempt_ended([this](AttemptId id, const Outcome& outcome) {
    news_.on_ended(id, outcome);
    if (is_stopping_ && agent_->count_running() == 0) news_.on_stopped();
  });
  const Subscription signals =
      loop_.on_readable(setup_.process.stop_signals.get(), [this] { on_signal(); });
  loop_.run();
  agent_->on_attempt_ended(nullptr);
  agent_->on_changed(nullptr);
  if (aggregator_ && !keeps_tasks_) aggregator_->flush();
}

void OwnNode::on_signal() {
  const int signal = take_signal(setup_.process.stop_signals);
  if (signal == 0) return;
  if (signal == kRestartSignal && !is_stopping_) keeps_tasks_ = true;
  const bool again = std::exchange(is_stopping_, true);
  if (!keeps_tasks_) {
    agent_->drain(again ? Urgency::kAtOnce : Urgency::kWithGrace);
    news_.on_changed();
  }
  const std::int64_t running = agent_->count_running();
  if (running > 0 && !again) {
    const std::string tasks = counted(running, "task");
    log_info(keeps_tasks_
                 ? compose("leaving {} running for the next daemon", tasks)
                 : compose("stopping {}, to run again {}; signal again to skip the grace", tasks,
                           setup_.is_in_cluster ? "elsewhere" : "at the next start"));
  }
  if (keeps_tasks_ || running == 0) news_.on_stopped();
}

}  // namespace heddle
