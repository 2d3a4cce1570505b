#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/market/market.h"
#include "os/blocking_pool.h"

namespace heddle {

// The files that the market reads and writes. Any of them may hang, so all go through a
// BlockingPool, and what is wrong with one becomes a warning that lasts until it is mended.
class MarketFileKeeper {
 public:
  explicit MarketFileKeeper(EventLoop& loop) : loop_(loop), reads_(loop), writes_(loop) {}

  // Starts to read the rates and budgets. `all_in` is called if every file answers before take().
  // Returns false, and never calls it, if there is none to wait for.
  bool read(const Market& market, std::function<void()> all_in);
  // What has come in. A file that is bad or has not answered changes nothing.
  FileFigures take(const Market& market);
  // Writes back the budget file, and the exports that have changed.
  void write(const Market& market);
  // For while the loop does not run.
  void wait(Duration longest);
  // After a reload, when what was known may be of other files.
  void forget();

  // Of the queue's spend file. With no queue, of the others.
  [[nodiscard]] std::vector<std::string> warnings_of(const std::string& queue = "") const;

 private:
  // Runs on another thread.
  using Writer = std::function<Result<bool>()>;
  struct Subject {
    std::string queue;
    std::string file;

    auto operator<=>(const Subject&) const = default;
  };

  template <class Read, class Keep>
  void start_read(const Subject& subject, const Read& read, const Keep& keep);
  void start_write(const std::string& file, Writer writer);
  void run_export_command();
  // Returns whether that is a new warning.
  bool note(const Subject& subject, const std::optional<Error>& problem);

  EventLoop& loop_;
  std::map<Subject, std::string> warnings_;
  std::map<std::string, std::optional<Money>> spend_rates_;  // By queue. None: it has no file.
  std::optional<std::map<std::string, Opening>> listed_;
  std::set<Subject> awaited_;
  std::function<void()> all_in_;

  std::map<std::string, Writer> next_writes_;  // For files whose last write is not over.
  std::int64_t writes_out_ = 0;
  std::vector<std::string> export_command_;
  bool owes_command_ = true;  // A daemon before this one may have died between the two.
  bool is_commanding_ = false;
  Subscription command_;

  BlockingPool reads_;
  BlockingPool writes_;
};

}  // namespace heddle
