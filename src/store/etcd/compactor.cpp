#include "store/etcd/compactor.h"

#include <string>
#include <utility>

#include "os/event_loop.h"
#include "os/log.h"

namespace heddle::etcd {
namespace {

constexpr Duration kCompactAgainAfter = std::chrono::minutes(1);

}  // namespace

void Compactor::release(std::int64_t revision) {
  if (!client_.settings().compact.value_or(true)) return;
  released_ = revision;
  due_ = Duration::zero();
}

void Compactor::catch_up() {
  if (!due_ || machine_uptime() < *due_) return;
  const Result<> compacted = compact();
  if (compacted) {
    if (std::exchange(problem_, std::nullopt)) log_info("etcd's history is compacted again");
    due_.reset();
    return;
  }
  Error error = compacted.error();
  error.cause = "etcd's history is not compacted, and grows toward its quota: " + error.cause;
  if (!problem_ || problem_->cause != error.cause) log_warning(describe(error));
  problem_ = std::move(error);
  due_ = machine_uptime() + kCompactAgainAfter;
}

Result<> Compactor::compact() {
  if (!client_.settings().compact && TRY(has_others_keys())) {
    return conflict(
        "it has keys outside this cluster's prefix, or hides them, and they would lose theirs too",
        "give etcd --auto-compaction-retention and set compact = false under [etcd], or set "
        "compact = true if none of its other users reads or watches old revisions");
  }
  Result<pb::Found> done = client_.compact(released_, client_.settings().lease / 3);
  if (done || done.error().cause.ends_with("required revision has been compacted")) return {};
  done.error().remedy =
      "let this client compact, or give etcd --auto-compaction-retention and set compact = false "
      "under [etcd]";
  return fail(done.error());
}

Result<bool> Compactor::has_others_keys() {
  const std::string& prefix = client_.settings().prefix;
  const std::string edge(1, '\0');  // To etcd, both the first key and the end of all keys.
  for (pb::Range others : {range_of(edge, prefix + "/"), range_of(prefix + "0", edge)}) {
    others.set_limit(1);
    others.set_keys_only(true);
    const Result<pb::Found> found = client_.read(others, client_.settings().lease / 3);
    // A role that ends at the prefix is a sign of other users too.
    if (!found && found.error().cause.ends_with("permission denied")) return true;
    if (!found) return fail(found.error());
    if (!found->pairs().empty()) return true;
  }
  return false;
}

}  // namespace heddle::etcd
