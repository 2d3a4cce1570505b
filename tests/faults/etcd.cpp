#include "faults/etcd.h"

namespace heddle::faults {
namespace {

constexpr Duration kLease = 3s;
constexpr Duration kTrustedFor = 2700ms;

tl::unexpected<Error> unavailable(std::string cause) {
  return fail({.code = ErrorCode::kUnavailable, .cause = std::move(cause)});
}

}  // namespace

TermStore::TermStore(Stage& stage, Etcd& etcd, const Process& leader, Hooks hooks)
    : stage_(stage),
      etcd_(etcd),
      leader_(leader),
      hooks_(std::move(hooks)),
      term_(++etcd.term),
      held_until_(leader.uptime() + kTrustedFor) {
  *tables = *etcd.tables;
  etcd.tables = tables;
  etcd.lease_ends = stage.now() + kLease;
}

Result<> TermStore::commit(const Batch& batch) {
  if (!leader_.is_alive()) return unavailable("the manager is dead");
  if (!has_term()) {
    stage_.note("store", "state: write of a deposed leader refused");
    return unavailable("this manager no longer leads");
  }
  if (stage_.now() < std::max(cut_off_until_, etcd_.refuses_until) ||
      stage_.chance.one_in(etcd_.refuses)) {
    stage_.note("store", "fault: write failed");
    return unavailable("the write failed");
  }
  hooks_.before_write(batch);
  if (etcd_.has_election && stage_.chance.one_in(etcd_.hides_success)) {
    stage_.note("store", "fault: write stored but reported as failed");
    etcd_.tables = std::make_shared<Tables>(*tables);
    etcd_.tables->apply(batch);
    ++etcd_.term;
    held_until_ = {};
    return unavailable("the write may have failed");
  }
  tables->apply(batch);
  // The memory of use is stored between rounds, when the manager may have changes that are not.
  if (batch.entries.empty()) hooks_.after_commit();
  return {};
}

bool TermStore::is_held() const { return !etcd_.has_election || leader_.uptime() < held_until_; }

bool TermStore::has_term() const {
  return !etcd_.has_election || (term_ == etcd_.term && !etcd_.is_free(stage_.now()));
}

void TermStore::renew_lease() {
  if (!is_held() || !has_term() || stage_.now() < cut_off_until_) return;
  etcd_.lease_ends = stage_.now() + kLease;
  held_until_ = leader_.uptime() + kTrustedFor;
}

}  // namespace heddle::faults
