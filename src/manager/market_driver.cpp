#include "manager/market_driver.h"

#include <algorithm>

#include "base/text.h"
#include "manager/market_files.h"

namespace heddle {
namespace {

// How long a tick, a start or a stop waits for files.
constexpr Duration kFilePatience = std::chrono::seconds(1);

}  // namespace

MarketDriver::MarketDriver(EventLoop& loop, Manager& manager)
    : loop_(loop), manager_(manager), files_(std::make_unique<MarketFileKeeper>(loop)) {
  if (market().spec() == nullptr) return;
  gather();
  files_->wait(kFilePatience);
  if (is_gathering_) tick();
  manager_.flush();
  files_->wait(kFilePatience);
}

MarketDriver::~MarketDriver() {
  files_->forget();  // So that no tick follows.
  files_->wait(kFilePatience);
}

Warnings MarketDriver::on_reload(const ClusterSpec& before) {
  files_->forget();
  is_gathering_ = false;
  timer_.reset();
  if (market().spec() == nullptr) return {};
  if (market().next_tick()) {
    plan_tick();
    publish();
  } else {
    gather();
  }

  std::map<std::string_view, const Opening*> openings;
  for (const QueueSpec& queue : before.queues) {
    if (before.market && queue.parent == before.market->queue) {
      openings[queue.path] = &queue.opening;
    }
  }
  for (const AccountId id : market().members()) {
    const QueueSpec& queue = manager_.view().cluster().at(market().queue_of(id).value());
    const auto was = openings.find(queue.path);
    if (was == openings.end() || *was->second == queue.opening) continue;
    return {compose(
        "queue {} has its account already, and the config gives only opening values; use `heddle "
        "budget add` or `heddle budget rate`",
        quote(queue.path))};
  }
  return {};
}

void MarketDriver::publish() {
  manager_.flush();
  if (market().spec() != nullptr && !manager_.store_failure()) files_->write(market());
}

Warnings MarketDriver::warnings_of(const std::string& queue) const {
  return files_->warnings_of(queue);
}

void MarketDriver::plan_tick() {
  const Duration left = market().next_tick().value() - manager_.now();
  timer_ = loop_.after(std::clamp(left, Duration(1), 2 * market().spec()->interval),
                       [this] { gather(); });
}

void MarketDriver::gather() {
  is_gathering_ = true;
  if (files_->read(market(), [this] { tick(); })) {
    timer_ = loop_.after(kFilePatience, [this] { tick(); });
  } else {
    tick();
  }
}

void MarketDriver::tick() {
  is_gathering_ = false;
  const TickInputs inputs{
      .cpu_time = [this](AttemptId id) { return manager_.links().usage(id).cpu_time; },
      .files = files_->take(market())};
  const auto make = [&](Control& control, Time now) -> Result<> {
    control.billing().tick(now, inputs);
    return {};
  };
  manager_.change(make, [](const Result<>& /*stored*/) {});
  // This comes first: a commit that fails brings back a market that has never ticked.
  plan_tick();
  publish();
}

}  // namespace heddle
