#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "os/event_loop.h"
#include "store/etcd/election.h"
#include "store/etcd/etcd_client.h"

namespace heddle::etcd {

// A key under PREFIX/election/ that lasts as long as its lease. Whoever has the oldest leads, and
// the revision at which that key was made is the term. Any thread may call this.
class Campaign {
 public:
  static Result<std::unique_ptr<Campaign>> enter(Client& client, const std::string& about_self);
  explicit Campaign(Client& client) : client_(client) {}
  ~Campaign();

  [[nodiscard]] Election::View view();
  [[nodiscard]] Subscription watch(EventLoop& loop, std::function<void()> call);
  // Once it has been true and then false, it stays false.
  [[nodiscard]] bool leads();

  [[nodiscard]] Client& client() const { return client_; }
  [[nodiscard]] std::int64_t term() const { return term_; }
  // Holds in etcd for just as long as this leader leads.
  [[nodiscard]] pb::Condition fence() const;

  Result<> proclaim(const std::string& text);
  // Gives up its place for good.
  void end(Error why);
  // Says that the watching loop is busy, and does not hang.
  void note_progress();

 private:
  struct Watcher {
    Mailbox mailbox;
    std::function<void()> call;
  };

  void keep();
  Result<> renew();
  void read_line(const pb::Found& found);
  void revoke();
  // These need the lock.
  void check_clock();
  void check_loop();
  void lose(Error why);
  void tell();

  Client& client_;
  std::int64_t lease_ = 0;
  std::string key_;
  std::int64_t term_ = 0;

  std::mutex mutex_;
  std::condition_variable ended_;
  Election::View view_;
  Duration held_until_{};  // Of the machine's uptime, as is the next.
  Duration last_progress_{};
  std::optional<Error> last_trouble_;
  Watcher* watcher_ = nullptr;
  bool is_pinged_ = false;
  std::thread keeper_;
};

}  // namespace heddle::etcd
