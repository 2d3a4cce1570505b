#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/log_folder.h"
#include "api/log_cursor.h"
#include "model/error.h"
#include "model/records.h"
#include "store/store.h"

namespace heddle {

struct LogQuery {
  LogCursor cursor;
  bool follow = false;  // Without it, an attempt is finished at the present end of its output.
  std::optional<std::int64_t> group;
  std::optional<std::int64_t> index;
};

struct LogChunk {
  std::uint32_t group = 0;
  std::int64_t index = 0;
  std::int64_t attempt = 0;
  Stream stream = Stream::kStdout;
  std::int64_t dropped_bytes = 0;  // By the cap, just before these.
  std::string bytes;
};

struct LogPage {
  std::vector<LogChunk> chunks;
  std::vector<Attempt> preempted;  // When following: those whose output ends in this page.
  bool caught_up = true;           // Nothing more can be read until the job writes or changes.
  bool done = false;
};

// Reads a bounded amount, in order of attempt, and moves the query's cursor past it.
Result<LogPage> read_log_page(Store& store, const LogFolder& logs, const JobRecord& record,
                              LogQuery& query);

}  // namespace heddle
