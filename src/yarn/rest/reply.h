#pragma once

// Answers as YARN's web services write them, in JSON or XML.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "net/http/http.h"
#include "yarn/ipc/rpc.h"

namespace heddle::rest {

enum class Format : std::uint8_t { kJson, kXml };

// XML only for a client that likes it better.
Format format_for(std::string_view accept);

// Holds the way back to one request's client, and writes the answer in the format that it accepts.
class Reply {
 public:
  Reply(Format format, Respond respond) : format_(format), respond_(std::move(respond)) {}

  // These three return an empty subscription, so that a route can end with one of them.
  // In JSON, YARN puts some answers under the name of their XML element, and leaves others bare.
  Subscription named(std::string_view name, const Json& value) const;
  Subscription bare(std::string_view name, const Json& value, unsigned status = 200,
                    std::string location = "") const;
  Subscription empty(unsigned status, std::string location = "") const;

  // For a list that is written a part at a time.
  [[nodiscard]] std::string item(std::string_view name, const Json& value) const;
  void list(std::string_view name, std::string_view item_name,
            const std::vector<std::string_view>& items) const;

  void error(const Error& error) const;
  void error(const yarn::Thrown& thrown) const;
  void error(unsigned status, std::string_view java_class, const std::string& message) const;

 private:
  void send(std::string body, unsigned status = 200, std::string location = "") const;

  Format format_;
  Respond respond_;
};

}  // namespace heddle::rest
