#include "os/socket_owner.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "os/fd.h"

namespace heddle {
namespace {

// sock_diag(7). A look-up by IPv4 addresses also finds the dual-stack sockets that Java makes.
std::optional<std::uint32_t> find_owner(const sockaddr_in& local, const sockaddr_in& remote,
                                        int state) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{.header = {.nlmsg_len = sizeof request,
                       .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                       .nlmsg_flags = NLM_F_REQUEST},
            .body = {.sdiag_family = AF_INET,
                     .sdiag_protocol = IPPROTO_TCP,
                     .id = {.idiag_sport = local.sin_port,
                            .idiag_dport = remote.sin_port,
                            .idiag_src = {local.sin_addr.s_addr},
                            .idiag_dst = {remote.sin_addr.s_addr},
                            .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const Fd kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel || ::write(kernel.get(), &request, sizeof request) < 0 ||
      ::read(kernel.get(), &answer, sizeof answer) != sizeof answer) {
    return std::nullopt;
  }
  // A socket that has been closed has no inode, and its uid then reads as root's.
  if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || answer.body.idiag_state != state ||
      answer.body.idiag_inode == 0) {
    return std::nullopt;
  }
  return answer.body.idiag_uid;
}

}  // namespace

std::optional<std::uint32_t> owner_of_loopback_peer(int socket) {
  sockaddr_in ours{};
  sockaddr_in theirs{};
  socklen_t length = sizeof ours;
  if (::getsockname(socket, reinterpret_cast<sockaddr*>(&ours), &length) != 0 ||
      ::getpeername(socket, reinterpret_cast<sockaddr*>(&theirs), &length) != 0) {
    return std::nullopt;
  }
  return find_owner(theirs, ours, TCP_ESTABLISHED);
}

std::optional<std::uint32_t> owner_of_loopback_listener(std::uint16_t port) {
  const sockaddr_in listener{.sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return find_owner(listener, {}, TCP_LISTEN);
}

}  // namespace heddle
