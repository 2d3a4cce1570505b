#include "yarn/master_protocol.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "yarn/frames.h"
#include "yarn/ids.h"
#include "yarn/requests.h"
#include "yarn/tokens.h"

namespace heddle::yarn {
namespace {

constexpr std::int64_t kMostGrantsPerAnswer = 1000;
constexpr int kMostAsks = 20'000;
constexpr int kMostPlaces = 1000;  // Further preferences are dropped.
constexpr std::size_t kLongestAddress = 1024;
constexpr std::size_t kLongestDiagnostics = std::size_t{64} * 1024;

std::int32_t next_response_id(std::int32_t id) {
  return id == std::numeric_limits<std::int32_t>::max() ? 0 : id + 1;
}

// A master can wait out a full disk, where a failure would cost it its work.
Thrown try_again(Error error) {
  if (error.code == ErrorCode::kNoSpace) error.code = ErrorCode::kUnavailable;
  return to_thrown(error);
}

// The "*" rows are the totals. Rows for a host or a rack are preferences, which one node cannot
// use.
Result<std::vector<GroupSpec>> take_asks(const pb::AllocateRequest& request,
                                         const pb::Resource& largest, pb::Notes& notes) {
  if (!request.container_updates().empty() || !request.scheduling_requests().empty()) {
    return invalid("heddle supports neither resizing containers nor scheduling requests",
                   "use plain resource requests");
  }
  if (request.asks_size() > kMostAsks) {
    return invalid(compose("a call may have {} asks", kMostAsks), "send fewer");
  }
  std::vector<GroupSpec> groups;
  auto& places = *notes.mutable_places();
  for (const pb::Ask& ask : request.asks()) {
    GroupSpec group = TRY(to_group(ask, largest));
    if (ask.place() == "*") {
      groups.push_back(std::move(group));
      continue;
    }
    pb::Ask place = ask_of(group);
    place.set_place(ask.place().substr(0, kLongestAddress));
    const auto old = std::ranges::find_if(places, [&](const pb::Ask& kept) {
      return kept.place() == place.place() && kept.request_id() == place.request_id() &&
             kept.priority().value() == place.priority().value() &&
             kept.size().memory_mib() == place.size().memory_mib() &&
             kept.size().vcores() == place.size().vcores() &&
             named_resources_in(kept.size()) == group.resources;
    });
    if (old != places.end()) places.erase(old);
    place.set_count(ask.count());
    place.set_relax_locality(ask.relax_locality());
    if (ask.count() > 0 && places.size() < kMostPlaces) *places.Add() = place;
  }
  return groups;
}

std::vector<std::string> apply_blacklist(const Control& control, const JobStatus& status,
                                         const pb::BlacklistChange& change) {
  std::set<std::string> avoided(status.master->avoided_nodes.begin(),
                                status.master->avoided_nodes.end());
  const auto names_the_node = [](const std::string& place) {
    return place == kNodeHost || place == kRack;
  };
  for (const NodeView& node : control.nodes()) {
    if (std::ranges::any_of(change.additions(), names_the_node)) avoided.insert(node.spec.name);
    if (std::ranges::any_of(change.removals(), names_the_node)) avoided.erase(node.spec.name);
  }
  return {avoided.begin(), avoided.end()};
}

pb::Container to_container(const Site& site, const Job& job, const Attempt& attempt) {
  const GroupSpec& group = job.spec.groups.at(attempt.group);
  const pb::Ask ask = ask_of(group);
  pb::Container container;
  *container.mutable_id() = container_id(job, attempt.master_number, attempt.id.serial);
  *container.mutable_node() = node_id(site);
  container.set_node_http_address(site.http_address());
  *container.mutable_size() = size_of(group);
  *container.mutable_priority() = ask.priority();
  container.set_request_id(ask.request_id());

  pb::ContainerIdentity identity;
  *identity.mutable_container() = container.id();
  identity.set_node_address(site.node_address());
  identity.set_user(job.owner.name);
  *identity.mutable_size() = container.size();
  *identity.mutable_priority() = container.priority();
  identity.set_expiry_ms(
      (attempt.started + job.spec.master->start_limit).time_since_epoch().count());
  identity.set_key_id(1);
  *container.mutable_token() = container_token(site, identity);
  return container;
}

}  // namespace

Result<> MasterSessions::handle(const JobRecord& record, const RpcCall& call,
                                const RpcReply& reply) {
  if (call.method == "allocate") {
    return allocate(record, TRY(parse_message<pb::AllocateRequest>(call.request)), reply);
  }
  if (call.method == "registerApplicationMaster") {
    return register_master(record, TRY(parse_message<pb::RegisterRequest>(call.request)), reply);
  }
  if (call.method == "finishApplicationMaster") {
    return finish(record, TRY(parse_message<pb::FinishRequest>(call.request)), reply);
  }
  return reply_no_such_method(call, reply);
}

Result<> MasterSessions::register_master(const JobRecord& record,
                                         const pb::RegisterRequest& request,
                                         const RpcReply& reply) {
  std::erase_if(sessions_, [&](const auto& entry) {
    const Attempt* const master = cluster_.manager.control().find_master(entry.first);
    return master == nullptr || master->number != entry.second->master_number;
  });
  const JobId job = record.job->id;
  if (sessions_.contains(job) && sessions_[job]->last_answer.has_response_id()) {
    reply(yarn_exception(
        "InvalidApplicationMasterRequestException",
        "Application Master is already registered : " + record.job->spec.master->external_id));
    return {};
  }

  const auto session =
      std::make_shared<Session>(record.status.master->number, notes_of(record.status));
  pb::RegisterRequest& registration = *session->notes.mutable_registration();
  registration.set_host(request.host().substr(0, kLongestAddress));
  registration.set_rpc_port(request.rpc_port());
  registration.set_tracking_url(request.tracking_url().substr(0, kLongestAddress));
  session->notes.clear_places();
  session->notes.set_next_serial(
      std::max(session->notes.next_serial(), record.status.master->serial + 1));
  pb::RegisterAnswer answer;
  *answer.mutable_largest() = largest_container(cluster_);
  *answer.mutable_types() = resource_types(cluster_);
  answer.set_queue(record.job->spec.queue);
  answer.add_scheduled_by(0);
  answer.add_scheduled_by(1);
  cluster_.manager.change(
      [&](Control& control, Time now) -> Result<> {
        // A grant may have been lost with the last session. Taking it back is safe either way.
        control.start_over(job);
        control.keep_notes(job, session->notes.SerializeAsString());
        control.hear_from_master(now, job);
        return {};
      },
      [this, job, session, answer, reply](const Result<>& stored) {
        if (stored) sessions_[job] = session;
        reply(stored ? RpcResult(answer.SerializeAsString()) : try_again(stored.error()));
      });
  return {};
}

Result<> MasterSessions::allocate(const JobRecord& record, const pb::AllocateRequest& request,
                                  const RpcReply& reply) {
  const JobId job = record.job->id;
  const auto found = sessions_.find(job);
  if (found == sessions_.end() || found->second->master_number != record.status.master->number) {
    reply(yarn_exception("ApplicationMasterNotRegisteredException",
                         "the master must register, or register again"));
    return {};
  }
  const std::shared_ptr<Session> session = found->second;
  const std::int32_t expected = session->last_answer.response_id();
  if (session->last_answer.has_response_id() &&
      next_response_id(request.response_id()) == expected) {
    reply(session->last_answer.SerializeAsString());  // It was lost on its way.
    return {};
  }
  if (request.response_id() != expected) {
    reply(yarn_exception(
        "InvalidApplicationMasterRequestException",
        compose("the response id is {}, but {} was expected", request.response_id(), expected)));
    return {};
  }
  const Result<std::vector<GroupSpec>> asks =
      take_asks(request, largest_container(cluster_), session->notes);
  if (!asks) {
    reply(yarn_exception("InvalidResourceRequestException", describe(asks.error())));
    return {};
  }
  if (!request.tracking_url().empty()) {
    session->notes.mutable_registration()->set_tracking_url(
        request.tracking_url().substr(0, kLongestAddress));
  }
  // In whole percent, so that a heartbeat seldom costs a write.
  session->notes.set_progress(
      request.progress() > 0 ? std::floor(std::min(request.progress(), 1.0F) * 100) / 100 : 0);

  cluster_.manager.change(
      [&](Control& control, Time now) -> Result<> {
        control.hear_from_master(now, job);
        TRY(control.ask(job, *asks));
        control.avoid_nodes(job, apply_blacklist(control, record.status, request.blacklist()));
        for (const pb::ContainerId& id : request.releases()) {
          if (to_text(id.attempt()) != to_text(attempt_id(*record.job, session->master_number))) {
            continue;
          }
          control.release({.job = job, .serial = static_cast<std::uint64_t>(id.number())});
        }
        if (!record.status.master->result) {
          control.keep_notes(job, session->notes.SerializeAsString());
        }
        return {};
      },
      [this, job, session, expected, reply](Result<> done) {
        // A repeat of the request may have overtaken this one.
        if (done && session->last_answer.response_id() == expected) {
          done = gather_news(job, *session);
        }
        reply(done ? RpcResult(session->last_answer.SerializeAsString()) : try_again(done.error()));
      });
  return {};
}

// Makes the next answer: the containers granted and those ended since the last one.
Result<> MasterSessions::gather_news(JobId job, Session& session) {
  Store& store = cluster_.manager.store();
  const Control& control = cluster_.manager.control();
  const JobRecord record = TRY(store.find_job(job)).value();
  std::vector<Attempt> attempts;
  std::vector<std::uint64_t> open;
  for (const std::uint64_t serial : session.notes.open()) {
    if (control.find_running({.job = job, .serial = serial}) != nullptr) {
      open.push_back(serial);
    } else {
      std::ranges::move(TRY(store.attempts_from({.job = job, .serial = serial}, 1)),
                        std::back_inserter(attempts));
    }
  }
  std::ranges::move(TRY(store.attempts_from({.job = job, .serial = session.notes.next_serial()},
                                            kMostGrantsPerAnswer)),
                    std::back_inserter(attempts));

  pb::AllocateAnswer answer;
  for (const Attempt& attempt : attempts) {
    session.notes.set_next_serial(std::max(session.notes.next_serial(), attempt.id.serial + 1));
    if (attempt.master_number != session.master_number) continue;
    if (attempt.state != State::kRunning) {
      *answer.add_completed() = container_status(cluster_, *record.job, attempt);
      continue;
    }
    open.push_back(attempt.id.serial);
    // One that is launched was granted in an earlier session.
    if (!attempt.launched) {
      *answer.add_granted() = to_container(cluster_.site, *record.job, attempt);
    }
  }
  session.notes.mutable_open()->Assign(open.begin(), open.end());

  if (!answer.granted().empty() && !std::exchange(session.has_node_token, true)) {
    pb::NodeToken& token = *answer.add_node_tokens();
    *token.mutable_node() = node_id(cluster_.site);
    *token.mutable_token() = node_token(
        cluster_.site, attempt_id(*record.job, session.master_number), record.job->owner.name);
  }
  const Resources room = control.is_unfinished(job) ? control.headroom(job) : Resources{};
  *answer.mutable_headroom() = to_resource(room.memory_mib, room.millicores);
  answer.set_nodes(static_cast<std::int32_t>(control.nodes().size()));
  answer.mutable_priority()->set_value(static_cast<std::int32_t>(record.status.priority));
  answer.set_response_id(next_response_id(session.last_answer.response_id()));
  session.last_answer = std::move(answer);
  return {};
}

Result<> MasterSessions::finish(const JobRecord& record, const pb::FinishRequest& request,
                                const RpcReply& reply) {
  const JobId job = record.job->id;
  pb::Notes notes = notes_of(record.status);
  notes.mutable_finish()->set_final_status(request.final_status());
  notes.mutable_finish()->set_tracking_url(request.tracking_url().substr(0, kLongestAddress));
  cluster_.manager.change(
      [&](Control& control, Time now) -> Result<> {
        if (record.status.master->result) return {};
        control.keep_notes(job, notes.SerializeAsString());
        control.finish(now, job,
                       {.succeeded = request.final_status() == pb::FINAL_SUCCEEDED ||
                                     request.final_status() == pb::FINAL_ENDED,
                        .message = request.diagnostics().substr(0, kLongestDiagnostics)});
        return {};
      },
      [reply](const Result<>& stored) {
        pb::Completed answer;
        answer.set_completed(true);
        reply(stored ? RpcResult(answer.SerializeAsString()) : try_again(stored.error()));
      });
  return {};
}

}  // namespace heddle::yarn
