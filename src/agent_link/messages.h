#pragma once

// What an agent and the leader say to each other in one session.
//
// A session starts with the agent's whole report, so nothing is ever sent again: whatever a broken
// session lost is made up for by the next one's report. Each side numbers its messages from 1. A
// repeat is dropped, and a gap ends the session. One optional member of a message is set, and a
// peer ignores a member that it does not know.
//
// A hello may arrive long after its agent has given that session up, and taken orders in another.
// So the manager answers it with an empty message, and believes it only when a ping comes back.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/attachment.h"
#include "core/model/log_read.h"
#include "core/model/node_link.h"

namespace heddle {

// Raise it when a peer of the old version would misunderstand, not when it would merely ignore.
constexpr std::int64_t kLinkVersion = 1;

struct Hello {
  std::string process;  // Tells an agent that comes back from a second one with its certificate.
  NodeReport report;
};

struct Condition {
  NodeSpec spec;
  bool accepts_tasks = true;
  std::string trouble;
};

struct Ended {
  AttemptId attempt;
  Outcome outcome;
};

struct AttemptUsage {
  AttemptId attempt;
  Usage usage;
};

struct Ping {
  Duration sent{};  // On the agent's uptime.
  std::vector<AttemptUsage> usages;
  std::vector<JobId> unsent_logs;
};

struct LogAnswer {
  std::uint64_t ticket = 0;
  std::vector<LogRead> reads;
};

struct InputReport {
  std::uint64_t ticket = 0;
  std::optional<InputProgress> progress;
};

struct ToManager {
  std::uint64_t number = 0;
  std::optional<Hello> hello;
  std::optional<Condition> condition;
  std::optional<Ended> ended;
  std::optional<Ping> ping;
  std::optional<LogAnswer> logs;
  std::optional<InputReport> input;
};

// For the agent's YARN port.
struct YarnContact {
  std::uint16_t port = 0;  // The leader's.
  std::string page_key;
};

// Answers a ping. The node is not given up until `node_timeout` after that was sent.
struct Pong {
  Duration sent{};
  Duration node_timeout{};
  Duration ping_every{};
  std::vector<std::string> managers;     // Their addresses, if they have changed.
  std::optional<YarnContact> yarn;       // In a session's first.
  std::vector<std::string> authorities;  // Likewise: whom to trust, the present one first.
};

struct StopOrder {
  AttemptId attempt;
  Urgency urgency = Urgency::kWithGrace;
};

struct LogOrder {
  std::uint64_t ticket = 0;
  LogAsk ask;
};

struct InputOrder {
  std::uint64_t ticket = 0;
  InputPiece piece;
};

struct ToAgent {
  std::uint64_t number = 0;
  std::optional<Pong> pong;
  std::optional<CpuPlan> weigh;
  std::optional<Launch> start;
  std::optional<StopOrder> stop;
  std::optional<NewSize> resize;
  std::optional<AttemptId> warn;
  std::optional<AttemptId> dump_threads;
  std::optional<AttemptId> forget;
  std::optional<Leftovers> discard;
  std::optional<LogOrder> read_logs;
  std::optional<AttachmentNews> attachment;
  std::optional<InputOrder> input;
};

}  // namespace heddle
