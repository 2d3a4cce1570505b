#pragma once

// A cluster's history, as the API gives it. See codec/record.h for the rules.

#include "codec/model_records.h"
#include "core/model/history.h"

namespace heddle {

void describe_record(auto visit, record::Of<HistoryAttempt> auto& attempt) {
  VISIT_MEMBERS(attempt, group, index, number);
  visit("started_ms", attempt.started);
  visit("ended_ms", attempt.ended);
  visit("result", attempt.result);
  visit("saved_ms", attempt.saved);
  visit("saving_took_ms", attempt.saving_took);
}

void describe_record(auto visit, record::Of<HistoryJob> auto& job) {
  VISIT_MEMBERS(job, id, user, user_groups, by_admin);
  visit("submitted_ms", job.submitted);
  VISIT_MEMBERS(job, spec, priority);
  visit("started_ms", job.started);
  visit("ended_ms", job.ended);
  VISIT_MEMBERS(job, cancelled, attempts);
}

void describe_record(auto visit, record::Of<HistoryPage> auto& page) {
  VISIT_MEMBERS(page, jobs, next);
}

void describe_record(auto visit, record::Of<HistoryAccount> auto& account) {
  visit("queue", account.queue);
  visit("balance_millionths", account.balance);
  visit("rate_millionths", account.rate);
}

void describe_record(auto visit, record::Of<HistoryFrame> auto& frame) {
  visit("from_ms", frame.from);
  visit("to_ms", frame.to);
  VISIT_MEMBERS(frame, nodes, lost_nodes, accounts);
}

}  // namespace heddle
