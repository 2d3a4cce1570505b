#include "os/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/text.h"

namespace heddle {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("heddle", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%d %H:%M:%S %l: %v");
    return made;
  }();
  return instance;
}

}  // namespace

void log_info(std::string_view line) { logger().log(spdlog::level::info, printable(line)); }
void log_warning(std::string_view line) { logger().log(spdlog::level::warn, printable(line)); }

void mute_log(bool is_muted) {
  logger().set_level(is_muted ? spdlog::level::off : spdlog::level::info);
}

}  // namespace heddle
