#include "yarn/aggregate/aggregator.h"

#include <algorithm>

#include "agent/logs/attempt_logs.h"
#include "agent/logs/task_log.h"
#include "agent/supervisor/agent_files.h"
#include "base/base64.h"
#include "base/text.h"
#include "base/units.h"
#include "base/yarn_ids.h"
#include "os/files.h"
#include "os/log.h"
#include "os/programs.h"
#include "yarn/aggregate/upload_order.h"
#include "yarn/aggregate/uploader.h"
#include "yarn/proto/private.pb.h"
#include "yarn/records/ids.h"
#include "yarn/records/parse_message.h"

namespace heddle::yarn {
namespace {

constexpr std::size_t kMostUploadsAtOnce = 4;
constexpr std::size_t kMostAttemptsInUpload = 1000;
// A node does not hear of a plain job's end. It takes a gap of this length for one.
constexpr Duration kPlainJobsGap{1000};
constexpr Duration kFirstUploadPause{1000};
constexpr Duration kLongestUploadPause = std::chrono::minutes(1);
constexpr Duration kLongestUpload = std::chrono::hours(1);
constexpr Duration kLongestFlush = std::chrono::seconds(20);
// Logs that wait may not be removed, so a user with this many times the node's budget adds no more.
constexpr std::int64_t kBudgetsInBacklog = 2;

Result<UnsentLogs> read_unsent(const std::string& path) {
  return record::read<UnsentLogs>(TRY(read_file(path)));
}

// Hadoop's readers find a container's file by the id of its node.
std::string node_file_name(std::string name) {
  std::ranges::replace_if(name, [](char letter) { return letter == ':' || letter == '/'; }, '_');
  return name;
}

std::string cause_of_failure(const Result<ChildResult>& result) {
  if (!result) return describe(result.error());
  std::string_view output = trim(result->output);
  if (output.starts_with("heddle: ")) output.remove_prefix(output.find(' ') + 1);
  return output.empty() ? compose("the uploader ended with status {}", result->status)
                        : printable(output);
}

}  // namespace

LogAggregator::LogAggregator(EventLoop& loop, Settings settings)
    : loop_(loop),
      settings_(std::move(settings)),
      unsent_folder_(settings_.log_folder + "/unsent") {
  for (const std::string& name : list_folder(unsent_folder_)) {
    const std::optional<AttemptId> id = parse_attempt_id(name);
    if (!id) continue;
    WaitingJob& job = jobs_[id->job];
    job.running.insert(id->serial);
    if (const Result<UnsentLogs> logs = read_unsent(path_of(*id))) job.uid = logs->owner.uid;
  }
}

std::string LogAggregator::path_of(AttemptId id) const {
  return compose("{}/{}", unsent_folder_, to_string(id));
}

void LogAggregator::start(const std::vector<AttemptId>& running, std::int64_t log_budget,
                          OnShipped on_shipped) {
  log_budget_ = log_budget;
  on_shipped_ = std::move(on_shipped);
  for (auto& [id, job] : jobs_) {
    job.ended.merge(job.running);
    for (const AttemptId attempt : running) {
      if (attempt.job == id) job.running.insert(job.ended.extract(attempt.serial));
    }
    for (const std::uint64_t serial : job.ended) add_to_backlog({id, serial}, job.uid);
    hasten(job, Duration::zero());
  }
}

void LogAggregator::add_to_backlog(AttemptId id, std::uint32_t uid) {
  Backlog& backlog = backlogs_[uid];
  const std::int64_t bytes = AttemptLogs(log_stem(settings_.log_folder, id)).measure();
  backlog.bytes += bytes - std::exchange(backlog.sizes[id], bytes);
}

std::string LogAggregator::refusal_of(const Job& job) const {
  const auto found = backlogs_.find(job.owner.uid);
  if (found == backlogs_.end() || !settings_.aggregation.covers(job)) return "";
  const Backlog& backlog = found->second;
  if (backlog.failure.empty() || backlog.bytes / kBudgetsInBacklog <= log_budget_) return "";
  return compose(
      "its node holds {} of its user's logs that cannot be aggregated, and takes no more "
      "until they are: {}",
      format_size(backlog.bytes), backlog.failure);
}

Result<> LogAggregator::note_start(const Launch& launch) {
  const Job& job = *launch.job;
  if (!settings_.aggregation.covers(job)) return {};
  const pb::ContainerLaunch request =
      parse_message<pb::ContainerLaunch>(job.spec.master ? launch.request : "").value();
  const std::string node = job.spec.master ? to_text(request.node()) : settings_.node_name + ":0";
  UnsentLogs logs{
      .owner = job.owner, .application = aggregated_application(job), .node = node_file_name(node)};
  if (request.has_renewed_tokens() && !settings_.aggregation.folder.starts_with('/')) {
    logs.credentials = {to_base64(request.renewed_tokens()),
                        to_base64(request.context().credentials())};
  }
  logs.owner.name = aggregated_user(job);
  logs.container = container_text(logs.application, launch.master_number, launch.attempt.serial);
  const std::string path = path_of(launch.attempt);
  TRY(make_folder(unsent_folder_, 0700));
  TRY(write_all(TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC)).get(), record::write(logs),
                path));

  WaitingJob& waiting = jobs_[job.id];
  waiting.uid = job.owner.uid;
  waiting.application = job.spec.master ? logs.application : "";
  waiting.ended.erase(launch.attempt.serial);
  waiting.running.insert(launch.attempt.serial);
  return {};
}

void LogAggregator::note_end(AttemptId id) {
  const auto found = jobs_.find(id.job);
  if (found == jobs_.end() || found->second.running.erase(id.serial) == 0) return;
  WaitingJob& job = found->second;
  job.ended.insert(id.serial);
  add_to_backlog(id, job.uid);
  if (job.is_over || backlogs_.at(job.uid).bytes > log_budget_) {
    hasten(job, Duration::zero());
  } else {
    const bool may_be_over = job.application.empty() && job.running.empty();
    // Logs that wait are outside the budget, so they do not wait for a copy on the same disk.
    hasten(job,
           may_be_over || settings_.is_own_folder ? kPlainJobsGap : settings_.aggregation.interval);
  }
}

void LogAggregator::note_over(const std::vector<std::string>& applications) {
  for (auto& [id, job] : jobs_) {
    if (std::ranges::count(applications, job.application) == 0) continue;
    job.is_over = true;
    hasten(job, Duration::zero());
  }
}

bool LogAggregator::holds(AttemptId id) const {
  const auto found = jobs_.find(id.job);
  return found != jobs_.end() &&
         (found->second.running.contains(id.serial) || found->second.ended.contains(id.serial));
}

std::vector<JobId> LogAggregator::behind() const {
  constexpr std::size_t kMostListed = 1000;
  std::vector<JobId> found;
  for (auto job = jobs_.rbegin(); job != jobs_.rend() && found.size() < kMostListed; ++job) {
    if (!job->second.ended.empty()) found.push_back(job->first);
  }
  return found;
}

// A job whose upload has failed keeps its pause.
void LogAggregator::hasten(WaitingJob& job, Duration delay) {
  if (job.ended.empty() || job.pause > Duration::zero()) return;
  job.due = std::min(job.due.value_or(Duration::max()), loop_.uptime() + delay);
  if (!next_look_at_ || *job.due < *next_look_at_) plan();
}

void LogAggregator::plan() {
  next_look_.reset();
  next_look_at_.reset();
  if (uploads_.size() == kMostUploadsAtOnce) return;
  for (const auto& [id, job] : jobs_) {
    if (job.due && !uploads_.contains(job.uid)) {
      next_look_at_ = std::min(*job.due, next_look_at_.value_or(*job.due));
    }
  }
  if (!next_look_at_) return;
  next_look_ = loop_.after(std::max(*next_look_at_ - loop_.uptime(), Duration::zero()),
                           [this] { start_due(); });
}

// The job that has been due longest goes first.
void LogAggregator::start_due() {
  for (const auto& [id, job] : jobs_) {
    if (job.due != next_look_at_ || uploads_.contains(job.uid)) continue;
    uploads_[job.uid] = start_upload(loop_, id, kLongestUpload,
                                     [this, uid = job.uid](const Result<ChildResult>& result) {
                                       finish_upload(uploads_.extract(uid).mapped(), result);
                                       plan();
                                     });
    break;
  }
  plan();
}

LogAggregator::Upload LogAggregator::start_upload(EventLoop& loop, JobId id, Duration limit,
                                                  std::function<void(Result<ChildResult>)> done) {
  UploadOrder order{.folder = settings_.aggregation.folder,
                    .suffix = settings_.aggregation.suffix,
                    .is_own_folder = settings_.is_own_folder,
                    .checks_folder = !has_seen_folder_,
                    .webhdfs = settings_.yarn.webhdfs,
                    .hadoop_command = settings_.yarn.hadoop_command};
  Upload upload{.job = id};
  WaitingJob& job = jobs_.at(id);
  job.due.reset();
  for (const std::uint64_t serial : job.ended) {
    if (upload.serials.size() == kMostAttemptsInUpload) break;
    const AttemptId attempt{.job = id, .serial = serial};
    // One whose file a power cut has spoiled is passed over, and its logs are kept like any others.
    if (const Result<UnsentLogs> logs = read_unsent(path_of(attempt))) {
      if (order.stems.empty()) order.first = *logs;
      // Another job may have had this id before a restore.
      if (logs->application != order.first.application) continue;
      order.first.credentials = logs->credentials;
      order.stems[logs->container] = log_stem(settings_.log_folder, attempt);
    }
    upload.serials.push_back(serial);
  }
  upload.child = run_child(loop, {kOwnProgram, std::string(kUploaderFlag)}, limit, std::move(done),
                           {.input = record::write(order)});
  return upload;
}

void LogAggregator::finish_upload(const Upload& upload, const Result<ChildResult>& result) {
  WaitingJob& job = jobs_.at(upload.job);
  has_seen_folder_ = result && result->status == 0;
  const std::string cause = has_seen_folder_ ? "" : cause_of_failure(result);
  const bool is_given_up =
      settings_.is_own_folder || (result && result->status == kUploaderLacksLogin);
  backlogs_[job.uid].failure = is_given_up ? "" : cause;
  if (has_seen_folder_) {
    last_complaint_.clear();
  } else if (is_given_up) {
    // The disk may be full, or else would fill, and only the budget can free it.
    complain(compose("`yarn logs` will lack logs of job {}", raw(upload.job)), cause);
  } else {
    complain(compose("the logs of job {} stay here until they can be aggregated", raw(upload.job)),
             cause);
    job.pause = std::clamp(2 * job.pause, kFirstUploadPause, kLongestUploadPause);
    job.due = loop_.uptime() + job.pause;
    return;
  }
  // What ended meanwhile has set a time of its own. Anything else that is left is overdue.
  const bool is_behind = std::exchange(job.pause, {}) > Duration::zero() || !job.due ||
                         upload.serials.size() == kMostAttemptsInUpload;
  if (is_behind) job.due = loop_.uptime();
  for (const std::uint64_t serial : upload.serials) release({.job = upload.job, .serial = serial});
}

void LogAggregator::complain(const std::string& effect, const std::string& cause) {
  if (cause != std::exchange(last_complaint_, cause)) log_warning(compose("{}: {}", effect, cause));
}

void LogAggregator::release(AttemptId id) {
  const auto found = jobs_.find(id.job);
  if (found == jobs_.end() || found->second.ended.erase(id.serial) == 0) return;
  WaitingJob& job = found->second;
  const std::uint32_t uid = job.uid;
  ::unlink(path_of(id).c_str());
  Backlog& backlog = backlogs_[uid];
  if (const auto size = backlog.sizes.extract(id)) backlog.bytes -= size.mapped();
  if (job.ended.empty()) job.due.reset();
  if (job.ended.empty() && job.running.empty()) jobs_.erase(found);
  on_shipped_(id, uid);
}

void LogAggregator::flush() {
  if (settings_.is_own_folder) return;
  uploads_.clear();
  std::vector<JobId> waiting;
  for (const auto& [id, job] : jobs_) {
    if (!job.ended.empty()) waiting.push_back(id);
  }
  const Duration deadline = loop_.uptime() + kLongestFlush;
  for (const JobId id : waiting) {
    if (loop_.uptime() >= deadline) break;
    EventLoop alone;
    Upload upload;
    upload =
        start_upload(alone, id, deadline - loop_.uptime(), [&](const Result<ChildResult>& result) {
          finish_upload(upload, result);
          alone.stop();
        });
    alone.run();
  }
}

}  // namespace heddle::yarn
