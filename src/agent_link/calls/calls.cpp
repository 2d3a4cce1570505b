#include "agent_link/calls/calls.h"

#include "base/version.h"
#include "codec/json_limits.h"
#include "codec/model_records.h"
#include "codec/stream_records.h"

namespace heddle {

void describe_record(auto visit, record::Of<Ended> auto& ended) {
  VISIT_MEMBERS(ended, attempt, outcome);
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
  VISIT_MEMBERS(held, attempt, outcome);
}

void describe_record(auto visit, record::Of<NodeReport> auto& report) {
  using Attempts = decltype(NodeReport::attempts);
  VISIT_MEMBERS(report, spec, accepts_tasks, trouble, last_logged_job, applications);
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
  VISIT_MEMBERS(hello, process, report);
}

void describe_record(auto visit, record::Of<Condition> auto& condition) {
  VISIT_MEMBERS(condition, spec, accepts_tasks, trouble);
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
  visit("unsent_logs", ping.unsent_logs, std::vector<JobId>());
}

void describe_record(auto visit, record::Of<LogPiece> auto& piece) {
  VISIT_MEMBERS(piece, stream, offset, bytes);
}

void describe_record(auto visit, record::Of<LogRead> auto& read) {
  VISIT_MEMBERS(read, pieces, at_end, lacks_end, tails, files);
}

void describe_record(auto visit, record::Of<LogAnswer> auto& answer) {
  VISIT_MEMBERS(answer, ticket, reads);
}

void describe_record(auto visit, record::Of<InputReport> auto& report) {
  VISIT_MEMBERS(report, ticket, progress);
}

void describe_record(auto visit, record::Of<ToManager> auto& message) {
  VISIT_MEMBERS(message, number, hello, condition, ended, ping, logs, input);
}

void describe_record(auto visit, record::Of<YarnContact> auto& contact) {
  VISIT_MEMBERS(contact, port, page_key);
}

void describe_record(auto visit, record::Of<Pong> auto& pong) {
  visit("sent_ms", pong.sent);
  visit("node_timeout_ms", pong.node_timeout);
  visit("ping_every_ms", pong.ping_every);
  VISIT_MEMBERS(pong, managers, yarn, authorities);
}

void describe_record(auto visit, record::Of<GangPlace> auto& place) {
  using Names = std::vector<std::string>;
  VISIT_MEMBERS(place, rank, first_address, gpus_on_node);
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
  VISIT_MEMBERS(launch, group, index, count, number, gpus, gang, cpu_group, cpu_weight,
                master_number, request);
}

void describe_record(auto visit, record::Of<StopOrder> auto& order) {
  VISIT_MEMBERS(order, attempt, urgency);
}

void describe_record(auto visit, record::Of<NewSize> auto& size) {
  VISIT_MEMBERS(size, attempt, memory_mib, cpu_weight);
}

void describe_record(auto visit, record::Of<Leftovers> auto& leftovers) {
  VISIT_MEMBERS(leftovers, logs, logs_before, applications);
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
  visit("claim", order.ask.claim);
  visit("is_attached", order.ask.is_attached);
  VISIT_MEMBERS(order.ask, file, tail_lines, lists_files);
}

void describe_record(auto visit, record::Of<InputOrder> auto& order) {
  VISIT_MEMBERS(order, ticket, piece);
}

void describe_record(auto visit, record::Of<ToAgent> auto& message) {
  VISIT_MEMBERS(message, number, pong, weigh, start, stop, resize, warn, dump_threads, forget,
                discard, read_logs, attachment, input);
}

struct KnownUser {
  User user;
};

void describe_record(auto visit, record::Of<KnownUser> auto& caller) {
  visit("user", caller.user);
  visit("group_names", caller.user.group_names);
}

void describe_record(auto visit, record::Of<TicketHolder> auto& holder) {
  VISIT_MEMBERS(holder, user, principal, expires);
  visit("group_names", holder.user.group_names);
  visit("proxy", holder.user.proxy);
}

void describe_record(auto visit, record::Of<HttpRequest> auto& request) {
  VISIT_MEMBERS(request, method, target, path, query, body, host, origin, authorization,
                content_type, accept, user_agent, if_none_match, fetch_site, fetch_dest,
                loopback_uid, over_tls, is_public, peer_host);
  VISIT_MEMBERS(request, delegation_token, named_token, under_kerberos, ticket);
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
  VISIT_MEMBERS(response, status, body, content_type, location, sandboxed, headers);
}

void describe_record(auto visit, record::Of<ManagerEndpoints> auto& manager) {
  VISIT_MEMBERS(manager, agents, https, yarn);
}

namespace agent_link {

void describe_record(auto visit, record::Of<Enrolment> auto& enrolment) {
  VISIT_MEMBERS(enrolment, name, public_key, token);
}

void describe_record(auto visit, record::Of<Proclamation> auto& proclamation) {
  VISIT_MEMBERS(proclamation, agents, authority_key, authority_certificate, managers,
                former_authorities);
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
  // An order to start a gang's task names the node of every other.
  constexpr std::size_t kMostValues = std::is_same_v<Message, ToAgent> ? 2'000'000 : 500'000;
  // The cursor goes no deeper than the records do, so only the count matters.
  if (bytes.size() > kMostValues) TRY(check_json_size(bytes, kMostValues));
  JsonCursor whole(bytes);
  Envelope envelope;
  record::decode(whole, envelope);
  whole.expect_end();
  const std::int64_t version = envelope.version.value();
  if (version != kLinkVersion) {
    return conflict(compose("a message in version {} of the cluster's protocol reached "
                            "heddle {}, which speaks version {}",
                            version, kVersion, kLinkVersion),
                    "run releases that speak the same version on all machines");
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
