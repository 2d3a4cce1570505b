#include "api/views/queue_views.h"

#include "api/wire/json_values.h"
#include "core/model/queue_tree.h"

namespace heddle {

Json losses_view(const Losses& losses) {
  return {{"preemptions", losses.preemptions},
          {"lost_work_core_seconds", plain_number(std::round(losses.work_core_s * 1000) / 1000)}};
}

Json queues_view(const ClusterView& view) {
  const std::vector<QueueView> figures = view.queues();
  Json queues = Json::array();
  for (const QueueId id : in_tree_order(view.cluster())) {
    const QueueView& now = figures.at(raw(id));
    queues.emplace_back(public_settings_view(view.cluster(), id))
        .update({{"min", amounts_view(now.min)},
                 {"max", amounts_view(now.max)},
                 {"share", amounts_view(now.share)},
                 {"used", amounts_view(now.used)},
                 {"demand", amounts_view(now.demand)},
                 {"running_jobs", now.running_jobs},
                 {"pending_jobs", now.pending_jobs}});
    queues.back().update(losses_view(view.losses_of(id)));
  }
  return queues;
}

}  // namespace heddle
