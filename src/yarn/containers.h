#pragma once

#include <map>
#include <string>

#include "manager/manager.h"
#include "os/event_loop.h"
#include "os/fd.h"
#include "yarn/site.h"

namespace heddle::yarn {

// The daemon's side of containers' files. It only makes each user a folder, and writes orders: all
// that reads or writes in that folder is the helper, run as that user.
class Containers final : public MasterProtocol {
 public:
  // Also removes what applications that ended in the meantime have left.
  Containers(EventLoop& loop, const Site& site, Store& store);

  Program translate(const Launch& launch) override;
  void on_job_over(JobId id) override;

 private:
  struct Sweeper {
    Fd process;
    Subscription ended;
  };

  [[nodiscard]] std::string folder_of(std::uint32_t uid) const;
  Result<> sweep(std::uint32_t uid);

  EventLoop& loop_;
  const Site& site_;
  Store& store_;
  std::map<pid_t, Sweeper> sweepers_;
};

}  // namespace heddle::yarn
