#include "agent_link/calls/calls.h"

#include "base/version.h"
#include "codec/model_records.h"

namespace heddle {

void describe_record(auto visit, record::Of<AttemptId> auto& id) {
  visit("job", id.job);
  visit("serial", id.serial);
}

void describe_record(auto visit, record::Of<Ended> auto& ended) {
  visit("attempt", ended.attempt);
  visit("outcome", ended.outcome);
}

// Shows `visit` a stand-in for a member that has no JSON form of its own.
template <class Member, class ToStandIn, class FromStandIn>
void visit_as(auto& visit, const auto& name, Member& member, ToStandIn to, FromStandIn from) {
  if constexpr (std::is_const_v<Member>) {
    const auto stand_in = to(member);
    visit(name, stand_in);
  } else {
    std::optional<decltype(to(member))> stand_in;
    visit(name, stand_in);
    if (stand_in) member = from(*std::move(stand_in));
  }
}

struct Held {
  AttemptId attempt;
  std::optional<Outcome> outcome;
};

void describe_record(auto visit, record::Of<Held> auto& held) {
  visit("attempt", held.attempt);
  visit("outcome", held.outcome);
}

void describe_record(auto visit, record::Of<NodeReport> auto& report) {
  using Attempts = decltype(NodeReport::attempts);
  visit("spec", report.spec);
  visit("accepts_tasks", report.accepts_tasks);
  visit("trouble", report.trouble);
  visit("last_logged_job", report.last_logged_job);
  visit("applications", report.applications);
  visit_as(
      visit, "attempts", report.attempts,
      [](const Attempts& attempts) {
        std::vector<Held> list;
        list.reserve(attempts.size());
        for (const auto& [id, outcome] : attempts) {
          list.push_back({.attempt = id, .outcome = outcome});
        }
        return list;
      },
      [](const std::vector<Held>& list) {
        Attempts attempts;
        for (const Held& held : list) attempts.emplace(held.attempt, held.outcome);
        return attempts;
      });
}

void describe_record(auto visit, record::Of<Hello> auto& hello) {
  visit("process", hello.process);
  visit("report", hello.report);
}

void describe_record(auto visit, record::Of<Condition> auto& condition) {
  visit("spec", condition.spec);
  visit("accepts_tasks", condition.accepts_tasks);
  visit("trouble", condition.trouble);
}

void describe_record(auto visit, record::Of<AttemptUsage> auto& one) {
  visit("job", one.attempt.job);
  visit("serial", one.attempt.serial);
  visit("cpu_us", one.usage.cpu_time);
  visit("bytes", one.usage.memory_bytes);
  visit("peak", one.usage.peak_memory_bytes);
}

void describe_record(auto visit, record::Of<Ping> auto& ping) {
  visit("sent_ms", ping.sent);
  visit("usages", ping.usages);
}

void describe_record(auto visit, record::Of<LogPiece> auto& piece) {
  visit("stream", piece.stream);
  visit("offset", piece.offset);
  visit("bytes", piece.bytes);
}

void describe_record(auto visit, record::Of<LogRead> auto& read) {
  visit("pieces", read.pieces);
  visit("at_end", read.at_end);
}

void describe_record(auto visit, record::Of<LogAnswer> auto& answer) {
  visit("ticket", answer.ticket);
  visit("reads", answer.reads);
}

void describe_record(auto visit, record::Of<ToManager> auto& message) {
  visit("number", message.number);
  visit("hello", message.hello);
  visit("condition", message.condition);
  visit("ended", message.ended);
  visit("ping", message.ping);
  visit("logs", message.logs);
}

void describe_record(auto visit, record::Of<YarnContact> auto& contact) {
  visit("port", contact.port);
  visit("page_key", contact.page_key);
}

void describe_record(auto visit, record::Of<Pong> auto& pong) {
  visit("sent_ms", pong.sent);
  visit("node_timeout_ms", pong.node_timeout);
  visit("ping_every_ms", pong.ping_every);
  visit("managers", pong.managers);
  visit("yarn", pong.yarn);
}

void describe_record(auto visit, record::Of<GangPlace> auto& place) {
  using Names = std::vector<std::string>;
  visit("rank", place.rank);
  visit("first_address", place.first_address);
  visit_as(
      visit, "nodes", place.nodes, [](const auto& nodes) { return Names(*nodes); },
      [](Names nodes) { return std::make_shared<const Names>(std::move(nodes)); });
}

struct WholeJob {
  Job job;
};

void describe_record(auto visit, record::Of<WholeJob> auto& whole) {
  visit("record", whole.job);
  visit("env", whole.job.spec.env);
}

void describe_record(auto visit, record::Of<Launch> auto& launch) {
  visit("attempt", launch.attempt);
  visit_as(
      visit, "job", launch.job,
      [](const auto& job) {
        WholeJob whole{.job = *job};
        // It has the master's credentials, and a container's own request is all that it needs.
        if (whole.job.spec.master) whole.job.spec.master->submission.clear();
        return whole;
      },
      [](WholeJob whole) { return std::make_shared<const Job>(std::move(whole.job)); });
  visit("group", launch.group);
  visit("index", launch.index);
  visit("count", launch.count);
  visit("number", launch.number);
  visit("gpus", launch.gpus);
  visit("gang", launch.gang);
  visit("cpu_group", launch.cpu_group);
  visit("cpu_weight", launch.cpu_weight);
  visit("master_number", launch.master_number);
  visit("request", launch.request);
}

void describe_record(auto visit, record::Of<StopOrder> auto& order) {
  visit("attempt", order.attempt);
  visit("urgency", order.urgency);
}

void describe_record(auto visit, record::Of<Leftovers> auto& leftovers) {
  visit("logs", leftovers.logs);
  visit("logs_before", leftovers.logs_before);
  visit("applications", leftovers.applications);
}

void describe_record(auto visit, record::Of<LogWant> auto& want) {
  visit("attempt", want.attempt);
  visit("stdout", want.stdout_offset);
  visit("stderr", want.stderr_offset);
  visit("share", want.share);
}

void describe_record(auto visit, record::Of<LogOrder> auto& order) {
  visit("ticket", order.ticket);
  visit("wants", order.ask.wants);
  visit("budget", order.ask.budget);
}

void describe_record(auto visit, record::Of<ToAgent> auto& message) {
  visit("number", message.number);
  visit("pong", message.pong);
  visit("weigh", message.weigh);
  visit("start", message.start);
  visit("stop", message.stop);
  visit("warn", message.warn);
  visit("dump_threads", message.dump_threads);
  visit("forget", message.forget);
  visit("discard", message.discard);
  visit("read_logs", message.read_logs);
}

struct KnownUser {
  User user;
};

void describe_record(auto visit, record::Of<KnownUser> auto& caller) {
  visit("user", caller.user);
  visit("group_names", caller.user.group_names);
}

void describe_record(auto visit, record::Of<HttpRequest> auto& request) {
  visit("method", request.method);
  visit("target", request.target);
  visit("path", request.path);
  visit("query", request.query);
  visit("body", request.body);
  visit("host", request.host);
  visit("origin", request.origin);
  visit("authorization", request.authorization);
  visit("content_type", request.content_type);
  visit("accept", request.accept);
  visit("user_agent", request.user_agent);
  visit("if_none_match", request.if_none_match);
  visit("fetch_site", request.fetch_site);
  visit("fetch_dest", request.fetch_dest);
  visit("loopback_uid", request.loopback_uid);
  visit("over_tls", request.over_tls);
  visit("is_public", request.is_public);
  visit("peer_host", request.peer_host);
  visit_as(
      visit, "peer", request.peer,
      [](const std::optional<User>& user) {
        return user ? std::optional(KnownUser{*user}) : std::nullopt;
      },
      [](const std::optional<KnownUser>& caller) {
        return caller ? std::optional(caller->user) : std::nullopt;
      });
}

void describe_record(auto visit, record::Of<HttpResponse> auto& response) {
  visit("status", response.status);
  visit("body", response.body);
  visit("content_type", response.content_type);
  visit("location", response.location);
  visit("sandboxed", response.sandboxed);
  visit("headers", response.headers);
}

void describe_record(auto visit, record::Of<ManagerEndpoints> auto& manager) {
  visit("agents", manager.agents);
  visit("https", manager.https);
  visit("yarn", manager.yarn);
}

namespace agent_link {

void describe_record(auto visit, record::Of<Enrolment> auto& enrolment) {
  visit("name", enrolment.name);
  visit("public_key", enrolment.public_key);
  visit("token", enrolment.token);
}

void describe_record(auto visit, record::Of<Proclamation> auto& proclamation) {
  visit("agents", proclamation.agents);
  visit("authority_key", proclamation.authority_key);
  visit("authority_certificate", proclamation.authority_certificate);
  visit("managers", proclamation.managers);
}

namespace {

struct Envelope {
  std::optional<std::int64_t> version;
};

void describe_record(auto visit, Envelope& envelope) { visit("v", envelope.version); }

bool is_whole(const Launch& launch) { return launch.job && (!launch.gang || launch.gang->nodes); }

}  // namespace

template <class Message>
std::string to_wire(const Message& message) {
  std::string written = compose(R"({{"v":{},)", kLinkVersion);
  JsonWriter json(written);
  record::encode_members(json, message);
  json.close('}');
  return written;
}

template <class Message>
Result<Message> from_wire(std::string_view bytes) try {
  JsonCursor whole(bytes);
  Envelope envelope;
  record::decode(whole, envelope);
  whole.expect_end();
  const std::int64_t version = envelope.version.value();
  if (version != kLinkVersion) {
    return fail({.code = ErrorCode::kConflict,
                 .cause = compose("a message in version {} of the cluster's protocol reached "
                                  "heddle {}, which speaks version {}",
                                  version, kVersion, kLinkVersion),
                 .remedy = "run releases that speak the same version on all machines"});
  }
  Message message;
  JsonCursor json(bytes);
  record::decode(json, message);
  if constexpr (std::is_same_v<Message, ToAgent>) {
    if (message.start && !is_whole(*message.start)) throw std::invalid_argument("half a launch");
  }
  return message;
} catch (const std::exception& problem) {
  return invalid("a message is malformed: " + quote(problem.what()),
                 "check that the peer is heddle");
}

template std::string to_wire(const ToManager&);
template std::string to_wire(const ToAgent&);
template std::string to_wire(const Enrolment&);
template std::string to_wire(const ManagerEndpoints&);
template std::string to_wire(const Proclamation&);
template std::string to_wire(const HttpRequest&);
template std::string to_wire(const HttpResponse&);
template Result<ToManager> from_wire(std::string_view);
template Result<ToAgent> from_wire(std::string_view);
template Result<Enrolment> from_wire(std::string_view);
template Result<ManagerEndpoints> from_wire(std::string_view);
template Result<Proclamation> from_wire(std::string_view);
template Result<HttpRequest> from_wire(std::string_view);
template Result<HttpResponse> from_wire(std::string_view);

}  // namespace agent_link
}  // namespace heddle
