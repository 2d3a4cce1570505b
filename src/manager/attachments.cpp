#include "manager/attachments.h"

#include <set>

namespace heddle {
namespace {

constexpr Duration kAttachmentTick{1000};
// Between two of a client's requests, and for one that is looking for the next leader.
constexpr Duration kClientPatience = std::chrono::seconds(10);
constexpr Duration kClientPatienceAtStart = std::chrono::seconds(30);

}  // namespace

Attachments::Attachments(Timers& timers, Manager& manager, LogSource& nodes)
    : timers_(timers), manager_(manager), nodes_(nodes) {
  manager.view().visit_jobs([this](const Job& job, const JobStatus& /*status*/, QueueId /*queue*/) {
    if (job.spec.attached) add(job.id, kClientPatienceAtStart);
  });
}

void Attachments::add(JobId id) {
  if (manager_.view().is_unfinished(id)) add(id, kClientPatience);
}

void Attachments::add(JobId id, Duration patience) {
  clients_[id] = {.ticks_left = static_cast<int>(patience / kAttachmentTick),
                  .job_changed = manager_.watch(id, [this, id] {
                    if (manager_.view().is_unfinished(id)) return;
                    clients_.erase(id);
                    if (clients_.empty()) next_tick_.reset();
                  })};
  if (!next_tick_) next_tick_ = timers_.after(kAttachmentTick, [this] { tick(); });
}

Subscription Attachments::hold(JobId id) {
  const auto found = clients_.find(id);
  if (found == clients_.end()) return nullptr;
  Client& client = found->second;
  client.ticks_left = kClientPatience / kAttachmentTick;
  Subscription request = client.request.lock();
  if (!request) client.request = request = std::make_shared<bool>();
  return request;
}

void Attachments::tick() {
  const ClusterView& view = manager_.view();
  for (auto& [id, client] : clients_) {
    if (client.request.expired() && client.ticks_left > 0) --client.ticks_left;
    std::set<NodeId> hosts;
    for (const auto& [node, attempt] : view.running_attempts(id)) hosts.insert(node);
    for (const NodeId node : hosts) {
      nodes_.tell_attachment(view.spec_of_node(node).name,
                             {.job = id, .is_attached = client.ticks_left > 0});
    }
  }
  next_tick_ = timers_.after(kAttachmentTick, [this] { tick(); });
}

}  // namespace heddle
