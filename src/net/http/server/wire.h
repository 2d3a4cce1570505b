#pragma once

// HTTP/1.1 to and from bytes.

#include <cstddef>
#include <memory>
#include <string>

#include "net/http/http.h"

namespace heddle {

constexpr std::size_t kMaxHeaderBytes = std::size_t{64} * 1024;

// Reads one request. Each read takes what it uses from the front of `input`, and says whether
// its part is complete.
class RequestReader {
 public:
  RequestReader();
  ~RequestReader();

  Result<bool> read_header(std::string& input);
  // The rest are for when the header is complete.
  [[nodiscard]] std::size_t most_body_bytes() const;
  [[nodiscard]] bool has_authorization() const;
  [[nodiscard]] bool keeps_alive() const;
  Result<bool> read_body(std::string& input);
  HttpRequest take();

 private:
  struct Parser;
  Result<> feed(std::string& input);

  std::unique_ptr<Parser> parser_;
};

std::string response_header(const HttpResponse& response, bool keep_alive);

}  // namespace heddle
