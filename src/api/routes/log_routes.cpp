#include <nlohmann/json.hpp>

#include "api/log_page.h"
#include "api/routes/routes.h"
#include "api/views/views.h"
#include "codec/json_values.h"
#include "manager/attachments.h"
#include "manager/node_managers.h"

namespace heddle {
namespace {

constexpr Duration kLookDelay{25};
// A task that waits for its reader writes nothing, so no write would bring the look that frees it.
constexpr Duration kAttachedLookEvery{1000};

Json chunk_view(const Job& job, const LogChunk& chunk) {
  return {{"group", job.spec.groups.at(chunk.group).name},
          {"index", chunk.index},
          {"attempt", chunk.attempt},
          {"stream", name_of(chunk.stream)},
          {"dropped_bytes", chunk.dropped_bytes},
          {"data", bytes_to_json(chunk.bytes)}};
}

Json logged_attempt_view(const Job& job, const Attempt& attempt) {
  return {{"group", job.spec.groups.at(attempt.group).name},
          {"index", attempt.index},
          {"attempt", attempt.number}};
}

Json preempted_view(const Job& job, const Attempt& attempt) {
  Json view = logged_attempt_view(job, attempt);
  view.update({{"requeued", attempt.state == State::kPending}, {"message", attempt.message.str()}});
  return view;
}

Json ended_view(const Job& job, const Attempt& attempt) {
  Json view = logged_attempt_view(job, attempt);
  view.update({{"state", name_of(attempt.state)},
               {"input_bytes", or_null(attempt.outcome.streams, &StreamCounts::input_bytes)}});
  return view;
}

Json unreachable_view(const ClusterView& view, const Job& job, const Attempt& attempt) {
  const NodeSpec* const keeper = find_node_manager(view, attempt.node);
  Json told = logged_attempt_view(job, attempt);
  told.update({{"node", attempt.node},
               {"url", keeper == nullptr ? Json() : Json(log_url_on(*keeper, job, attempt))},
               {"application_id", or_null(job.spec.master, &MasterSpec::external_id)}});
  return told;
}

// One request for logs. When following, it is answered only once there is news.
class LogRequest : public std::enable_shared_from_this<LogRequest> {
 public:
  LogRequest(const Call& call, LogQuery query)
      : api_(call.api),
        caller_(call.caller),
        job_(call.job),
        query_(std::move(query)),
        respond_(call.respond) {}

  void start() {
    if (query_.follow) job_changed_ = api_.manager.watch(job_, [this] { on_job_changed(); });
    if (query_.is_attached) look_now_and_then();
    // Most jobs that are followed end within moments, and so never need their logs watched.
    look_soon();
    look();
  }

 private:
  void on_job_changed() {
    if (api_.manager.view().is_unfinished(job_)) {
      look_soon();
    } else {
      look();
    }
  }

  // A look costs as much as the job has running tasks, so a busy job gets one for many changes.
  void look_soon() {
    if (next_look_) return;
    next_look_ = api_.loop.after(kLookDelay, [this] {
      next_look_.reset();
      // Before the read, so that no write can fall between the two.
      log_changed_ = api_.logs.watch(job_, [this] { look_soon(); });
      look();
    });
  }

  void look_now_and_then() {
    next_regular_look_ = api_.loop.after(kAttachedLookEvery, [this] {
      look_soon();
      look_now_and_then();
    });
  }

  void look() {
    look_again_ = unanswered_ > 0;
    if (look_again_) return;
    const auto self = shared_from_this();  // Responding makes the server drop us.
    if (const Result<> asked = ask_nodes(); !asked) respond_(error_response(asked.error()));
  }

  Result<> ask_nodes() {
    record_ = TRY(api_.manager.get_job(caller_, job_));
    if (query_.is_attached && !hold_) {
      TRY(check_may_attach(caller_, *record_.job));
      hold_ = api_.attachments->hold(job_);
    }
    plan_ = TRY(plan_log_page(api_.manager.store(), record_, api_.manager.now(), query_));
    reads_.clear();
    asks_.clear();
    std::erase_if(plan_.asks, [&](const auto& ask) {
      return find_node_manager(api_.manager.view(), ask.first) != nullptr;
    });
    unanswered_ = plan_.asks.size() + 1;
    for (const auto& [node, ask] : plan_.asks) {
      asks_.push_back(
          api_.logs.read(node, ask, [this, name = node](std::optional<std::vector<LogRead>> reads) {
            if (reads) reads_.emplace(name, *std::move(reads));
            on_answer();
          }));
    }
    on_answer();
    return {};
  }

  void on_answer() {
    if (--unanswered_ > 0) return;
    const auto self = shared_from_this();
    const auto is_awaited = [&](const std::string& name) {
      const NodeLife* const node = api_.manager.view().find_node(name);
      return node != nullptr && !node->record.is_lost && node->record.spec.kind == NodeKind::kAgent;
    };
    const LogPage page = fill_log_page(plan_, std::move(reads_), record_, is_awaited, query_);
    if (page.is_empty()) {
      if (look_again_) look_soon();
      return;
    }
    const auto job = std::cref(*record_.job);
    const auto view = std::cref(api_.manager.view());
    respond_(json_response(
        {{"chunks", array_of(page.chunks, std::bind_front(chunk_view, job))},
         {"preempted", array_of(page.preempted, std::bind_front(preempted_view, job))},
         {"unreachable", array_of(page.unreachable, std::bind_front(unreachable_view, view, job))},
         {"cut_short", array_of(page.cut_short, std::bind_front(logged_attempt_view, job))},
         {"ended", array_of(page.ended, std::bind_front(ended_view, job))},
         {"cursor", write_cursor(query_.cursor)},
         {"done", page.done},
         {"job", page.done ? job_view(api_.manager, record_) : Json()}}));
  }

  const Api& api_;
  User caller_;
  JobId job_;
  LogQuery query_;
  Respond respond_;
  JobRecord record_;
  LogPlan plan_;
  NodeReads reads_;
  std::vector<Subscription> asks_;
  std::size_t unanswered_ = 0;
  bool look_again_ = false;
  Subscription job_changed_;
  Subscription log_changed_;
  Subscription next_look_;
  Subscription next_regular_look_;
  Subscription hold_;
};

}  // namespace

Handled get_logs(Call& call) {
  LogQuery query;
  query.cursor = TRY(parse_cursor(call.query.text("cursor")));
  query.follow = call.query.flag("follow");
  query.is_attached = call.query.flag("attached");
  query.group = call.query.number("group", 0, kMaxTasksPerJob);
  query.index = call.query.number("index", 0, kHighestIndex);
  TRY(call.query.finish());
  auto request = std::make_shared<LogRequest>(call, std::move(query));
  request->start();
  return request;
}

}  // namespace heddle
