#include "yarn/rm/masters/scheduling_requests.h"

#include <algorithm>

#include "yarn/records/ids.h"
#include "yarn/records/parse_message.h"

namespace heddle::yarn {
namespace {

constexpr int kMostRegistered = 100;
constexpr std::int32_t kGuaranteed = 1;

// The first of `counted` that is among `tags`.
const std::string* find_shared(const WireNames& counted, const WireNames& tags) {
  const auto found = std::ranges::find_first_of(counted, tags);
  return found == counted.end() ? nullptr : &*found;
}

}  // namespace

Result<SchedulingRequests> SchedulingRequests::open(
    const pb::RegisterApplicationMasterRequestProto& registration, WorkerTerms terms,
    const std::vector<GroupSpec>& running) {
  if (registration.constraints_size() > kMostRegistered) {
    return invalid(compose("a master may register {} placement constraints", kMostRegistered),
                   "send the others with their requests");
  }
  SchedulingRequests requests;
  for (const pb::PlacementConstraintMapEntryProto& entry : registration.constraints()) {
    const Names tags = TRY(parse_tags(entry.tags()));
    requests.registered_.emplace_back(tags,
                                      TRY(to_rules(entry.constraint(), terms.application, tags)));
  }
  for (const GroupSpec& group : running) {
    if (group.tags.empty()) continue;
    Kind& kind = requests.kinds_[group.ask];
    kind.key = TRY(parse_message<pb::SchedulingKey>(group.ask));
    kind.group = group;
    kind.group.count = 0;
  }
  requests.terms_ = std::move(terms);
  return requests;
}

std::vector<SchedulingRequests::Rejection> SchedulingRequests::take(
    const pb::AllocateRequestProto& call, const pb::ResourceProto& largest, const Want& want) {
  std::vector<Rejection> rejections;
  for (const pb::SchedulingRequestProto& request : call.scheduling_requests()) {
    if (request.sizing().has_count() && request.sizing().count() == 0) {
      withdraw(request);
    } else if (const Result<> added = add(request, largest, want); !added) {
      rejections.push_back({.request = request, .why = added.error()});
    }
  }
  // This also replaces a container that ended before the master heard of it. If that is refused,
  // the next call tries again.
  for (const auto& [key, kind] : kinds_) static_cast<void>(want(kind.group));
  return rejections;
}

void SchedulingRequests::grant(const GroupSpec& group, pb::ContainerProto& container) {
  const auto found = kinds_.find(group.ask);
  if (found == kinds_.end()) return;
  Kind& kind = found->second;
  *container.mutable_tags() = kind.key.tags();
  container.set_request_id(kind.open.empty() ? kind.last_id : kind.open.front().id);
  if (kind.open.empty()) return;
  --kind.group.count;
  if (--kind.open.front().count == 0) kind.open.pop_front();
}

Result<SchedulingRequests::Kind> SchedulingRequests::kind_of(
    const pb::SchedulingRequestProto& request, const pb::ResourceProto& largest) const {
  if (request.execution().type() != kGuaranteed) {
    return invalid("heddle has no opportunistic containers",
                   "ask for guaranteed ones, or tag the application heddle.cpu=idle");
  }
  pb::ResourceRequestProto ask;
  *ask.mutable_priority() = request.priority();
  *ask.mutable_size() = request.sizing().size();
  ask.set_count(request.sizing().count());
  Kind kind{.group = TRY(to_group(ask, terms_, largest))};
  if (ask.count() == 0) return invalid("the request has no count", "give it one");

  const Names tags = TRY(parse_tags(request.tags()));
  Rules rules = TRY(to_rules(request.constraint(), terms_.application, tags));
  for (const auto& [wanted, more] : registered_) {
    if (std::ranges::includes(tags, wanted)) TRY(add_rules(rules, more));
  }
  GroupSpec& group = kind.group;
  group.count = 0;
  for (const std::string& tag : tags) {
    group.tags.insert(group.tags.end(), {tag, private_tag(terms_.application, tag)});
  }
  if (rules.labels) group.labels.assign(rules.labels->begin(), rules.labels->end());
  group.avoid.assign(rules.avoid.begin(), rules.avoid.end());
  group.with.assign(rules.with.begin(), rules.with.end());
  if (rules.one_per_rack) group.spread = Scope::kRack;
  group.max_per_node = rules.max_per_node;

  pb::SchedulingKey& key = kind.key;
  key.mutable_priority()->set_value(request.priority().value());
  *key.mutable_size() = size_of(group);
  key.mutable_tags()->Assign(tags.begin(), tags.end());
  key.mutable_counted()->Assign(rules.counted.begin(), rules.counted.end());
  key.mutable_labels()->Assign(group.labels.begin(), group.labels.end());
  key.mutable_avoid()->Assign(group.avoid.begin(), group.avoid.end());
  key.mutable_with()->Assign(group.with.begin(), group.with.end());
  key.set_one_per_rack(rules.one_per_rack);
  key.set_max_per_node(rules.max_per_node.value_or(0));
  group.ask = key.SerializeAsString();
  return kind;
}

Result<> SchedulingRequests::check_counts_alone(const pb::SchedulingKey& key) const {
  for (const auto& [ask, other] : kinds_) {
    const std::string* tag = find_shared(key.counted(), other.key.tags());
    if (tag == nullptr) tag = find_shared(other.key.counted(), key.tags());
    if (tag == nullptr) continue;
    return invalid(
        compose("a constraint counts the containers with the tag {}, and an earlier request with "
                "that tag had another priority, size, constraint or set of tags",
                quote(*tag)),
        "give each sort of container a tag of its own");
  }
  return {};
}

Result<> SchedulingRequests::add(const pb::SchedulingRequestProto& request,
                                 const pb::ResourceProto& largest, const Want& want) {
  Kind fresh = TRY(kind_of(request, largest));
  const auto known = kinds_.find(fresh.group.ask);
  if (known == kinds_.end()) TRY(check_counts_alone(fresh.key));
  GroupSpec group = fresh.group;
  group.count = request.sizing().count() + (known == kinds_.end() ? 0 : known->second.group.count);
  TRY(want(group));

  Kind& kind = kinds_.try_emplace(group.ask, std::move(fresh)).first->second;
  kind.group.count = group.count;
  kind.open.push_back({.id = request.id(), .count = request.sizing().count()});
  kind.last_id = request.id();
  return {};
}

void SchedulingRequests::withdraw(const pb::SchedulingRequestProto& request) {
  for (auto& [ask, kind] : kinds_) {
    if (kind.key.priority().value() != request.priority().value()) continue;
    for (const Open& open : kind.open) {
      if (open.id == request.id()) kind.group.count -= open.count;
    }
    std::erase_if(kind.open, [&](const Open& open) { return open.id == request.id(); });
  }
}

}  // namespace heddle::yarn
