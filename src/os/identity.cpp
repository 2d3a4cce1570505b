#include "os/identity.h"

#include <grp.h>
#include <pwd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include <set>

#include "base/text.h"
#include "os/files.h"

namespace heddle {
namespace {

std::string user_name(uid_t uid) {
  const passwd* const entry = ::getpwuid(uid);
  return entry == nullptr ? std::to_string(uid) : printable(entry->pw_name);
}

Result<User> user_from(const passwd* entry, const std::string& asked_for) {
  if (entry == nullptr) {
    return forbidden("this machine has no user " + quote(asked_for),
                     "have an administrator make the account");
  }
  User user{.name = entry->pw_name,
            .uid = entry->pw_uid,
            .gid = entry->pw_gid,
            .groups = {entry->pw_gid}};
  int count = 1;
  while (::getgrouplist(user.name.c_str(), user.gid, user.groups.data(), &count) < 0) {
    user.groups.resize(static_cast<std::size_t>(count));
  }
  user.groups.resize(static_cast<std::size_t>(count));
  return with_group_names(std::move(user));
}

Result<ucred> credentials_of_peer(int socket) {
  ucred ids{};
  socklen_t length = sizeof ids;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &ids, &length) != 0) {
    return fail(system_error("", "identify the other end of the socket"));
  }
  return ids;
}

}  // namespace

// A group with no entry in the database goes by its number, as a user does.
User with_group_names(User user) {
  std::set<gid_t> ids(user.groups.begin(), user.groups.end());
  ids.erase(user.gid);
  std::vector<gid_t> primary_first{user.gid};
  primary_first.insert(primary_first.end(), ids.begin(), ids.end());
  for (const gid_t id : primary_first) {
    const group* const entry = ::getgrgid(id);
    user.group_names.push_back(entry == nullptr ? std::to_string(id) : printable(entry->gr_name));
  }
  return user;
}

User this_user() {
  User user{.name = user_name(::geteuid()), .uid = ::geteuid(), .gid = ::getegid()};
  user.groups.resize(static_cast<std::size_t>(::getgroups(0, nullptr)));
  ensure(::getgroups(static_cast<int>(user.groups.size()), user.groups.data()) >= 0,
         "a process can list its groups");
  return with_group_names(std::move(user));
}

Result<std::uint32_t> uid_of_peer(int socket) { return TRY(credentials_of_peer(socket)).uid; }

Result<User> peer_of(int socket) {
  const ucred ids = TRY(credentials_of_peer(socket));
  User user{.name = user_name(ids.uid), .uid = ids.uid, .gid = ids.gid};
  socklen_t length = 0;  // The first call only measures.
  gid_t unused = 0;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, &unused, &length);
  user.groups.resize(length / sizeof(gid_t));
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, user.groups.data(), &length) != 0) {
    return fail(system_error("", "read the caller's groups"));
  }
  return with_group_names(std::move(user));
}

Result<User> look_up_user(std::uint32_t uid) {
  return user_from(::getpwuid(uid), std::to_string(uid));
}

Result<User> look_up_user(const std::string& name) {
  return user_from(::getpwnam(name.c_str()), name);
}

Result<> become(const User& user) {
  if (::geteuid() != 0 && ::geteuid() == user.uid) return {};
  if (::setgroups(user.groups.size(), user.groups.data()) != 0 ||
      ::setresgid(user.gid, user.gid, user.gid) != 0 ||
      ::setresuid(user.uid, user.uid, user.uid) != 0) {
    Error error = system_error("", "become user " + quote(user.name));
    error.remedy = "run the daemon as root";
    return fail(error);
  }
  return {};
}

std::string random_hex(std::size_t bytes) {
  std::string noise(bytes, '\0');
  ensure(::getentropy(noise.data(), bytes) == 0, "the kernel gives random bytes");
  return to_hex(noise);
}

bool same_secret(std::string_view given, std::string_view secret) {
  if (given.size() != secret.size()) return false;
  unsigned difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) {
    difference |= static_cast<unsigned char>(given[i] ^ secret[i]);
  }
  return difference == 0;
}

}  // namespace heddle
