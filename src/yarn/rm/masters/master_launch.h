#pragma once

#include "manager/manager.h"
#include "yarn/records/site.h"

namespace heddle::yarn {

// Gives an application's master its token, which only the manager can sign.
class MasterLaunch final : public MasterProtocol {
 public:
  explicit MasterLaunch(const Site& site) : site_(site) {}

  // Until then the manager is opening, and can start masters only on the node of `heddle up`.
  void attach(const Manager& manager) { manager_ = &manager; }
  std::string request_for_master(const Launch& launch) override;

 private:
  const Site& site_;
  const Manager* manager_ = nullptr;
};

}  // namespace heddle::yarn
