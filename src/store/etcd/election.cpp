#include "store/etcd/election.h"

#include <stop_token>
#include <thread>

#include "os/process.h"
#include "store/etcd/campaign.h"
#include "store/etcd/etcd_store.h"

namespace heddle {
namespace {

constexpr Duration kCatchUpEvery(500);

class EtcdElection final : public Election {
 public:
  EtcdElection(std::unique_ptr<etcd::Client> client, std::unique_ptr<etcd::Campaign> campaign)
      : client_(std::move(client)), campaign_(std::move(campaign)) {}

  [[nodiscard]] View view() const override { return campaign_->view(); }
  [[nodiscard]] Subscription watch(EventLoop& loop, std::function<void()> call) override {
    return campaign_->watch(loop, std::move(call));
  }
  Result<> proclaim(const std::string& text) override { return campaign_->proclaim(text); }

  void keep_warm(const std::string& folder) override {
    if (copy_) return;
    copy_ = std::make_unique<etcd::WorkingCopy>(*client_, folder);
    const SignalBlock block;
    follower_ = std::jthread([this](const std::stop_token& stop) { follow(stop); });
  }

  Result<std::unique_ptr<Store>> open_store(const std::string& folder) override {
    follower_ = {};
    if (!copy_) copy_ = std::make_unique<etcd::WorkingCopy>(*client_, folder);
    return etcd::open_store(*campaign_, std::move(copy_));
  }

 private:
  void follow(const std::stop_token& stop) {
    const auto go_on = [&] { return !stop.stop_requested(); };
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    while (go_on()) {
      // A failure that lasts comes up again in open_store().
      const Duration pause = copy_->catch_up(go_on) ? kCatchUpEvery : 4 * kCatchUpEvery;
      stopped.wait_for(lock, stop, pause, [] { return false; });
    }
  }

  std::unique_ptr<etcd::Client> client_;
  std::unique_ptr<etcd::WorkingCopy> copy_;  // The follower's, while that runs.
  std::jthread follower_;
  std::unique_ptr<etcd::Campaign>
      campaign_;  // The first to go, so that resigning waits for nothing.
};

}  // namespace

Result<std::unique_ptr<Election>> Election::enter(const EtcdSettings& settings,
                                                  const std::string& about_self) {
  std::unique_ptr<etcd::Client> client = TRY(etcd::Client::open(settings));
  TRY(etcd::read_usable_head(*client));
  std::unique_ptr<etcd::Campaign> campaign = TRY(etcd::Campaign::enter(*client, about_self));
  return std::make_unique<EtcdElection>(std::move(client), std::move(campaign));
}

}  // namespace heddle
