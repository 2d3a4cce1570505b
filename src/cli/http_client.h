#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "api/http.h"
#include "model/error.h"
#include "os/fd.h"

namespace heddle {

// Blocking HTTP/1.1 over one connected socket. Errors are kUnavailable.
class HttpConnection {
 public:
  explicit HttpConnection(Fd socket);
  ~HttpConnection();

  // Between requests: whether the server has hung up, as it does after a long silence.
  [[nodiscard]] bool is_closed() const;
  // A failure shows in receive(): the server may have answered and closed before reading it all.
  void send(std::string_view method, std::string_view target, std::string_view body);
  Result<HttpResponse> receive();

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace heddle
