#pragma once

// The stored form of the model's types. See codec/record.h for the rules.

#include "codec/record.h"
#include "core/model/attempt.h"
#include "core/model/cluster.h"
#include "core/model/job.h"

namespace heddle {

void describe_record(auto visit, record::Of<User> auto& user) {
  visit("name", user.name);
  visit("uid", user.uid);
  visit("gid", user.gid);
  visit("groups", user.groups);
}

void describe_record(auto visit, record::Of<GroupSpec> auto& group) {
  visit("name", group.name);
  visit("count", group.count);
  visit("command", group.command);
  visit("millicores", group.millicores);
  visit("memory_mib", group.memory_mib);
  visit("resources", group.resources);
  visit("labels", group.labels);
  visit("tags", group.tags);
  visit("avoid", group.avoid);
  visit("with", group.with);
  visit("spread", group.spread);
  visit("max_per_node", group.max_per_node);
  visit("prefer_nodes", group.prefer_nodes);
  visit("preempt_cost", group.preempt_cost);
  visit("ask", group.ask);
}

void describe_record(auto visit, record::Of<MasterSpec> auto& master) {
  visit("external_id", master.external_id);
  visit("submission", master.submission);
  visit("silence_limit_ms", master.silence_limit);
  visit("start_limit_ms", master.start_limit);
  visit("keeps_workers", master.keeps_workers);
  visit("failure_window_ms", master.failure_window);
}

void describe_record(auto visit, record::Of<MasterResult> auto& result) {
  visit("succeeded", result.succeeded);
  visit("message", result.message);
}

void describe_record(auto visit, record::Of<Holdings> auto& held) {
  visit("mib_s", held.mib_s);
  visit("core_s", held.core_s);
  visit("preempted_millicores", held.preempted.millicores);
  visit("preempted_mib", held.preempted.memory_mib);
  visit("preempted_tasks", held.preempted.tasks);
  visit("preempted_masters", held.preempted_masters);
}

void describe_record(auto visit, record::Of<MasterStatus> auto& master) {
  visit("number", master.number);
  visit("serial", master.serial);
  visit("avoided_nodes", master.avoided_nodes);
  visit("result", master.result);
  visit("failures_ms", master.failures);
  visit("notes", master.notes);
  visit("held", master.held);
}

// Without `env`, which is large and seldom wanted, and so is stored apart.
void describe_record(auto visit, record::Of<JobSpec> auto& spec) {
  visit("name", spec.name);
  visit("queue", spec.queue);
  visit("priority", spec.priority);
  visit("cpu", spec.cpu);
  visit("cpu_shares", spec.cpu_shares);
  visit("cpu_cap_millicores", spec.cpu_cap_millicores);
  visit("time_limit_ms", spec.time_limit);
  visit("retries", spec.retries);
  visit("gang", spec.gang);
  visit("fence", spec.fence);
  visit("near", spec.near);
  visit("prefer_near", spec.prefer_near);
  visit("grace_ms", spec.grace);
  visit("notice_signal", spec.notice_signal);
  visit("io_read_bytes_per_s", spec.io_read_bytes_per_s);
  visit("io_write_bytes_per_s", spec.io_write_bytes_per_s);
  visit("max_processes", spec.max_processes);
  visit("workdir", spec.workdir);
  visit("umask", spec.umask);
  visit("groups", spec.groups);
  visit("master", spec.master);
}

void describe_record(auto visit, record::Of<Job> auto& job) {
  visit("id", job.id);
  visit("owner", job.owner);
  visit("submitted_ms", job.submitted);
  visit("cpu", job.cpu);
  visit("spec", job.spec);
}

void describe_record(auto visit, record::Of<GroupStatus> auto& group) {
  visit("count", group.count);
  visit("started", group.started);
  visit("running", group.running);
  visit("succeeded", group.succeeded);
  visit("failed", group.failed);
  visit("cancelled", group.cancelled);
}

void describe_record(auto visit, record::Of<Failure> auto& failure) {
  visit("exit_status", failure.exit_status);
  visit("message", failure.message);
}

void describe_record(auto visit, record::Of<GangStatus> auto& gang) {
  visit("number", gang.number);
  visit("failures", gang.failures);
  visit("false_starts", gang.false_starts);
  visit("fate", gang.fate);
}

void describe_record(auto visit, record::Of<Losses> auto& losses) {
  visit("preemptions", losses.preemptions);
  visit("work_core_s", losses.work_core_s);
}

void describe_record(auto visit, record::Of<Notice> auto& notice) {
  visit("taker", notice.taker);
  visit("taker_queue", notice.taker_queue);
  visit("ground", notice.ground);
  visit("given_ms", notice.given);
  visit("kill_at_ms", notice.kill_at);
  visit("called_off", notice.called_off);
}

void describe_record(auto visit, record::Of<JobStatus> auto& status) {
  visit("state", status.state);
  visit("priority", status.priority);
  visit("cpu_shares", status.cpu_shares);
  visit("cancelling", status.cancelling);
  visit("expiry_ms", status.expiry);
  visit("waiting_since_ms", status.waiting_since);
  visit("started_ms", status.started);
  visit("ended_ms", status.ended);
  visit("attempts", status.attempts);
  visit("cpu_us", status.cpu_time);
  visit("first_failure", status.first_failure);
  visit("groups", status.groups);
  visit("master", status.master);
  visit("gang", status.gang);
  visit("losses", status.losses);
}

void describe_record(auto visit, record::Of<Outcome> auto& outcome) {
  static const Outcome kUsual;
  visit("exit_code", outcome.exit_code);
  visit("signal", outcome.signal);
  visit("interrupted", outcome.interrupted, kUsual.interrupted);
  visit("out_of_memory", outcome.out_of_memory, kUsual.out_of_memory);
  visit("cpu_us", outcome.cpu_time, kUsual.cpu_time);
  visit("peak_memory_bytes", outcome.peak_memory_bytes, kUsual.peak_memory_bytes);
  visit("ended_ms", outcome.ended);
  visit("warned", outcome.warned);
  visit("note", outcome.note, kUsual.note);
  visit("stderr_tail", outcome.stderr_tail, kUsual.stderr_tail);
}

void describe_record(auto visit, record::Of<Attempt> auto& attempt) {
  static const Attempt kUsual;
  visit("job", attempt.id.job);
  visit("serial", attempt.id.serial);
  visit("group", attempt.group, kUsual.group);
  visit("index", attempt.index);
  visit("number", attempt.number, kUsual.number);
  visit("failures", attempt.failures, kUsual.failures);
  visit("false_starts", attempt.false_starts, kUsual.false_starts);
  visit("node", attempt.node);
  visit("gpus", attempt.gpus, kUsual.gpus);
  visit("cpu_queue", attempt.cpu_queue);
  visit("started_ms", attempt.started);
  visit("master_number", attempt.master_number, kUsual.master_number);
  visit("launched", attempt.launched, kUsual.launched);
  visit("state", attempt.state);
  visit("reason", attempt.reason);
  visit("notice", attempt.notice);
  visit("checkpointed_ms", attempt.checkpointed);
  visit("preempt_cost", attempt.preempt_cost);
  visit("outcome", attempt.outcome);
  visit("message", attempt.message, kUsual.message);
}

void describe_record(auto visit, record::Of<NodeSpec> auto& node) {
  visit("name", node.name);
  visit("millicores", node.capacity.millicores);
  visit("memory_mib", node.capacity.memory_mib);
  visit("max_tasks", node.capacity.tasks);
  visit("resources", node.resources);
  visit("labels", node.labels);
  visit("rack", node.rack);
  visit("zone", node.zone);
  visit("address", node.address);
  visit("yarn_port", node.yarn_port);
  visit("kind", node.kind);
  visit("web_port", node.web_port);
}

void describe_record(auto visit, record::Of<NodeRecord> auto& node) {
  visit("spec", node.spec);
  visit("key", node.key);
  visit("timeout_ms", node.timeout);
  visit("lost", node.is_lost);
  visit("draining", node.is_draining);
  visit("drain_deadline_ms", node.drain_deadline);
}

}  // namespace heddle
