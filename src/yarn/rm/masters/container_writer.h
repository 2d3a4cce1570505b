#pragma once

#include <map>

#include "yarn/ipc/tokens.h"
#include "yarn/records/ids.h"
#include "yarn/translate/reports.h"

namespace heddle::yarn {

class TrackerProtocol;

// Puts one job's containers into YARN's words. An answer may have thousands, so what they share is
// worked out once, and each may overwrite the message of the one before.
class ContainerWriter {
 public:
  ContainerWriter(const Cluster& cluster, const TrackerProtocol& tracker, const Job& job);

  void write(const RunningAttempt& attempt, pb::ContainerProto& container);
  void write(const Attempt& attempt, pb::ContainerStatusProto& status);

 private:
  const pb::ResourceRequestProto& ask_for(std::uint32_t group);

  const Cluster& cluster_;
  const TrackerProtocol& tracker_;
  const Job& job_;
  ApplicationKey application_;
  ContainerTokens tokens_;
  std::map<std::uint32_t, pb::ResourceRequestProto> asks_;  // By group, with the size as granted.
};

}  // namespace heddle::yarn
