#include "sched/shares.h"

#include <algorithm>
#include <tuple>

namespace heddle {

Parts to_parts(const Books& books, const Room& room) {
  Parts parts{};
  for (Kind kind = 0; kind < kKinds; ++kind) parts[kind] = books.part_of_cluster(room, kind);
  return parts;
}

std::vector<Claim> claims_of_queues(const Books& books) {
  std::vector<Claim> claims;
  for (std::uint32_t id = 0; id < books.queues.size(); ++id) {
    claims.push_back({.parent = raw(books.cluster.queues[id].parent),
                      .standing = standing_of(books, QueueId{id}),
                      .guarantee = to_parts(books, books.queues[id].guarantee),
                      .limit = to_parts(books, books.queues[id].ceiling)});
  }
  return claims;
}

Shares compute_shares(const Books& books) {
  std::vector<JobSlot> order;
  for (const auto& [id, slot] : books.slots) order.push_back(slot);
  std::ranges::stable_sort(order, {}, [&](JobSlot slot) {
    return std::tuple(-books.jobs[slot].aged_priority, books.jobs[slot].rank);
  });

  std::vector<Claim> claims = claims_of_queues(books);
  for (const JobSlot slot : order) {
    const JobAccount& job = books.jobs[slot];
    const bool is_fair = books.cluster.at(job.queue).rules.policy == Policy::kFair;
    claims.push_back(
        {.parent = raw(job.queue),
         .standing = is_fair ? standing_of(books, job) : Standing{.tier = std::ssize(claims)},
         .demand = to_parts(books, job.used + job.pending)});
  }
  Shares shares{.queues = fill(claims), .jobs = std::vector<Parts>(books.jobs.size())};
  for (std::size_t i = 0; i < order.size(); ++i) {
    shares.jobs[order[i]] = shares.queues[books.queues.size() + i];
  }
  shares.queues.resize(books.queues.size());
  return shares;
}

}  // namespace heddle
