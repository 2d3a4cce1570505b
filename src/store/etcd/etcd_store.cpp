#include "store/etcd/etcd_store.h"

#include "base/units.h"
#include "os/event_loop.h"
#include "os/identity.h"
#include "store/sqlite/schema.h"
#include "store/sqlite/sqlite_store.h"

namespace heddle::etcd {
namespace {

// To keep the log short, commits also sweep through the tables, writing rows again as they now are.
// Once a sweep is through, nothing from before its start is needed. It must outrun the changes,
// which may all land ahead of it, and the floor bounds the number of small pieces.
constexpr std::int64_t kSweptPerChangedByte = 2;
constexpr std::int64_t kLeastSweptPerCommit = 4 * kKiB;
constexpr std::int64_t kLeastSweepStep = 128 * kKiB;
// A scrub sweeps on where commits have stopped. It is slow, since etcd may keep all that is
// written.
constexpr std::int64_t kScrubbedPerSecond = kKiB;

class EtcdReplica final : public Replica {
 public:
  EtcdReplica(Campaign& campaign, std::unique_ptr<WorkingCopy> copy)
      : campaign_(campaign), copy_(std::move(copy)), log_(campaign, copy_->stored()) {}

  Result<> take_over() {
    pb::Head next = log_.head();
    if (next.id().empty()) next.set_id(random_hex(16));
    if (next.schema() < latest_schema()) {
      TRY(copy_->migrate());
      TRY(log_.add_all(copy_->rows()));
      next.set_schema(latest_schema());
      next.set_first(next.end());
      next.clear_sweep_cursor();
    }
    TRY(log_.seal(std::move(next)));
    return copy_->rows().record_changes();
  }

  Result<> commit() override {
    std::string bytes = copy_->rows().take_changes();
    if (bytes.empty()) return copy_->database()->run("COMMIT");
    // A full disk is best found out while nothing has been changed.
    TRY(copy_->database()->flush());
    pb::Head next = log_.head();
    TRY(sweep(next, bytes));
    TRY(log_.add(bytes));
    TRY(log_.seal(std::move(next)));

    Result<> copied = copy_->database()->run("COMMIT");
    if (!copied) {
      copied.error().code = ErrorCode::kUnavailable;
      copied.error().cause = "the change was made, but this manager could not keep its own copy";
      copied.error().remedy = "check its disk";
      campaign_.end(copied.error());
    }
    return copied;
  }

  Result<bool> scrub(bool has_dropped) override {
    if (has_dropped) scrub_before_ = log_.head().end();
    if (log_.head().first() < scrub_before_ && machine_uptime() >= next_scrub_) {
      pb::Head next = log_.head();
      next.set_sweep_debt(kLeastSweepStep);
      std::string bytes;
      TRY(sweep(next, bytes));
      TRY(log_.add(bytes));
      TRY(log_.seal(std::move(next)));
      next_scrub_ = machine_uptime() + std::chrono::seconds(std::ssize(bytes) / kScrubbedPerSecond);
    }
    return log_.head().first() >= scrub_before_;
  }

  void forget() override { copy_->rows().take_changes(); }
  [[nodiscard]] bool is_held() const override { return campaign_.leads(); }
  [[nodiscard]] std::optional<Error> warning() const override { return log_.compactor().problem(); }

 private:
  Result<> sweep(pb::Head& next, std::string& bytes) {
    const std::int64_t debt =
        next.sweep_debt() +
        std::max(kLeastSweptPerCommit, std::ssize(bytes) * kSweptPerChangedByte);
    next.set_sweep_debt(debt < kLeastSweepStep ? debt : 0);
    if (debt < kLeastSweepStep) return {};
    if (next.sweep_cursor().empty()) next.set_sweep_first(next.end());
    next.set_sweep_cursor(
        TRY(copy_->rows().dump(next.sweep_cursor(), static_cast<std::size_t>(debt), bytes)));
    if (next.sweep_cursor().empty()) next.set_first(next.sweep_first());
    return {};
  }

  Campaign& campaign_;
  std::unique_ptr<WorkingCopy> copy_;
  LogWriter log_;
  std::int64_t scrub_before_ = 0;  // The pieces before this one may hold what has been dropped.
  Duration next_scrub_{};          // By the machine's uptime.
};

}  // namespace

Result<std::unique_ptr<Store>> open_store(Campaign& campaign, std::unique_ptr<WorkingCopy> copy) {
  if (!campaign.leads()) {
    return fail({.code = ErrorCode::kUnavailable, .cause = "this manager does not lead"});
  }
  TRY(copy->catch_up([&] {
    campaign.note_progress();
    return campaign.leads();
  }));
  const std::shared_ptr<Sqlite> database = copy->database();
  auto replica = std::make_unique<EtcdReplica>(campaign, std::move(copy));
  TRY(replica->take_over());
  return replicated_store(database, std::move(replica));
}

}  // namespace heddle::etcd
