#pragma once

#include <map>
#include <string>

#include "agent/agent.h"
#include "os/event_loop.h"
#include "os/fd.h"
#include "yarn/records/site.h"

namespace heddle::yarn {

// The daemon's side of containers' files. It only makes each user a folder, and writes orders: all
// that reads or writes in that folder is the helper, run as that user.
class Containers final : public ContainerRuntime {
 public:
  Containers(EventLoop& loop, const Site& site) : loop_(loop), site_(site) {}

  Program translate(const Launch& launch) override;
  [[nodiscard]] std::vector<std::string> applications() const override;
  void remove(const std::vector<std::string>& applications) override;

 private:
  struct Sweeper {
    Fd process;
    Subscription ended;
  };

  [[nodiscard]] std::string folder_of(std::uint32_t uid) const;
  [[nodiscard]] std::map<std::uint32_t, std::vector<std::string>> applications_by_user() const;
  Result<> sweep(std::uint32_t uid, const std::vector<std::string>& applications);

  EventLoop& loop_;
  const Site& site_;

  std::map<pid_t, Sweeper> sweepers_;
};

}  // namespace heddle::yarn
