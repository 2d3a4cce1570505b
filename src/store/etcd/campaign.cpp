#include "store/etcd/campaign.h"

#include <map>

#include "base/text.h"
#include "base/units.h"
#include "os/process.h"

namespace heddle::etcd {
namespace {

constexpr Duration kLookEvery(150);
constexpr int kLeasesOfHanging = 10;

Error lost_because(std::string cause, std::string remedy = {}) {
  return {.code = ErrorCode::kUnavailable, .cause = std::move(cause), .remedy = std::move(remedy)};
}

pb::Range whole_line(const Client& client) {
  return range_of(client.key("election/"), client.key("election0"));
}

// etcd counts from when the request reached it, on a clock that may run a little fast.
Duration surely_held_until(Duration sent, Duration lease) { return sent + lease - (lease / 50); }

}  // namespace

Result<std::unique_ptr<Campaign>> Campaign::enter(Client& client, const std::string& about_self) {
  auto self = std::make_unique<Campaign>(client);
  const Duration lease = client.settings().lease;
  self->lease_ = TRY(client.grant_lease(lease)).id();
  self->key_ = client.key(compose("election/{:016x}", self->lease_));

  pb::Transaction entry;
  pb::Put& put = *entry.add_then()->mutable_put();
  put.set_key(self->key_);
  put.set_value(about_self);
  put.set_lease(self->lease_);
  TRY(client.transact(entry));
  self->held_until_ = machine_uptime() + lease;  // Nobody asks before a renewal has set it.
  while (!self->renew() && !self->view().lost) std::this_thread::sleep_for(kLookEvery);
  if (self->view_.lost) return fail(*self->view_.lost);

  const SignalBlock block;
  self->keeper_ = std::thread(&Campaign::keep, self.get());
  return self;
}

Campaign::~Campaign() {
  end(lost_because("this manager has resigned"));
  if (keeper_.joinable()) {
    keeper_.join();
  } else if (lease_ != 0) {
    revoke();
  }
}

Election::View Campaign::view() {
  const std::lock_guard lock(mutex_);
  check_clock();
  return view_;
}

bool Campaign::leads() {
  const std::lock_guard lock(mutex_);
  check_clock();
  return view_.leads;
}

Subscription Campaign::watch(EventLoop& loop, std::function<void()> call) {
  const std::lock_guard lock(mutex_);
  watcher_ = new Watcher{.mailbox = Mailbox(loop), .call = std::move(call)};
  last_progress_ = machine_uptime();
  is_pinged_ = false;
  return std::shared_ptr<Watcher>(watcher_, [this](const Watcher* dropped) {
    const std::unique_ptr<const Watcher> owned(dropped);
    const std::lock_guard relock(mutex_);
    if (watcher_ == dropped) watcher_ = nullptr;
  });
}

pb::Condition Campaign::fence() const {
  pb::Condition condition;
  condition.set_property(pb::Condition::CREATED);
  condition.set_key(key_);
  condition.set_created(term_);
  return condition;
}

Result<> Campaign::proclaim(const std::string& text) {
  pb::Transaction transaction;
  *transaction.add_conditions() = fence();
  pb::Put& put = *transaction.add_then()->mutable_put();
  put.set_key(client_.key("election/proclaimed"));
  put.set_value(text);
  put.set_lease(lease_);
  if (!leads() || !TRY(client_.transact(transaction)).held()) {
    return fail(lost_because("this manager does not lead"));
  }
  return {};
}

void Campaign::end(Error why) {
  const std::lock_guard lock(mutex_);
  lose(std::move(why));
}

void Campaign::note_progress() {
  const std::lock_guard lock(mutex_);
  last_progress_ = machine_uptime();
}

void Campaign::keep() {
  std::unique_lock lock(mutex_);
  const auto is_lost = [this] { return view_.lost.has_value(); };
  while (!ended_.wait_for(lock, last_trouble_ ? kLookEvery / 5 : kLookEvery, is_lost)) {
    lock.unlock();
    const Result<> renewed = renew();
    lock.lock();
    last_trouble_ = renewed ? std::nullopt : std::optional(renewed.error());
    check_clock();
    check_loop();
  }
  lock.unlock();
  revoke();
}

// A member that is cut off may go on renewing leases for a moment, but it cannot answer a read. So
// a renewal counts only once a read has followed it.
Result<> Campaign::renew() {
  const Duration lease = client_.settings().lease;
  const Duration sent = machine_uptime();
  const pb::Lease renewed = TRY(client_.renew_lease(lease_, lease / 4));
  const pb::Found found = TRY(client_.read(whole_line(client_), lease / 4));

  const std::lock_guard lock(mutex_);
  check_clock();
  if (renewed.seconds() <= 0) lose(lost_because("this manager's lease in etcd has run out"));
  if (view_.lost) return {};
  held_until_ = surely_held_until(sent, lease);
  read_line(found);
  return {};
}

void Campaign::read_line(const pb::Found& found) {
  Election::View seen;
  std::map<std::int64_t, const pb::Pair*> line;
  for (const pb::Pair& pair : found.pairs()) {
    if (pair.key() == client_.key("election/proclaimed")) {
      seen.proclaimed = pair.value();
    } else {
      line[pair.created()] = &pair;
    }
    if (term_ == 0 && pair.key() == key_) term_ = pair.created();
  }
  if (!line.contains(term_)) {
    lose(lost_because("this manager's place in etcd has been removed"));
    return;
  }
  seen.leads = line.begin()->first == term_;
  for (const auto& [created, pair] : line) seen.candidates.push_back(pair->value());
  if (seen.leads == view_.leads && seen.candidates == view_.candidates &&
      seen.proclaimed == view_.proclaimed) {
    return;
  }
  view_ = std::move(seen);
  tell();
}

// If this fails, the lease runs out by itself.
void Campaign::revoke() {
  std::ignore = client_.revoke_lease(lease_, client_.settings().lease / 4);
}

void Campaign::check_clock() {
  if (view_.lost || machine_uptime() < held_until_) return;
  const std::string cause = compose("this manager could not renew its lease in etcd within {}",
                                    format_duration(client_.settings().lease));
  lose(last_trouble_
           ? lost_because(compose("{} ({}: {})", cause, last_trouble_->place, last_trouble_->cause),
                          last_trouble_->remedy)
           : lost_because(cause, "if it was not stopped, raise lease under [etcd]"));
}

void Campaign::check_loop() {
  if (watcher_ == nullptr) return;
  const Duration limit = client_.settings().lease * kLeasesOfHanging;
  if (machine_uptime() > last_progress_ + limit) {
    lose(lost_because("this manager has hung for " + format_duration(limit)));
  } else if (!std::exchange(is_pinged_, true)) {
    watcher_->mailbox.post([this] {
      const std::lock_guard lock(mutex_);
      is_pinged_ = false;
      last_progress_ = machine_uptime();
    });
  }
}

void Campaign::lose(Error why) {
  if (view_.lost) return;
  view_ = {.lost = std::move(why)};
  ended_.notify_all();
  tell();
}

void Campaign::tell() {
  if (watcher_ != nullptr) watcher_->mailbox.post(watcher_->call);
}

}  // namespace heddle::etcd
