#pragma once

// The calls of the service heddle.Cluster. Each message is a bare JSON record (codec/record.h),
// so the service has no .proto file and no generated stub.

#include <string>
#include <string_view>

#include "agent_link/messages.h"
#include "base/error.h"
#include "net/http/http.h"

namespace heddle::agent_link {

// One Enrolment, answered by the certificate.
constexpr std::string_view kEnroll = "/heddle.Cluster/Enroll";
// A session: ToManager one way, ToAgent the other.
constexpr std::string_view kLink = "/heddle.Cluster/Link";
// One HttpRequest, from a standby or for a node's task, answered by an HttpResponse.
constexpr std::string_view kForward = "/heddle.Cluster/Forward";

constexpr std::string_view kStandsBy = "it stands by, and does not lead";

struct Enrolment {
  std::string name;
  std::string public_key;
  std::string token;  // None to renew: the certificate that is shown then vouches for the key.
};

// What the leader tells the standbys, so that they can serve too.
struct Proclamation {
  std::string agents;
  std::string authority_key;
  std::string authority_certificate;
  std::vector<std::string> managers;  // Those that the connected agents have been told of.
  std::string former_authorities;
};

// For those above, and for the ManagerEndpoints that each candidate enters an election with.
// Every message has its sender's kLinkVersion, and another is refused.
template <class Message>
std::string to_wire(const Message& message);
template <class Message>
Result<Message> from_wire(std::string_view bytes);

}  // namespace heddle::agent_link
