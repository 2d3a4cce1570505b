#include "auth/forwarders.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "os/files.h"

namespace heddle {
namespace {

// What a process has open.
struct OpenFiles {
  std::set<std::string, std::less<>> sockets;  // Their inodes.
  bool has_hadoop_jar = false;
};

OpenFiles open_files_of(const std::string& process) {
  constexpr std::string_view kSocketStart = "socket:[";
  OpenFiles open;
  for (const std::string& number : list_folder(process + "/fd")) {
    std::error_code closed;
    const std::string target =
        std::filesystem::read_symlink(compose("{}/fd/{}", process, number), closed);
    if (target.starts_with(kSocketStart)) {
      open.sockets.insert(
          target.substr(kSocketStart.size(), target.size() - kSocketStart.size() - 1));
    } else if (target.find("hadoop", target.rfind('/')) != std::string::npos &&
               target.find(".jar") != std::string::npos) {
      open.has_hadoop_jar = true;
    }
  }
  return open;
}

// Whether each of the sockets only listens, or leads where the one with the inode `own` does.
bool has_no_other_peer(const std::string& process, const OpenFiles& open, const std::string& own) {
  // The columns of /proc/net/tcp.
  constexpr std::size_t kFarEnd = 2;
  constexpr std::size_t kState = 3;
  constexpr std::size_t kInode = 9;
  constexpr std::string_view kListening = "0A";
  if (open.sockets.size() == 1) return true;
  const std::string table =
      read_file(process + "/net/tcp").value_or("") + read_file(process + "/net/tcp6").value_or("");
  auto unexplained = open.sockets;
  std::set<std::string_view> far_ends;
  bool has_own = false;
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> columns = split(line, ' ');
    if (columns.size() <= kInode || unexplained.erase(std::string(columns[kInode])) == 0) continue;
    if (columns[kState] != kListening) far_ends.insert(columns[kFarEnd]);
    has_own = has_own || columns[kInode] == own;
  }
  return has_own && unexplained.empty() && far_ends.size() == 1;
}

// The newest first, since a client has usually just been started.
std::vector<std::uint32_t> process_ids() {
  std::vector<std::uint32_t> ids;
  for (const std::string& name : list_folder("/proc")) {
    if (const auto id = parse_number<std::uint32_t>(name)) ids.push_back(*id);
  }
  std::ranges::sort(ids, std::greater());
  return ids;
}

}  // namespace

bool root_speaks_for_itself(std::uint32_t socket_inode) {
  const std::string own = std::to_string(socket_inode);
  for (const std::uint32_t id : process_ids()) {
    const std::string process = compose("/proc/{}", id);
    struct stat facts{};
    if (::stat(process.c_str(), &facts) != 0 || facts.st_uid != 0) continue;
    const OpenFiles open = open_files_of(process);
    if (open.sockets.contains(own)) {
      return open.has_hadoop_jar || has_no_other_peer(process, open, own);
    }
  }
  return false;
}

}  // namespace heddle
