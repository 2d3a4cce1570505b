#pragma once

#include "agent/logs/log_folder.h"
#include "manager/log_source.h"

namespace heddle {

// Under `heddle up` every log is on this machine, whatever its node was called at the time.
class OwnLogs final : public LogSource {
 public:
  explicit OwnLogs(LogFolder& folder) : folder_(folder) {}

  Subscription read(const std::string& /*node*/, const LogAsk& ask, Answer answer) override {
    answer(folder_.read(ask));
    return nullptr;
  }
  Subscription watch(JobId id, std::function<void()> call) override {
    return folder_.watch(id, std::move(call));
  }

 private:
  LogFolder& folder_;
};

}  // namespace heddle
