#include "yarn/rm/masters/preemption.h"

#include <map>

#include "yarn/records/ids.h"

namespace heddle::yarn {

bool is_under_notice(const RunningAttempt& attempt) {
  return attempt.standing_notice() != nullptr &&
         attempt.reason.value_or(EndReason::kPreempted) == EndReason::kPreempted;
}

pb::PreemptionMessageProto preemption_message(const Job& job,
                                              const std::vector<const RunningAttempt*>& victims) {
  pb::PreemptionMessageProto message;
  std::map<std::uint32_t, std::int32_t> by_group;
  for (const RunningAttempt* const victim : victims) {
    *message.mutable_strict()->add_containers()->mutable_id() =
        container_id(job, victim->master_number, victim->id.serial);
    ++by_group[victim->group];
  }
  *message.mutable_negotiable()->mutable_containers() = message.strict().containers();
  for (const auto& [position, count] : by_group) {
    const GroupSpec& group = job.spec.groups.at(position);
    pb::ResourceRequestProto& room = *message.mutable_negotiable()->add_rooms()->mutable_room();
    *room.mutable_priority() = ask_of(group).priority();
    room.set_place(std::string(kAnywhere));
    *room.mutable_size() = size_of(group);
    room.set_count(count);
  }
  return message;
}

}  // namespace heddle::yarn
