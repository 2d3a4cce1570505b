#pragma once

// One stream of an attempt's output, capped in size.
//
// It is kept as up to two files, PATH and PATH.old, each of half the cap, so the latest output
// survives. A file's first line gives the offset in the stream at which it starts.

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "core/model/log_read.h"
#include "os/fd.h"

namespace heddle {

std::string log_path(std::string_view stem, Stream stream);

class LogWriter {
 public:
  // No file is made until there is output.
  LogWriter(std::string path, std::int64_t max_bytes);

  // Never holds the task up: what the disk will not take is counted and dropped.
  void append(std::string_view bytes);
  [[nodiscard]] std::int64_t lost_bytes() const { return lost_bytes_; }

 private:
  Result<> start_file();

  std::string path_;
  std::int64_t bytes_per_file_;
  Fd file_;
  std::int64_t room_ = 0;
  std::int64_t offset_ = 0;
  std::int64_t lost_bytes_ = 0;
};

LogPiece read_log(const std::string& path, std::int64_t offset, std::int64_t most);

// Up to `most` of the latest bytes.
std::string read_log_tail(const std::string& path, std::int64_t most);

}  // namespace heddle
