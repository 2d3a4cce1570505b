#pragma once

// A cluster's history, as the API gives it. See codec/record.h for the rules.

#include "codec/model_records.h"
#include "core/model/history.h"

namespace heddle {

void describe_record(auto visit, record::Of<HistoryAttempt> auto& attempt) {
  visit("group", attempt.group);
  visit("index", attempt.index);
  visit("number", attempt.number);
  visit("started_ms", attempt.started);
  visit("ended_ms", attempt.ended);
  visit("result", attempt.result);
  visit("saved_ms", attempt.saved);
  visit("saving_took_ms", attempt.saving_took);
}

void describe_record(auto visit, record::Of<HistoryJob> auto& job) {
  visit("id", job.id);
  visit("user", job.user);
  visit("user_groups", job.user_groups);
  visit("by_admin", job.by_admin);
  visit("submitted_ms", job.submitted);
  visit("spec", job.spec);
  visit("priority", job.priority);
  visit("started_ms", job.started);
  visit("ended_ms", job.ended);
  visit("cancelled", job.cancelled);
  visit("attempts", job.attempts);
}

void describe_record(auto visit, record::Of<HistoryPage> auto& page) {
  visit("jobs", page.jobs);
  visit("next", page.next);
}

void describe_record(auto visit, record::Of<HistoryAccount> auto& account) {
  visit("queue", account.queue);
  visit("balance_millionths", account.balance);
  visit("rate_millionths", account.rate);
}

void describe_record(auto visit, record::Of<HistoryFrame> auto& frame) {
  visit("from_ms", frame.from);
  visit("to_ms", frame.to);
  visit("nodes", frame.nodes);
  visit("lost_nodes", frame.lost_nodes);
  visit("accounts", frame.accounts);
}

}  // namespace heddle
